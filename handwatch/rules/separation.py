"""Safety rule 3's distances: speed and separation after ISO/TS 15066."""

import math

HAND_MM_S = 2000.0
CREEP = 0.1


def protective_distance(
    reaction_s: float, braking_s: float, margin_mm: float, robot_mm_s: float, hand_mm_s: float = HAND_MM_S
) -> float:
    """How far apart hand and robot must be for the robot to stand before they meet."""
    return hand_mm_s * (reaction_s + braking_s) + robot_travel(robot_mm_s, reaction_s, braking_s) + margin_mm


def robot_travel(robot_mm_s: float, reaction_s: float, braking_s: float) -> float:
    return robot_mm_s * (reaction_s + braking_s / 2)


def speed_fraction(
    reaction_s: float, braking_s: float, room_mm: float, top_mm_s: float, now_mm_s: float
) -> float:
    """The share of full speed whose protective distance, less the margin, is `room_mm`.

    Braking time is in proportion to speed. While it reacts, a robot keeps its present speed `now_mm_s`
    or reaches the allowed one, whichever is faster. A zone does not move: both its speeds are 0.
    """
    spare = room_mm - HAND_MM_S * reaction_s
    square, linear = top_mm_s * braking_s / 2, HAND_MM_S * braking_s
    fraction = min(
        _root(square, linear + top_mm_s * reaction_s, spare),
        _root(square, linear, spare - now_mm_s * reaction_s),
    )
    return min(max(fraction, CREEP), 1.0)


def _root(square: float, linear: float, total: float) -> float:
    """The f with square * f**2 + linear * f = total."""
    if total <= 0:
        return 0.0
    divisor = linear + math.sqrt(linear * linear + 4 * square * total)
    return 2 * total / divisor if divisor else math.inf
