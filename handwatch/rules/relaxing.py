"""Safety rule 4: escalate at once, relax slowly."""

from msgspec import Struct

from handwatch.messages import Hand, Level
from handwatch.rules.reasons import Reason
from handwatch.rules.separation import CREEP

STOP_HOLD_S = 0.2
SLOW_HOLD_S = 0.5
RAMP_PER_S = (1 - CREEP) / SLOW_HOLD_S
FASTEST_SLOW = 0.99
_ROUNDING_S = 1e-4


class Verdict(Struct, frozen=True, gc=False):
    level: Level
    fraction: float
    reason: Reason
    hand: Hand | None = None
    zone: str | None = None


class Relaxer:
    """Turns what each moment calls for into a level that a robot can follow without stuttering."""

    def __init__(self, now: float, manual: bool, latched: bool) -> None:
        self._manual = manual
        self._latched = manual and latched
        self._may_latch = self._latched
        self._stopped_for_cause = True
        self._held = Verdict("stop", 0.0, "start_up")
        self._t = self._strict_t = now  # `_strict_t`: when the held level was last called for

    def reset(self) -> None:
        """A person's go-ahead. It does not outlast a cause that still stands."""
        if not self._stopped_for_cause:
            self._latched = False

    def follow(self, wanted: Verdict, now: float) -> Verdict:
        held, elapsed, self._t = self._held, now - self._t, now
        if elapsed < 0:
            elapsed, self._strict_t = 0.0, min(self._strict_t, now)
        calm_s = now - self._strict_t + _ROUNDING_S
        self._stopped_for_cause = wanted.level == "stop"
        if wanted.level == "stop":
            self._strict_t, self._latched = now, self._may_latch
            held = wanted
        elif held.level == "stop":
            if calm_s >= STOP_HOLD_S and self._latched:
                held = Verdict("stop", 0.0, "awaiting_reset")
            elif calm_s >= STOP_HOLD_S:
                self._strict_t, self._may_latch = now, self._manual
                held = _slow(wanted, CREEP)
        elif wanted.level == "slow":
            self._strict_t = now
            held = _slow(wanted, held.fraction + RAMP_PER_S * elapsed)
        elif held.level == "clear" or calm_s >= SLOW_HOLD_S:
            held = wanted
        else:
            held = _slow(wanted, held.fraction + RAMP_PER_S * elapsed)
        self._held = held
        return held


def _slow(wanted: Verdict, ceiling: float) -> Verdict:
    reason: Reason = wanted.reason if wanted.level == "slow" else "resuming"
    return Verdict("slow", min(wanted.fraction, ceiling, FASTEST_SLOW), reason, wanted.hand, wanted.zone)
