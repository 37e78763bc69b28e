"""Turns a model's beliefs about each step into settled segments, a fixed number of steps later."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from handwatch.arrays import Floats
from handwatch.rules.resampling import Run, Steps

LONGEST_S = 120  # a longer segment is cut, so that a restart never has far to read back
SURE = 0.5  # the belief that it takes to change the live guess


@dataclass(frozen=True, slots=True)
class Segment:
    """A settled stretch of one label, covering `start <= t < end`."""

    run: Run
    label: int
    start: float
    end: float
    confidence: float
    amount: float  # the sum over its steps


@dataclass(frozen=True, slots=True)
class Hunch:
    """The live guess changed. The label is None when the run ended."""

    run: Run
    label: int | None
    t: float
    confidence: float


@dataclass(frozen=True, slots=True)
class Onset:
    """At `t` it became certain that a stretch of this label, idle included, began at `start`."""

    run: Run
    label: int
    start: float
    t: float
    outlook: Floats  # [steps, labels]: what was believed then of the steps to come


Event = Segment | Hunch | Onset


@dataclass(slots=True)
class _Open:
    start: float
    label: int | None = None
    steps: int = 0
    belief: float = 0.0
    amount: float = 0.0
    waiting: deque[float] = field(default_factory=deque)  # the amounts of the steps not yet decided
    guess: int | None = None
    latest: tuple[int, Floats, int] | None = None  # the newest step's number, batch of outlooks and row


def prospects(outlooks: Floats, costs: Floats) -> Floats:
    """[steps, labels, M] for `outlooks` [M, steps, labels]: the log likelihood of the best way on."""
    worth: Floats = np.log(np.add(outlooks.transpose(1, 2, 0), 1e-6, order="C"))
    prices = costs.T[:, :, None]
    for step in range(len(worth) - 1, 0, -1):
        worth[step - 1] += np.maximum.reduce(worth[step, :, None] - prices)
    return worth


def best_label(prospect: Floats, costs: Floats, before: int | None) -> int:
    return int((prospect if before is None else prospect - costs[before]).argmax())


def best_path(outlook: Floats, costs: Floats, before: int | None) -> list[int]:
    """The likeliest labels for `outlook` [steps, labels] that follow the label `before` (Viterbi)."""
    return [before := best_label(step, costs, before) for step in prospects(outlook[None], costs)[..., 0]]


class Segmenter:
    """`costs[a, b]` is the price, in nats, of label b right after a. The `idle` label gives no segments.

    With `certain`, a stretch gives an Onset once it is `certain[label]` steps long.
    """

    def __init__(self, rate: float, costs: Floats, idle: int, certain: Sequence[int] | None = None) -> None:
        self._certain = certain
        self._rate = rate
        self._costs = costs
        self._goes_on = (1 / (1 + np.exp(-costs.diagonal()))).tolist()  # beliefs that outweigh all others
        self._idle = idle
        self._open: dict[Run, _Open] = {}

    def feed(self, steps: Steps, outlooks: Floats, amounts: Floats) -> list[Event]:
        """What the steps settle or change, in order of arrival.

        `outlooks` [M, lag + 1, labels] holds, at each step, the probabilities for the `lag` steps before it
        and for itself. The oldest is decided then. `amounts` [M] is summed over each segment.
        """
        events: list[Event] = []
        done = 0
        for position, run in steps.ended:
            self._advance(steps, outlooks, amounts, slice(done, position), events)
            self._end(run, events)
            done = position
        self._advance(steps, outlooks, amounts, slice(done, len(steps.run)), events)
        return events

    def replay_from(self, runs: Sequence[Run], warm_up_s: float) -> float | None:
        """Where a successor must start to read, to give these open runs' remaining segments."""
        return min((max(run.began, self.unsettled_from(run) - warm_up_s) for run in runs), default=None)

    def unsettled_from(self, run: Run) -> float:
        """No segment of this run that is still to come starts earlier."""
        state = self._open.get(run)
        if state is None:
            return run.began
        if state.label == self._idle:
            return (run.next_step - len(state.waiting) - 0.5) / self._rate
        return state.start

    def _advance(
        self, steps: Steps, outlooks: Floats, amounts: Floats, rows: slice, events: list[Event]
    ) -> None:
        if rows.start == rows.stop:
            return
        lag = outlooks.shape[1] - 1
        longest = round(LONGEST_S * self._rate)
        columns = steps.run[rows], steps.number[rows], amounts[rows].tolist()
        beliefs = outlooks[rows, 0].tolist(), outlooks[rows, lag].tolist()
        searched: Floats | None = None
        for row, (run, number, amount, oldest, newest) in enumerate(
            zip(*columns, *beliefs, strict=True), rows.start
        ):
            if (state := self._open.get(run)) is None:
                state = self._open[run] = _Open(run.began)
            state.latest = number, outlooks, row
            state.waiting.append(amount)
            if len(state.waiting) > lag:
                label = state.label
                # The search is needed only where the model doubts that the segment goes on.
                if label is None or oldest[label] < self._goes_on[label]:
                    if searched is None:
                        searched = prospects(outlooks[rows], self._costs)[0].T
                    label = best_label(searched[row - rows.start], self._costs, label)
                if label != state.label or state.steps >= longest:
                    self._turn(run, state, label, (number - lag - 0.5) / self._rate, events)
                state.steps += 1
                state.belief += oldest[label]
                state.amount += state.waiting.popleft()
                if self._certain and state.steps == self._certain[label]:
                    events.append(Onset(run, label, state.start, number / self._rate, outlooks[row]))
            if (state.guess is None or newest[state.guess] < SURE) and (belief := max(newest)) > SURE:
                state.guess = newest.index(belief)
                events.append(Hunch(run, state.guess, number / self._rate, belief))

    def _turn(self, run: Run, state: _Open, label: int, t: float, events: list[Event]) -> None:
        if state.label is not None:
            if state.label != self._idle and t > state.start:
                confidence = state.belief / state.steps
                events.append(Segment(run, state.label, state.start, t, confidence, state.amount))
            state.start = t
        state.label, state.steps, state.belief, state.amount = label, 0, 0.0, 0.0

    def _end(self, run: Run, events: list[Event]) -> None:
        if (state := self._open.pop(run, None)) is None or state.latest is None:
            return
        newest, outlooks, row = state.latest
        first = newest + 1 - len(state.waiting)
        count = 0 if run.seen_step is None else run.seen_step + 1 - first
        end = run.seen_t + 0.5 / self._rate
        if count > 0:
            outlook = outlooks[row, -len(state.waiting) :][:count]
            for offset, label in enumerate(best_path(outlook, self._costs, state.label)):
                if label != state.label:
                    self._turn(run, state, label, (first + offset - 0.5) / self._rate, events)
                state.steps += 1
                state.belief += float(outlook[offset, label])
                state.amount += state.waiting.popleft()
                if self._certain and state.steps == self._certain[label]:
                    events.append(Onset(run, label, state.start, end, outlook[max(offset - 1, 0) :]))
        self._turn(run, state, self._idle, end, events)
        if state.guess is not None or self._certain:
            events.append(Hunch(run, None, max(end, newest / self._rate), 1.0))
