"""Distances from hands, and from the volumes that their forecast ranges sweep, to zones and robots."""

from collections.abc import Sequence

import numpy as np

from handwatch.arrays import Floats
from handwatch.messages import Capsule
from handwatch.rules.separation import HAND_MM_S
from handwatch.settings.safety import Zone

SWEEP_STEP_S = 1 / 60
CAPSULE_PIECES = 16
_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).reshape(9, 3).astype(np.float32)


def box_gap(low: Floats, high: Floats, other_low: Floats, other_high: Floats) -> Floats:
    """The distance between boxes whose last axis is x, y, z; 0 where they touch."""
    gap = np.maximum(other_low - high, low - other_high)
    np.maximum(gap, 0, out=gap)
    gap *= gap
    distance: Floats = np.sqrt(gap[..., 0] + gap[..., 1] + gap[..., 2])
    return distance


def unit_rows(vectors: Floats) -> Floats:
    unit: Floats = vectors / (np.sqrt(np.vecdot(vectors, vectors))[:, None] + 1e-9)
    return unit


def cross_rows(first: Floats, second: Floats) -> Floats:
    """`np.cross`, whose own call is slow on a few rows."""
    crossed: Floats = (first[:, :, None] * second[:, None]).reshape(-1, 9) @ _CROSS
    return crossed


def rounded_box(zone: Zone) -> list[float]:
    """Low corner, high corner and a radius around them. A sphere is a box of no size with a radius."""
    low, high = zone.min_mm or zone.center_mm, zone.max_mm or zone.center_mm
    assert low and high
    return [*low, *high, zone.radius_mm or 0.0]


class RobotShape:
    def __init__(self, capsules: Sequence[Capsule]) -> None:
        table = np.array([(*capsule.a, *capsule.b, capsule.radius_mm) for capsule in capsules], float)
        self._start, self._axis, self._radius = table[:, :3], table[:, 3:6] - table[:, :3], table[:, 6]
        # Boxes around short pieces contain the capsule, so a sweep errs only towards caution.
        cuts = self._start[:, None] + np.linspace(0, 1, CAPSULE_PIECES + 1)[:, None] * self._axis[:, None]
        self.low = np.minimum(cuts[:, :-1], cuts[:, 1:]).reshape(-1, 3)
        self.high = np.maximum(cuts[:, :-1], cuts[:, 1:]).reshape(-1, 3)
        self.radius = np.repeat(self._radius, CAPSULE_PIECES)

    def distance(self, point: Floats) -> float:
        offset = point - self._start
        along = (offset * self._axis).sum(1) / np.maximum((self._axis**2).sum(1), 1e-12)
        nearest = np.linalg.norm(offset - along.clip(0, 1)[:, None] * self._axis, axis=1)
        return max(float((nearest - self._radius).min()), 0.0)


class Sweep:
    """Follows forecast ranges through time, from the sample to `until_s` after it."""

    def __init__(self, ahead_s: Sequence[float], until_s: float) -> None:
        self._times = np.arange(int(until_s / SWEEP_STEP_S) + 2) * SWEEP_STEP_S
        knots = [0.0, *ahead_s]
        self._blend = np.stack([np.interp(self._times, knots, unit) for unit in np.eye(len(knots))], 1)
        self._growth = HAND_MM_S * np.maximum(self._times - knots[-1], 0)[:, None]

    def contact_s(
        self, low: Floats, high: Floats, box_low: Floats, box_high: Floats, reach: Floats
    ) -> Floats:
        """When each range first comes within `reach` [N] of its box [N, 3]; infinite if it never does.

        `low` and `high` are [1 + horizons, N, 3]: the samples themselves, then their ranges at each horizon.
        """
        contact = np.full(len(reach), np.inf)
        grown = self._growth[-1, 0]
        near = np.flatnonzero(box_gap(low.min(0) - grown, high.max(0) + grown, box_low, box_high) <= reach)
        if not len(near):
            return contact
        lows = self._blend @ low.take(near, 1).reshape(len(low), -1) - self._growth
        highs = self._blend @ high.take(near, 1).reshape(len(low), -1) + self._growth
        # Each box also covers the one before it, so that a fast hand cannot skip a thin zone.
        lows[1:] = np.minimum(lows[1:], lows[:-1])
        highs[1:] = np.maximum(highs[1:], highs[:-1])
        shape = len(lows), len(near), 3
        room = box_gap(lows.reshape(shape), highs.reshape(shape), box_low[near], box_high[near]) - reach[near]
        first = (room <= 0).argmax(0)
        rows = np.arange(len(near))
        after, before = room[first, rows], room[np.maximum(first - 1, 0), rows]
        touch = self._times[first] + SWEEP_STEP_S * after / np.maximum(before - after, 1e-9) * (first > 0)
        contact[near] = np.where(after <= 0, touch, np.inf)
        return contact

    def robot_contact_s(self, low: Floats, high: Floats, robot: RobotShape, margin_mm: float) -> float:
        """The same for one range, [1 + horizons, 3], and a robot."""
        lows, highs = (np.repeat(each[:, None], len(robot.radius), 1) for each in (low, high))
        return float(self.contact_s(lows, highs, robot.low, robot.high, robot.radius + margin_mm).min())
