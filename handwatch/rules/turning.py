"""How far a hand turns during an action."""

import math

import numpy as np

from handwatch.arrays import Floats
from handwatch.rules.geometry import cross_rows, unit_rows

PALM_CORNERS = [0, 5, 17]  # the wrist, and the knuckles of the index and the little finger
_MOST_POSES = 200  # compared pairwise to find the two ends of a turn
_LEAST_SWING_DEG = 35  # below this, going back and forth is a tremor or the tracker's noise


def turn_deg(palms: Floats) -> float:
    """The turn one way, from the palm's corners [steps, 3, 3]: its widest angle, times the number of goes.

    Turning back for a new grip drives no screw, so it does not count.
    """
    if len(palms) < 2:
        return 0.0
    palms = np.where(np.isnan(palms), 0, palms)
    forward = unit_rows(palms[:, 1] + palms[:, 2] - 2 * palms[:, 0])
    knuckles = palms[:, 1] - palms[:, 2]
    across = unit_rows(knuckles - forward * np.vecdot(knuckles, forward)[:, None])
    poses = np.concatenate([forward, across, cross_rows(forward, across)], 1)
    some = poses[:: len(poses) // _MOST_POSES + 1]
    likeness = some @ some.T  # the trace of the rotation from one pose to another
    a, b = divmod(int(likeness.argmin()), len(some))
    widest = math.degrees(math.acos(min(max((float(likeness[a, b]) - 1) / 2, -1), 1)))
    if widest < _LEAST_SWING_DEG:
        return widest
    side = poses @ (some[a] - some[b])
    at_ends = np.sign(side[np.abs(side) > 0.5 * np.abs(side).max()])
    swings = int(np.count_nonzero(np.diff(at_ends)))
    return widest * max((swings + 1) // 2, 1)
