"""The latest of everything, kept for the live page."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from handwatch.messages import Action, Alert, Command, Health, Message, Motion, Operation, encode
from handwatch.rules.reasons import MEANING
from handwatch.settings import Site

REFRESH_S = 0.1
TIMELINE_S = 20.0
PROBLEM_SHOWN_S = 5.0
MAX_PROBLEMS = 100


@dataclass(slots=True)
class _Station:
    alert: Alert | None = None
    input_t: float | None = None
    # The newest message of each topic and, where a topic has several threads, of each of those.
    latest: dict[tuple[str, ...], Message] = field(default_factory=dict)
    changes: deque[Alert] = field(default_factory=lambda: deque(maxlen=8))
    spans: deque[Motion | Action] = field(default_factory=lambda: deque(maxlen=160))
    attempts: deque[Operation] = field(default_factory=lambda: deque(maxlen=10))


class Board:
    def __init__(self, site: Site) -> None:
        self.site = site
        self._stations = {name: _Station() for name in site.stations}
        self._problems: dict[tuple[str, str], Health] = {}
        self._rejects = 0
        self._views: dict[str | None, bytes] = {}
        self._viewed = 0.0

    def take(self, topic: str, messages: Sequence[Any]) -> None:
        if topic == "health":
            for health in messages:
                self._problems.pop((health.station, health.part), None)
                if not health.ok and len(self._problems) < MAX_PROBLEMS:
                    self._problems[health.station, health.part] = health
            return
        self._rejects += len(messages) * (topic == "rejects")
        for message in messages:
            if (station := self._stations.get(message.station)) is None:
                continue
            if topic == "positions":
                station.latest[topic, message.hand], station.input_t = message, message.t
            elif topic == "keypoints":
                station.latest[topic,], station.input_t = message, message.t
            elif topic == "forecasts":
                station.latest[topic, message.hand] = message
            elif topic == "alerts":
                before, station.alert = station.alert, message
                if not before or before.reason != message.reason:
                    station.changes.appendleft(message)
            else:
                _keep(station, message)

    def layout(self) -> bytes:
        """What does not change while the site runs."""
        stations = [
            {
                "name": name,
                "guarded": station.guarded,
                "simulated": station.simulated,
                "zones": station.zones,
            }
            for name, station in self.site.stations.items()
        ]
        return encode({"stations": stations, "meanings": MEANING, "timeline_s": TIMELINE_S})

    def view(self, station: str | None) -> bytes:
        """The overview (None) or one station's detail. Viewers share it, so more of them cost little."""
        now = time.time()
        if abs(now - self._viewed) > REFRESH_S / 2:
            self._views, self._viewed = {}, now
        if station not in self._views:
            self._views[station] = encode(
                self._overview(now) if station is None else self._detail(station, now)
            )
        return self._views[station]

    def _overview(self, now: float) -> object:
        self._problems = {key: h for key, h in self._problems.items() if abs(now - h.t) < PROBLEM_SHOWN_S}
        rows = [
            (alert.level, alert.reason, alert.speed_fraction, station.input_t)
            if (alert := station.alert) and now < alert.t + alert.valid_for_s
            else (None, None, None, station.input_t)
            for station in self._stations.values()
        ]
        return {
            "now": now,
            "stations": rows,
            "problems": list(self._problems.values()),
            "rejects": self._rejects,
        }

    def _detail(self, name: str, now: float) -> object:
        station = self._stations[name]
        latest: dict[str, list[Message]] = {}
        for (topic, *_), message in station.latest.items():
            latest.setdefault(topic, []).append(message)
        return {
            "alert": station.alert,
            "changes": list(station.changes),
            "spans": [span for span in station.spans if span.end > now - TIMELINE_S],
            "attempts": list(station.attempts),
            **latest,
        }


def _keep(station: _Station, message: Message) -> None:
    if isinstance(message, Motion | Action):
        station.spans.append(message)
        return
    if isinstance(message, Operation) and message.next_action is None:
        station.attempts.append(message)
    thread = () if isinstance(message, Command | Operation) else ("hand", "kind", "robot")
    if message.topic not in ("rejects", "signals"):
        station.latest[message.topic, *(getattr(message, name, "") for name in thread)] = message
