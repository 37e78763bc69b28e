"""Follows one hand's actions through the operations that it may be doing."""

from collections.abc import Mapping
from typing import Literal

from handwatch.messages import Action, Operation
from handwatch.rules.hand_frames import Track
from handwatch.rules.operation_progress import Fault, Progress, Reading
from handwatch.settings.actions import ActionSettings, OperationSettings

MAX_ATTEMPT_S = 600.0  # or three standard times; bounds what a restarted worker reads again
MAX_FAULTS = 8  # past these the work is something else, and the attempt is given up


class OperationTracker:
    """Give it each action twice: `begin` as soon as it is certain, and `end` once it has settled.

    An attempt that was announced always ends, with the one message whose `next_action` is None.
    """

    def __init__(
        self, track: Track, settings: ActionSettings, known: Mapping[str, OperationSettings]
    ) -> None:
        self._track = track
        self._task = settings.task_operations
        self._max_pause_s = settings.max_pause_s
        self._known = known
        self._due = 0  # the place in the task
        self._habit: str | None = None  # without a task, what was just done is expected again
        self._rivals: list[Progress] = []
        self._said: tuple[object, ...] | None = None
        self._told: set[Fault] = set()
        self._person: str | None = None
        self._start = self._end = self._now = 0.0
        self._acting = False

    @property
    def open_since(self) -> float | None:
        return self._start if self._rivals else None

    def begin(self, reading: Reading, start: float, t: float, person: str | None = None) -> list[Operation]:
        """At time `t` it is certain that an action began at `start`."""
        messages = self.wait(t)
        if person != self._person or start < self._start:  # another worker, or a clock that started again
            messages += self.close()
        self._now = t
        if self._rivals and self._opens_another(reading):
            messages += self.close()
        if not self._rivals:
            names = self._task[self._due :] + self._task[: self._due] or self._known
            self._rivals = [Progress(name, self._known[name]) for name in dict.fromkeys(names)]
            self._start, self._person = start, person
        for rival in self._rivals:
            rival.take(reading)
        self._end, self._acting = start, True
        if not any(rival.made for rival in self._rivals):
            self._rivals = []
        return messages + self._report()

    def end(self, action: Action, t: float) -> list[Operation]:
        self._end, self._now, self._acting = action.end, t, False
        if not self._rivals:
            return []
        for rival in self._rivals:
            rival.turn(action.turn_deg)
        best = self._best()
        longer = any(not rival.at_end and rival.misfit[0] <= best.misfit[0] for rival in self._rivals)
        too_long = self._end - self._start > max(MAX_ATTEMPT_S, 3 * best.operation.standard_time_s)
        if (best.at_end and not longer) or too_long or len(best.faults) > MAX_FAULTS:
            return self.close()
        return self._report()

    def wait(self, t: float) -> list[Operation]:
        """Gives up the open attempt if the hand has paused for too long by time `t`."""
        if not self._rivals or self._acting or t < self._now + self._max_pause_s:
            return []
        self._now += self._max_pause_s
        return self.close()

    def close(self) -> list[Operation]:
        """Ends the open attempt; the steps that it lacks count as skipped."""
        if not self._rivals:
            return []
        for rival in self._rivals:
            rival.give_up()
        best = self._best()
        messages = []
        if self._said or self._was_attempted(best):
            messages = [self._message("deviated" if best.faults else "done", best, best.faults)]
            self._advance_task(best.name)
            self._habit = None if best.faults or self._task else best.name
        self._rivals, self._said, self._told = [], None, set()
        return messages

    def _opens_another(self, reading: Reading) -> bool:
        action, sound = reading.action, [rival for rival in self._rivals if not rival.faults]
        if any(rival.expects(action) for rival in sound):
            return False
        best = self._best()
        if best.at_end or any(rival.at_end for rival in sound):
            return True
        # An empty hand also moves on its way to a part: one such action is no part of the attempt.
        stray = best.made == 1 and best.misfit[0] > 0 and not self._said
        if stray and any(action in rival.operation.steps[0] for rival in self._rivals):
            return True
        return best.starts_over(action) and not best.faultless(reading)

    def _best(self) -> Progress:
        return min(self._rivals, key=lambda rival: (rival.misfit, rival.name != self._habit))

    def _report(self) -> list[Operation]:
        if not self._rivals:
            return []
        best = self._best()
        if best.at_end or not (self._said or self._worth_saying(best)):
            return []  # the last step is reported when it ends, with the scores
        news = [fault for fault in best.faults if fault not in self._told]
        said = (best.name, best.passed)
        if said == self._said and not news:
            return []
        self._said = said
        self._told.update(news)
        return [self._message("deviated" if news else "predicted", best, news)]

    def _worth_saying(self, best: Progress) -> bool:
        """Whether the hand is attempting an operation at all, as opposed to doing other work."""
        if best.reread:
            return False  # a second reading excuses a step, but shows no intent
        if self._task:
            return not best.faults or best.made > 1
        return not best.faults and (best.name == self._habit or self._stands_out(best))

    def _was_attempted(self, best: Progress) -> bool:
        """Of an attempt that was never announced. Without a task, it must be nearly whole and stand out."""
        if not best.count("skipped"):
            return True
        if self._task:
            return best.made > 1
        some_worse = any(len(rival.faults) > len(best.faults) for rival in self._rivals)
        nearly_whole = best.count("skipped") == 1 and best.made > 2 and not best.doubt
        return nearly_whole and some_worse and self._stands_out(best)

    def _stands_out(self, best: Progress) -> bool:
        """Whether no other operation fits as well, unless the turn will tell them apart."""
        alike = [rival.operation.min_turn_deg for rival in self._rivals if rival.misfit == best.misfit]
        return len(set(alike)) == len(alike) < len(self._rivals)

    def _advance_task(self, name: str) -> None:
        if self._task:
            rest = self._task[self._due :] + self._task[: self._due]
            self._due = (self._due + rest.index(name) + 1) % len(self._task)

    def _message(
        self, state: Literal["predicted", "done", "deviated"], best: Progress, faults: list[Fault]
    ) -> Operation:
        scores = best.scores(self._end - self._start)
        return Operation(
            station=self._track[0],
            t=self._now,
            operation=best.name,
            state=state,
            next_action=best.next_action,
            score=scores.total,
            start=self._start,
            hand=self._track[1],
            standard=scores.standard,
            achievement=scores.achievement,
            deviation=faults[0].kind if faults else None,
            detail="; ".join(map(str, faults)),
            person=self._person,
        )
