"""Tracked hands in; actions, live guesses and operations out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from handwatch.messages import ACTIONS, ActionName, Guess, Keypoints, Message
from handwatch.models.actions import BRIDGE_S, RATE, ActionClassifier
from handwatch.models.network import shared_network
from handwatch.rules.action_pieces import ActionPieces, reading_of
from handwatch.rules.hand_frames import HandFrames, Track
from handwatch.rules.operations import OperationTracker
from handwatch.rules.resampling import Resampler, Steps
from handwatch.rules.segmenting import Hunch, Onset
from handwatch.settings import Site
from handwatch.settings.actions import known_operations
from handwatch.stages.flows import Flows

WARM_UP_S = 20.0  # by then the network has forgotten how it was started
_GUESSES: tuple[ActionName | Literal["idle", "unseen"], ...] = (*ACTIONS, "idle", "unseen")
_LATEST_S = 1.0  # the news of an action is dated at most this long before the frame that brings it


class _Flow:
    """The hands of all stations that share a model."""

    def __init__(self, model_file: Path | None) -> None:
        self.resampler = Resampler(RATE, BRIDGE_S)
        self.classify = ActionClassifier(shared_network("actions", model_file))
        self.pieces = ActionPieces(RATE)


class ActionStage:
    def __init__(self, site: Site) -> None:
        self._settings = {name: s.actions for name, s in site.stations.items() if s.actions.enabled}
        self._known = known_operations(site.operations)
        self._flows = Flows({name: settings.model_file for name, settings in self._settings.items()}, _Flow)
        self._trackers: dict[str, dict[str, OperationTracker]] = {}

    def process(self, hands: HandFrames) -> list[Message]:
        messages: list[Message] = []
        for flow, own in self._flows.split(hands):
            messages += self._answer(flow, flow.resampler.feed(own))
        return messages

    def wait(self, frames: Sequence[Keypoints]) -> list[Message]:
        """After `process`: gives up attempts that have paused too long, even with no hand in view."""
        latest = {frame.station: frame.t for frame in frames}
        return [
            message
            for station, t in latest.items()
            for tracker in self._trackers.get(station, {}).values()
            for message in tracker.wait(t - _LATEST_S)
        ]

    def settle(self, station: str) -> list[Message]:
        if (flow := self._flows.of(station)) is None:
            return []
        messages = self._answer(flow, flow.resampler.end(station))
        return messages + [m for tracker in self._trackers.get(station, {}).values() for m in tracker.close()]

    def forget(self, station: str) -> None:
        self.settle(station)
        self._trackers.pop(station, None)

    def replay_from(self, station: str) -> float | None:
        """None while no hand is in view and no attempt is open."""
        if (flow := self._flows.of(station)) is None:
            return None
        runs = flow.resampler.open_runs(station)
        times = [max(run.began, flow.pieces.unsettled_from(run) - WARM_UP_S) for run in runs]
        attempts = (tracker.open_since for tracker in self._trackers.get(station, {}).values())
        return min([*times, *(start - WARM_UP_S for start in attempts if start is not None)], default=None)

    def _answer(self, flow: _Flow, steps: Steps) -> list[Message]:
        messages: list[Message] = []
        for event in flow.pieces.feed(steps, flow.classify(steps)) if steps.run or steps.ended else ():
            station, hand = event.run.track
            if isinstance(event, Hunch):
                label = _GUESSES[-1 if event.label is None else event.label]
                messages.append(Guess(station, event.t, hand, "action", label, round(event.confidence, 2)))
            elif isinstance(event, Onset):
                if tracker := self._tracker(event.run.track):
                    start = round(event.start, 6)
                    messages += tracker.begin(reading_of(event), start, event.t, event.run.person)
            else:
                messages.append(event.action)
                if tracker := self._tracker(event.run.track):
                    messages += tracker.end(event.action, event.t)
        return messages

    def _tracker(self, track: Track) -> OperationTracker | None:
        station, hand = track
        settings = self._settings[station]
        if settings.hand not in (None, hand):
            return None
        trackers = self._trackers.setdefault(station, {})
        if hand not in trackers:
            trackers[hand] = OperationTracker(track, settings, self._known)
        return trackers[hand]
