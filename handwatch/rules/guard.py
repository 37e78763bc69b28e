"""One station's alerts: what is known of its hands, robots and signals, and when to speak."""

import math

from handwatch.messages import HEARTBEAT_S, SILENCE_S, Alert, Hand, Position, RobotState, Signal
from handwatch.rules.plausibility import AHEAD_S
from handwatch.rules.proximity import RobotPose, Sighting, strictest
from handwatch.rules.reasons import Reason
from handwatch.rules.relaxing import Relaxer, Verdict
from handwatch.settings import Station

START_UP_S = 2.0  # after this, a hand that has never reported counts as silent
EARLY_S = 0.018  # a heartbeat rides on a sample that comes up to a frame before it is due
SLOWER_BY = 0.01  # a smaller drop in speed waits for the next heartbeat
_ROUNDING_S = 1e-6

Wearer = tuple[str | None, Hand]  # a person, if the sensor names one, and a hand


class StationGuard:
    def __init__(self, name: str, settings: Station, source: str, now: float, latched: bool) -> None:
        self._name, self._settings, self._source = name, settings, source
        self._relaxer = Relaxer(now, settings.resume == "manual", latched)
        # Each hand's last sample, and either its measurements or its fault.
        self._hands: dict[Wearer, tuple[float, Sighting | Reason]] = {}
        # People whose sensors the settings name are missed even if they never report.
        self._promised = {person for source in settings.sources for person, _ in source.wearers}
        for person in self._promised:
            self._expect(person, now)
        self._poses: dict[str, RobotPose] = {}
        self._fault: Verdict | None = None  # since the last decision, even if good samples followed
        self._vacant_until = self._occupied_until = self._occupied_t = -math.inf
        self._sent: Verdict | None = None
        self._seq = 0
        self._began = self._beat = self.clock = now
        self.due = now  # when it must decide again, should nothing arrive

    def see(self, sample: Position, finding: Sighting | Reason, now: float) -> None:
        wearer = (sample.person, sample.hand)
        if (known := self._hands.get(wearer)) is None:
            self._expect(sample.person, now)
        if isinstance(finding, str):
            self._hands[wearer] = (now, finding)
            fault: Reason | None = finding
        else:
            self._hands[wearer] = (sample.t if sample.t < now else now, finding)
            # A gap counts even if the clock was not looked at while it lasted.
            gap = known and sample.t - known[0] > SILENCE_S + _ROUNDING_S and not isinstance(known[1], str)
            fault = "silence" if gap else None
        if fault and sample.hand in self._settings.hands and not self._vacant(now):
            self.fail(fault, sample.hand)

    def see_robot(self, state: RobotState, now: float) -> None:
        known = self._poses.get(state.robot)
        if state.t > now + AHEAD_S:
            self.fail("clock_ahead")
        elif not known or state.t >= known.state.t:
            self._poses[state.robot] = RobotPose(state)

    def hear(self, signal: Signal, now: float) -> None:
        until = min(signal.t, now) + signal.valid_for_s
        if signal.signal == "occupied":
            self._vacant_until, self._occupied_t = -math.inf, max(self._occupied_t, min(signal.t, now))
            self._occupied_until = max(self._occupied_until, until)
        elif signal.t > now + AHEAD_S or until <= now:
            return
        elif signal.signal == "reset":
            self._relaxer.reset()
            self._forget_absent_people(now)
        elif signal.t > self._occupied_t:
            self._vacant_until = max(self._vacant_until, until)
            self._forget_absent_people(now)

    def fail(self, reason: Reason, hand: Hand | None = None) -> None:
        """Makes the next decision a stop."""
        self._fault = self._fault or Verdict("stop", 0.0, reason, hand)

    def restart_clock(self, now: float) -> None:
        """A recording's clock has stepped back, so nothing timed by the old one holds."""
        self._hands = dict.fromkeys(self._hands, (now, "clock_step"))
        self._poses.clear()
        self._vacant_until = -math.inf
        self._began = self._beat = self.clock = now
        self.fail("clock_step")

    def knows(self, wearer: Wearer) -> bool:
        return wearer in self._hands

    def decide(self, now: float) -> Alert | None:
        """The alert to send now, if something changed or a heartbeat is due."""
        if now < self.clock - SILENCE_S:
            self.restart_clock(now)
        self.clock = now
        settings, vacant = self._settings, self._vacant(now)
        fault, self._fault = self._fault, None
        sightings, oldest = [], math.inf
        for (_, hand), (t, finding) in self._hands.items():
            silent = now - t >= SILENCE_S - _ROUNDING_S
            if not (silent or isinstance(finding, str)):
                sightings.append(finding)
                oldest = t if t < oldest else oldest
            elif not (fault or vacant) and hand in settings.hands:
                waiting = isinstance(finding, str) and (not silent or self._starting(finding, now))
                fault = Verdict("stop", 0.0, finding if waiting else "silence", hand)  # type: ignore[arg-type]
        if not (self._hands or fault or vacant):
            fault = Verdict("stop", 0.0, "start_up" if self._starting("start_up", now) else "silence")
        for robot in settings.robots:
            pose = self._poses.get(robot.name)
            if pose and now - pose.state.t < SILENCE_S - _ROUNDING_S:
                oldest = min(oldest, pose.state.t)
            else:
                fault = fault or Verdict("stop", 0.0, "robot_silent", None, robot.name)

        wanted, separation, limit = strictest(sightings, settings.robots, self._poses, now)
        if vacant and wanted.level == "clear":
            wanted = Verdict("clear", 1.0, "vacant", wanted.hand, wanted.zone)
        verdict = self._relaxer.follow(fault or wanted, now)

        beat = now >= self._beat - EARLY_S
        if beat:
            self._beat = max(self._beat + HEARTBEAT_S, now + HEARTBEAT_S / 2)
        self.due = min(self._beat, oldest + SILENCE_S, self._vacant_until if vacant else math.inf)
        sent = self._sent
        if (
            not beat
            and sent
            and verdict.reason == sent.reason
            and verdict.fraction > sent.fraction - SLOWER_BY
        ):
            return None
        self._sent = verdict
        self._seq += 1
        return Alert(
            self._name,
            now,
            verdict.level,
            round(verdict.fraction, 3),
            verdict.reason,
            verdict.zone or wanted.zone,
            None if separation is None else round(separation, 1),
            settings.valid_for_s,
            self._source,
            self._seq,
            verdict.hand,
            None if limit is None else round(limit, 1),
            round(max(now - oldest, 0.0), 4) if sightings else None,
        )

    def _starting(self, finding: Reason, now: float) -> bool:
        return finding == "start_up" and now - self._began < START_UP_S

    def _vacant(self, now: float) -> bool:
        return self._occupied_until <= now < self._vacant_until

    def _expect(self, person: str | None, now: float) -> None:
        """Everyone who reports one hand must report all of them."""
        for hand in self._settings.hands:
            self._hands.setdefault((person, hand), (now, "start_up"))

    def _forget_absent_people(self, now: float) -> None:
        present = {person for (person, _), (t, _) in self._hands.items() if now - t < SILENCE_S}
        present |= self._promised
        self._hands = {wearer: state for wearer, state in self._hands.items() if wearer[0] in present}
