"""Settles actions: the boundary search, then the removal and merging of short pieces."""

import math
from dataclasses import dataclass, field

import numpy as np

from handwatch.arrays import Floats
from handwatch.messages import ACTIONS, Action
from handwatch.rules.operation_progress import Reading
from handwatch.rules.resampling import Run, Steps
from handwatch.rules.segmenting import LONGEST_S, Hunch, Onset, Segment, Segmenter
from handwatch.rules.turning import PALM_CORNERS, turn_deg

NULL = len(ACTIONS)
SHORTEST_S = {
    "pointing": 0.24,
    "moving": 0.24,
    "grasping": 0.16,
    "releasing": 0.16,
    "scaling": 0.24,
    "rotating": 0.24,
}
SHORTEST_PAUSE_S = 0.16
PLAUSIBLE = 0.15  # a second reading must be this likely, as a share of the first
_PALM_BYTES = 9 * 4


@dataclass(frozen=True, slots=True)
class Settled:
    run: Run
    action: Action
    t: float  # when it was decided


@dataclass(slots=True)
class _Hand:
    first_step: int
    palms: bytearray = field(default_factory=bytearray)  # of every step from `first_step` on
    label: int = NULL
    start: float = 0.0
    end: float = 0.0
    belief: float = 0.0  # confidence times seconds
    believed_s: float = 0.0


def change_costs(via_null: float = 5.0, direct: float = 10.0, resting: float = 0.7) -> Floats:
    """What a boundary costs, in nats. No order is cheaper than another, since order is what is judged.

    Each step of Null costs `resting`, or an action would be cut down to its surest middle.
    """
    costs = np.full((NULL + 1, NULL + 1), direct, np.float32)
    costs[NULL] = costs[:, NULL] = via_null
    np.fill_diagonal(costs, 0)
    costs[:, NULL] += resting
    return costs


def reading_of(onset: Onset) -> Reading:
    """Weighs each step that is known so far by how surely it belongs to this action."""
    chances = (np.square(onset.outlook[:, onset.label]) @ onset.outlook).tolist()
    own = chances[onset.label]
    others: dict[str | None, float] = {
        name: max(math.log(own / chance), 0.0)
        for label, (name, chance) in enumerate(zip((*ACTIONS, None), chances, strict=True))
        if label != onset.label and chance > own * PLAUSIBLE > 0
    }
    return Reading(ACTIONS[onset.label], others)


class ActionPieces:
    """A short piece joins the action that it follows, and is removed if it follows none.

    An Onset that comes out is certain to be followed by its Settled action.
    """

    def __init__(self, rate: float) -> None:
        self._rate = rate
        shortest = [*(SHORTEST_S[action] for action in ACTIONS), SHORTEST_PAUSE_S]
        self._segmenter = Segmenter(rate, change_costs(), NULL, [max(round(s * rate), 1) for s in shortest])
        self._hands: dict[Run, _Hand] = {}

    def feed(self, steps: Steps, outlooks: Floats) -> list[Onset | Settled | Hunch]:
        palms = steps.joints.take(PALM_CORNERS, 1).astype(np.float32, copy=False).tobytes()
        for row, run in enumerate(steps.run):
            if (hand := self._hands.get(run)) is None:
                hand = self._hands[run] = _Hand(steps.number[row])
            hand.palms += palms[row * _PALM_BYTES : (row + 1) * _PALM_BYTES]
        events: list[Onset | Settled | Hunch] = []
        for event in self._segmenter.feed(steps, outlooks, np.zeros(len(steps.run))):
            hand = self._hands[event.run]
            if isinstance(event, Segment):
                self._extend(hand, event)
            elif isinstance(event, Onset):
                events += self._change(hand, event)
            else:
                if event.label is None:
                    events += self._settle(event.run, hand, event.t)
                events.append(event)
        for _, run in steps.ended:
            self._hands.pop(run, None)
        return events

    def unsettled_from(self, run: Run) -> float:
        hand = self._hands.get(run)
        undecided = self._segmenter.unsettled_from(run)
        return undecided if hand is None or hand.label == NULL else max(hand.start, undecided - 2 * LONGEST_S)

    def _extend(self, hand: _Hand, segment: Segment) -> None:
        if segment.label == hand.label:
            hand.belief += segment.confidence * (segment.end - segment.start)
            hand.believed_s += segment.end - segment.start
        if segment.label == hand.label or segment.start == hand.end:
            hand.end = segment.end

    def _change(self, hand: _Hand, onset: Onset) -> list[Onset | Settled]:
        if onset.label == hand.label != NULL and onset.start - hand.start < LONGEST_S - 1:
            return []
        settled = self._settle(onset.run, hand, onset.t)
        hand.label, hand.start, hand.end, hand.belief, hand.believed_s = (
            onset.label,
            onset.start,
            onset.start,
            0,
            0,
        )
        past = max(int(onset.start * self._rate) - hand.first_step, 0)
        del hand.palms[: past * _PALM_BYTES]
        hand.first_step += past
        return [*settled] if onset.label == NULL else [*settled, onset]

    def _settle(self, run: Run, hand: _Hand, t: float) -> list[Settled]:
        if hand.label == NULL:
            return []
        count = int(hand.end * self._rate) + 2 - hand.first_step
        last = min(count, int(t * self._rate + 0.01) + 1 - hand.first_step)
        palms = np.frombuffer(hand.palms[: last * _PALM_BYTES], np.float32).reshape(-1, 3, 3)
        station, side = run.track
        start, end = round(hand.start, 6), round(hand.end, 6)
        confidence = round(hand.belief / max(hand.believed_s, 1e-9), 2)
        action = Action(
            station,
            end,
            side,
            ACTIONS[hand.label],
            start,
            end,
            confidence,
            round(turn_deg(palms)),
            run.person,
        )
        return [Settled(run, action, t)]
