"""How far a run of actions has come through one operation, and what it scores."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, cast

from handwatch.messages import ActionName
from handwatch.settings.actions import OperationSettings

# What speaks against an operation being the one attempted, in nats.
FAULT_COST, REPEAT_COST, SHORT_TURN_COST = 4.0, 0.7, 1.0


@dataclass(frozen=True, slots=True)
class Reading:
    """An action as the model read it, and what else it may be (None: no action)."""

    action: ActionName
    others: Mapping[str | None, float] = field(default_factory=dict)  # each so many nats less likely


@dataclass(frozen=True, slots=True)
class Fault:
    kind: Literal["skipped", "extra", "misordered"]
    action: str
    step: int | None = None

    def __str__(self) -> str:
        return f"{self.kind} {self.action}"


@dataclass(frozen=True, slots=True)
class Scores:
    """Each from 0 to 100."""

    standard: float
    achievement: float
    total: float


class Progress:
    def __init__(self, name: str, operation: OperationSettings) -> None:
        self.name = name
        self.operation = operation
        self.faults: list[Fault] = []
        self._repeats = 0
        self.passed = 0  # steps made or skipped
        self._steps = operation.steps
        self._last: str | None = None
        self.doubt = 0.0  # of the second readings that it has needed
        self._turn_deg = 0.0
        self._turning = False
        self.reread = False  # the latest action was taken in a second reading

    @property
    def misfit(self) -> tuple[float, float]:
        """Less is better: a cost in nats, and then the turn that it asks for and has got, negated."""
        needed = self.operation.min_turn_deg
        short = 0 < self._turn_deg < needed
        cost = (
            FAULT_COST * len(self.faults) + REPEAT_COST * self._repeats + SHORT_TURN_COST * short + self.doubt
        )
        return cost, -needed * (self._turn_deg >= needed)

    @property
    def at_end(self) -> bool:
        return self.passed == len(self._steps)

    @property
    def next_action(self) -> ActionName | None:
        return None if self.at_end else cast(ActionName, self._steps[self.passed][0])

    @property
    def made(self) -> int:
        return self.passed - self.count("skipped")

    def count(self, kind: str) -> int:
        return sum(fault.kind == kind for fault in self.faults)

    def expects(self, action: str) -> bool:
        return not self.at_end and action in self._steps[self.passed]

    def starts_over(self, action: str) -> bool:
        """Whether `action` has no place in this attempt but would open the next."""
        if action not in self._steps[0] or action == self._last or self._skipped(action):
            return False
        return not any(action in step for step in self._steps[self.passed :])

    def faultless(self, reading: Reading) -> list[str | None]:
        """The readings that would be no fault, the likeliest first."""
        readings = [reading.action, *sorted(reading.others, key=reading.others.__getitem__)]
        return [each for each in readings if each is None or self.expects(each) or self._is_repeat(each)]

    def take(self, reading: Reading) -> None:
        """The worker gets the benefit of the model's doubt, since misreadings are more common than faults."""
        action = next(iter(self.faultless(reading)), reading.action)
        self.reread, self._turning = action != reading.action, action == "rotating"
        self.doubt += reading.others.get(action, 0.0)
        if action is not None:
            self._follow(action)

    def turn(self, degrees: float) -> None:
        """The hand turned so far during the latest action."""
        self._turn_deg += degrees * self._turning

    def _is_repeat(self, action: str) -> bool:
        return action == self._last or (self.passed > 0 and action in self._steps[self.passed - 1])

    def _follow(self, action: str) -> None:
        ahead = next((i for i in range(self.passed, len(self._steps)) if action in self._steps[i]), None)
        if ahead == self.passed:
            self.passed += 1
        elif self._is_repeat(action):
            # A step may take several goes, and a long turn has to.
            self._repeats += not (action == "rotating" and self.operation.min_turn_deg)
        elif late := self._skipped(action):
            self.faults.remove(late)
            self.faults.append(Fault("misordered", action, late.step))
        elif ahead is not None:
            self._skip_to(ahead)
            self.passed += 1
        else:
            self.faults.append(Fault("extra", action))
        self._last = action

    def give_up(self) -> None:
        self._skip_to(len(self._steps))

    def scores(self, elapsed_s: float) -> Scores:
        """The scores of the attempt so far."""
        order = (self.made - self.count("misordered")) / max(self.passed + self.count("extra"), 1)
        allowed_s = self.operation.standard_time_s
        standard = 100 * order * allowed_s / max(elapsed_s, allowed_s)
        achievement = 100 * self.made / len(self._steps)
        return Scores(round(standard, 1), round(achievement, 1), round((standard + achievement) / 2, 1))

    def _skipped(self, action: str) -> Fault | None:
        skipped = (fault for fault in self.faults if fault.kind == "skipped" and fault.step is not None)
        return next((fault for fault in skipped if action in self._steps[fault.step or 0]), None)

    def _skip_to(self, step: int) -> None:
        self.faults += [Fault("skipped", " or ".join(self._steps[i]), i) for i in range(self.passed, step)]
        self.passed = step
