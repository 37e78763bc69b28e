"""Adaptive conformal prediction: each range is judged by the sample that it foretold.

Every miss widens a hand's ranges and every hit narrows them a little, so that they settle where misses
are as rare as was asked. A second, quicker share of the widening fades within seconds: it answers a
burst of misses at once, and does not leave the ranges wide after a glitch.
"""

from collections.abc import Sequence

import numpy as np

from handwatch.arrays import Floats, Ints
from handwatch.models.forecasts.tracks import BLOCK, RING, Arrivals, earlier
from handwatch.models.forecasts.windows import TICK_S
from handwatch.models.slots import Slots
from handwatch.rules.separation import HAND_MM_S

LASTING_GAIN = 2.5  # log widening for a second of misses one tick ahead
PASSING_GAIN = 2.0
PASSING_S = 2.0
NARROWEST, WIDEST = np.log(0.8), np.log(20.0)  # a still hand must not teach ranges too tight for a reach
SENSOR_ERROR_MM = 100.0  # half a range may always be this much, however near its horizon
WIDENED_FROM = np.log(1.25)
COVERAGE_MEMORY_S = 30.0
COVERAGE_KNOWN_S = 0.5
ERROR_MEMORY_S = 3.0

_LAST_BLOCK = np.arange(BLOCK + 1, 0, -1)  # with the sample before it


class Calibration:
    """For `models` that each forecast `ticks` ahead. A column is one horizon of one model."""

    def __init__(self, slots: Slots, models: int, ticks: Sequence[int], coverage: float) -> None:
        self._slots = slots
        self._models = models
        self._ticks = np.tile(ticks, models)
        self._columns = np.arange(len(self._ticks))
        self._allowed = 1 - coverage
        # One surprise spoils a longer run of forecasts the further ahead they look.
        self._gain = self._ticks**-0.2
        self._worst_case = (HAND_MM_S * TICK_S * self._ticks[:, None]).astype(np.float32)
        self._least_limit = np.maximum(self._worst_case / 2, SENSOR_ERROR_MM)
        columns = len(self._ticks)
        slots.add("offset", np.zeros((RING, columns, 3)))
        slots.add("half", np.zeros((RING, columns, 3)))  # as published; 0 where no model spoke
        slots.add("judges", np.full((RING, columns), -1), np.int32)  # the cell whose forecast is due
        slots.add("sums", np.zeros((5, columns)), np.float64)
        slots.add("scale", np.ones((columns, 1)))
        slots.add("verdict", [np.nan, 0, 0], np.float64)

    def apply(self, arrivals: Arrivals, before: Ints, offset: Floats, half: Floats) -> Floats:
        """Scales `half` [N, columns, 3] in place, and keeps the forecasts until they are due.

        Returns [N, 3]: the running coverage, whether the ranges are widened, and the leading model.
        """
        cell, slot = arrivals.cell, arrivals.slot
        judges = before[:, self._ticks]
        if arrivals.unready:
            half[arrivals.unready], judges[arrivals.unready] = 0, -1
        # A late row shares its cell with the newest sample, whose forecast must stay.
        kept = np.delete(np.arange(len(cell)), arrivals.late) if arrivals.late else slice(None)
        self._ring("offset")[cell[kept]] = offset[kept]
        self._ring("judges")[cell[kept]] = judges[kept]
        # A range ends at the worst case, unless the hand is itself headed more than half of that way.
        limit = np.maximum(self._worst_case - np.abs(offset), self._least_limit)
        scaled = np.minimum(half * self._slots["scale"].take(slot, 0), limit)
        verdict = self._slots["verdict"].take(slot, 0)
        self._ring("half")[cell[kept]] = scaled[kept]
        # The rows that follow the opening of a block are done again, with what the block before it teaches.
        for blocks in range(1, max(arrivals.blocks_opened) + 1):
            opening = [row for row in arrivals.opening if arrivals.blocks_opened[row] == blocks]
            self._learn(slot[opening], cell[opening])
            rows = np.flatnonzero(np.equal(arrivals.blocks_opened, blocks))
            scaled[rows] = np.minimum(half[rows] * self._slots["scale"][slot[rows]], limit[rows])
            verdict[rows] = self._slots["verdict"][slot[rows]]
            rows = np.setdiff1d(rows, arrivals.late) if arrivals.late else rows
            self._ring("half")[cell[rows]] = scaled[rows]
        half[:] = scaled
        return verdict

    def _ring(self, name: str) -> Floats:
        array = self._slots[name]
        return array.reshape(-1, *array.shape[2:])

    def _judge(self, cell: Ints) -> tuple[Floats, Floats, Floats]:
        """[N, columns] for the block before each `cell`: seconds judged, seconds missed, total error."""
        cells = earlier(cell, _LAST_BLOCK)
        clocks, points = self._ring("clock"), self._ring("xyz")
        clock, point = clocks.take(cells)[..., None], points.take(cells, axis=0)[:, :, None]
        origin = self._ring("judges").take(cells[:, 1:], axis=0).astype(np.intp)
        forecast = origin * len(self._columns) + self._columns
        half = self._slots["half"].reshape(-1, 3).take(forecast, axis=0)
        step = np.maximum(clock[:, 1:] - clock[:, :-1], 1e-6)
        # How far back from this sample, towards the one before, the forecast fell due.
        back = (clock[:, 1:] - clocks.take(origin) - self._ticks * TICK_S) / step
        truth = point[:, 1:] + back[..., None] * (point[:, :-1] - point[:, 1:])
        error = truth - points.take(origin, axis=0)
        error -= self._slots["offset"].reshape(-1, 3).take(forecast, axis=0)
        np.abs(error, out=error)
        # A forecast that fell due earlier has been judged. One that fell due in a gap cannot be.
        seconds = step * ((origin >= 0) & (half[..., 0] > 0) & (back < 0.97) & (step < 4.5 * TICK_S))
        outside = error > half
        missed = outside[..., 0] | outside[..., 1] | outside[..., 2]
        return seconds.sum(1), (seconds * missed).sum(1), np.einsum("nbc,nbca->nc", seconds, error)

    def _learn(self, slot: Ints, cell: Ints) -> None:
        seconds, missed, error = self._judge(cell)
        sums = self._slots["sums"][slot]
        lasting, passing, all_seconds, all_missed, all_error = sums.transpose(1, 0, 2)
        excess = self._gain * (missed - self._allowed * seconds)
        lasting[:] = np.minimum(np.maximum(lasting + LASTING_GAIN * excess, NARROWEST), WIDEST)
        passing[:] = np.maximum(passing * np.exp(seconds / -PASSING_S) + PASSING_GAIN * excess, 0)
        remembered = np.exp(seconds / -COVERAGE_MEMORY_S)
        all_seconds[:] = all_seconds * remembered + seconds
        all_missed[:] = all_missed * remembered + missed
        all_error[:] = all_error * np.exp(seconds / -ERROR_MEMORY_S) + error
        self._slots["sums"][slot] = sums
        self._slots["scale"][slot, :, 0] = np.exp(np.minimum(lasting + passing, WIDEST))

        by_model = sums.reshape(len(slot), 5, self._models, -1).sum(3) / (len(self._ticks) / self._models)
        leader = by_model[:, 4].argmin(1)
        lasting, passing, all_seconds, all_missed, _ = by_model[np.arange(len(slot)), :, leader].T
        verdict = self._slots["verdict"]
        verdict[slot, 0] = 1 - all_missed / np.where(all_seconds < COVERAGE_KNOWN_S, np.nan, all_seconds)
        verdict[slot, 1] = lasting + passing > WIDENED_FROM
        verdict[slot, 2] = leader
