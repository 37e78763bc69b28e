"""Each hand's recent samples, put in order: duplicates, late samples, gaps and restarts end here."""

import math
from collections import deque
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from handwatch.arrays import Floats, Ints
from handwatch.models.forecasts.windows import WINDOW_S, Windows, windows_at
from handwatch.models.slots import Slots

MIN_STEP_S = 0.0035  # closer samples count as one, which bounds the history at any rate
MAX_GAP_S = 0.25  # a longer silence, or a longer step back of the clock, starts the history again
JUMP_MM, JUMP_MM_S = 100.0, 10_000.0  # and so does a move of more than this distance plus this speed
BLOCK = 16  # samples between two updates of the calibration
MAX_ROWS = 256  # in one call of `add`
RING = 512  # holds MAX_ROWS, a BLOCK and a window of the closest samples


class Arrivals(NamedTuple):
    """Where the rows of a batch were put. A duplicate points at the sample that it repeats."""

    slot: Ints
    cell: Ints  # into a ring array that is flattened over slots
    late: list[int]  # the rows that are older than their hand's newest sample
    unready: list[int]  # those, and the rows with no whole window behind them
    opening: list[int]  # the rows that open a block
    blocks_opened: list[int]  # by each row's hand in this batch, up to and with that row
    depth: int  # the most samples that any row's window rests on


class _Track:
    __slots__ = ("clocks", "count", "point", "ring", "t")

    def __init__(self, slot: int) -> None:
        self.ring = slot * RING  # its first cell
        self.t = -math.inf
        self.point: Sequence[float] = (0.0, 0.0, 0.0)
        self.count = 0
        # A clock of our own, which never steps back. It keeps the samples of one window.
        self.clocks = deque([0.0])


class Tracks:
    def __init__(self, slots: Slots) -> None:
        self._slots = slots
        self._tracks: dict[Hashable, _Track] = {}
        slots.add("clock", np.zeros(RING), np.float64)
        slots.add("xyz", np.zeros((RING, 3)), np.float64)

    def forget(self, key: Hashable) -> None:
        if track := self._tracks.pop(key, None):
            self._slots.close(track.ring // RING)

    def add(self, keys: Sequence[Hashable], t: Floats, xyz: Floats) -> Arrivals:
        known, dist = self._tracks, math.dist
        opened: dict[_Track, int] = {}
        cells: list[int] = []
        blocks: list[int] = []
        newest: list[float] = []
        late: list[int] = []
        short: list[int] = []
        opening: list[int] = []
        xyz, depth = xyz.copy(), 2
        for row, (key, now, point) in enumerate(zip(keys, t.tolist(), xyz.tolist(), strict=True)):
            track = known.get(key) or known.setdefault(key, _Track(self._slots.open()))
            clocks, step = track.clocks, now - track.t
            clock = clocks[-1]
            if step >= MIN_STEP_S or step < -MAX_GAP_S:
                if 0 < step <= MAX_GAP_S and dist(point, track.point) < JUMP_MM + JUMP_MM_S * step:
                    clock += step
                    clocks.append(clock)
                    while clock - clocks[1] >= WINDOW_S:
                        clocks.popleft()
                else:
                    clock += 2 * WINDOW_S
                    clocks = track.clocks = deque([clock])
                track.t, track.point = now, point
                track.count += 1
                if not track.count % BLOCK:
                    opened[track] = opened.get(track, 0) + 1
                    opening.append(row)
            else:
                xyz[row] = track.point
                if step < 0:
                    late.append(row)
            if len(clocks) > depth:
                depth = len(clocks)
            if clock - clocks[0] < WINDOW_S:
                short.append(row)
            cells.append(track.ring + track.count % RING)
            blocks.append(opened.get(track, 0))
            newest.append(clock)
        cell = np.array(cells)
        self._slots["clock"].reshape(-1)[cell] = newest
        self._slots["xyz"].reshape(-1, 3)[cell] = xyz
        return Arrivals(cell // RING, cell, late, late + short, opening, blocks, depth)

    def windows(self, arrivals: Arrivals) -> Windows:
        """The window of each row. Its `before` holds cells."""
        cells = earlier(arrivals.cell, np.arange(arrivals.depth - 1, -1, -1))
        clock = self._slots["clock"].take(cells)
        # Laid end to end, all rows make one rising path.
        lane = np.arange(len(cells))
        t = np.maximum(clock - clock[:, -1:], -1.0) + 2.0 * lane[:, None]
        xyz = self._slots["xyz"].reshape(-1, 3).take(cells.ravel(), axis=0)
        found = windows_at(t.ravel(), np.ascontiguousarray(xyz.T), (lane + 1) * arrivals.depth - 1)
        return Windows(found.path, found.slack, cells.take(found.before))


def earlier(cell: Ints, steps: Ints) -> Ints:
    """[N, steps]: the cells that many samples before each `cell`, in the same ring."""
    cells: Ints = (cell & -RING)[:, None] + ((cell[:, None] - steps) & (RING - 1))
    return cells
