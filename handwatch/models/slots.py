"""Per-stream state in arrays, so that one call serves many streams or many samples of one."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class Slots:
    """Gives each stream a row in a set of state arrays, and reuses the rows of streams that left.

    Read an array through `slots[name]` after `open`, which may have replaced it with a larger one.
    """

    def __init__(self) -> None:
        self._free: list[int] = []
        self._capacity = 0
        self._arrays: dict[str, NDArray[Any]] = {}
        self._blank: dict[str, NDArray[Any]] = {}

    def add(self, name: str, blank: Any, dtype: DTypeLike = np.float32) -> None:
        """Declares a state array whose rows start as `blank`."""
        self._blank[name] = np.asarray(blank, dtype)
        self._arrays[name] = np.repeat(self._blank[name][None], self._capacity, axis=0)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name]

    def open(self) -> int:
        if not self._free:
            more = max(self._capacity, 2)
            for name, blank in self._blank.items():
                self._arrays[name] = np.concatenate([self._arrays[name], np.repeat(blank[None], more, 0)])
            self._free = list(reversed(range(self._capacity, self._capacity + more)))
            self._capacity += more
        return self._free.pop()

    def close(self, slot: int) -> None:
        for name, blank in self._blank.items():
            self._arrays[name][slot] = blank
        self._free.append(slot)
