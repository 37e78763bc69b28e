"""Safety rule 3: the level that believable hands call for at a station's zones and robots."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from msgspec import Struct

from handwatch.arrays import Floats
from handwatch.messages import Position, RobotState
from handwatch.rules.geometry import RobotShape, Sweep
from handwatch.rules.relaxing import Verdict
from handwatch.rules.separation import protective_distance, robot_travel, speed_fraction
from handwatch.settings.safety import Hazard, Robot

CLEAR = Verdict("clear", 1.0, "clear")


class Approach(Struct, gc=False):
    """How near a hand is to a zone or a robot. A zone never moves, and so is never out of date."""

    hazard: Hazard
    separation_mm: float
    contact_s: float  # when the forecast range first touches the margin
    pose_age_s: float = 0.0
    top_mm_s: float = 0.0
    now_mm_s: float = 0.0


class Sighting(Struct, gc=False):
    """A believable sample, measured against its station's zones."""

    sample: Position
    approaches: list[Approach]
    swept: tuple[Sweep, Floats, Floats] | None = None  # the range itself, where robots move about


@dataclass(slots=True)
class RobotPose:
    state: RobotState
    shape: RobotShape = field(init=False)

    def __post_init__(self) -> None:
        self.shape = RobotShape(self.state.capsules)


def strictest(
    sightings: Iterable[Sighting], robots: tuple[Robot, ...], poses: Mapping[str, RobotPose], now: float
) -> tuple[Verdict, float | None, float | None]:
    """For the strictest pair of a hand and a hazard: the verdict, the separation, and full speed's need."""
    # Pairs are ranked by speed fraction, then by whether the hand is inside, then by room to spare.
    worst: tuple[float, bool, float] = (math.inf, True, math.inf)
    found: tuple[Position, Approach, float] | None = None
    for sighting in sightings:
        sample, approaches = sighting.sample, sighting.approaches
        hand_age_s = now - sample.t if now > sample.t else 0.0
        for near in [*approaches, *_to_robots(sighting, robots, poses, now)] if robots else approaches:
            hazard, separation = near.hazard, near.separation_mm
            # The data's age counts as reaction time.
            age_s = near.pose_age_s if near.pose_age_s > hand_age_s else hand_age_s
            reaction_s, braking_s = hazard.reaction_s + age_s, hazard.stop_time_s - hazard.reaction_s
            margin = hazard.margin_mm + sample.error_mm
            limit = protective_distance(reaction_s, braking_s, margin, near.top_mm_s)
            # Written so that a NaN fails towards the stop.
            if not (separation > margin and near.contact_s > hazard.stop_time_s + age_s):
                fraction = 0.0
            elif separation > limit:
                fraction = 1.0
            else:
                room = separation - margin
                fraction = min(
                    speed_fraction(reaction_s, braking_s, room, near.top_mm_s, near.now_mm_s), 0.999
                )
            if (rank := (fraction, separation > margin, separation - limit)) < worst:
                worst, found = rank, (sample, near, limit)
    if found is None:
        return CLEAR, None, None
    (fraction, outside, _), (sample, near, limit) = worst, found
    if fraction == 1:
        verdict = Verdict("clear", 1.0, "clear", sample.hand, near.hazard.name)
    elif fraction:
        verdict = Verdict("slow", fraction, "near", sample.hand, near.hazard.name)
    else:
        verdict = Verdict("stop", 0.0, "forecast" if outside else "in_zone", sample.hand, near.hazard.name)
    return verdict, near.separation_mm, limit


def _to_robots(
    sighting: Sighting, robots: tuple[Robot, ...], poses: Mapping[str, RobotPose], now: float
) -> Iterator[Approach]:
    for robot in robots:
        if (pose := poses.get(robot.name)) is None or sighting.swept is None:
            continue  # the guard stops for a missing pose
        sweep, low, high = sighting.swept
        age_s, speed = max(now - sighting.sample.t, now - pose.state.t, 0.0), pose.state.speed_mm_s
        travel = robot_travel(speed, robot.reaction_s + age_s, robot.stop_time_s - robot.reaction_s)
        reach = robot.margin_mm + sighting.sample.error_mm + travel
        contact_s = sweep.robot_contact_s(low, high, pose.shape, reach)
        top = max(robot.max_speed_mm_s, speed)
        yield Approach(robot, pose.shape.distance(low[0]), contact_s, age_s, top, speed)
