"""From samples to calibrated ranges, for any number of hands."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from handwatch.arrays import Bools, Floats
from handwatch.errors import UserError
from handwatch.models.forecasts.calibration import Calibration
from handwatch.models.forecasts.tracks import MAX_ROWS, Tracks
from handwatch.models.forecasts.windows import AHEAD_TICKS, PAPER_TICKS, TICK_S
from handwatch.models.network import Network, shared_network
from handwatch.models.slots import Slots
from handwatch.rules.separation import HAND_MM_S
from handwatch.settings.safety import ForecastModel, ForecastSettings

PAPER_MODELS: tuple[ForecastModel, ...] = ("lstm-bagging", "gru-bagging", "bnn-mcd")
DEFAULT_KIND = "forecasts"


@dataclass(frozen=True, slots=True)
class Ranges:
    position: Floats  # [N, horizons, 3] in mm
    low: Floats
    high: Floats
    coverage: Floats  # [N]: how often the hand's ranges have held lately; NaN until known
    widened: Bools  # [N]
    model: NDArray[np.str_]  # [N]


class Forecaster:
    """Runs all `networks`, and follows for each hand the one whose error has lately been least."""

    def __init__(self, networks: Mapping[ForecastModel, Network], coverage: float) -> None:
        ticks = AHEAD_TICKS if "default" in networks else PAPER_TICKS
        self.ahead_s = tuple(tick * TICK_S for tick in ticks)
        self._networks = list(networks.values())
        self._names = np.array(list(networks))
        self._coverage = coverage
        self._worst_case = HAND_MM_S * np.array(self.ahead_s)[:, None]
        slots = Slots()
        self._tracks = Tracks(slots)
        self._calibration = Calibration(slots, len(networks), ticks, coverage)

    def forget(self, key: Hashable) -> None:
        """Drops a hand's history and calibration."""
        self._tracks.forget(key)

    def step(self, keys: Sequence[Hashable], t: Floats, xyz: Floats) -> Ranges:
        """One forecast for each finite sample, in order of arrival. A key names a hand, and may recur."""
        offset = np.empty((len(keys), len(self.ahead_s), 3))
        half = np.empty_like(offset)
        verdict = np.empty((len(keys), 3))
        for start in range(0, len(keys), MAX_ROWS):
            rows = slice(start, start + MAX_ROWS)
            offset[rows], half[rows], verdict[rows] = self._forecast(keys[rows], t[rows], xyz[rows])
        position = xyz[:, None] + offset
        model = self._names[verdict[:, 2].astype(np.intp)]
        return Ranges(position, position - half, position + half, verdict[:, 0], verdict[:, 1] > 0, model)

    def _forecast(self, keys: Sequence[Hashable], t: Floats, xyz: Floats) -> tuple[Floats, Floats, Floats]:
        arrivals = self._tracks.add(keys, t, xyz)
        windows = self._tracks.windows(arrivals)
        outputs = [
            predict(network, windows.path, windows.slack, self._coverage) for network in self._networks
        ]
        offset, half = (np.concatenate(each, axis=1) for each in zip(*outputs, strict=True))
        verdict = self._calibration.apply(arrivals, windows.before, offset, half)
        if len(outputs) > 1:
            followed = np.arange(len(keys)), verdict[:, 2].astype(np.intp)
            shape = len(keys), len(outputs), -1, 3
            offset, half = offset.reshape(shape)[followed], half.reshape(shape)[followed]
        if arrivals.unready:
            offset[arrivals.unready] = 0
            half[arrivals.unready] = self._worst_case
        return offset, half, verdict


def predict(network: Network, path: Floats, slack: Floats, coverage: float) -> tuple[Floats, Floats]:
    """[N, horizons, 3] twice: the move from the newest sample, and half the range as bundled."""
    # Misses rarer than 1% are larger on new recordings than on those of training.
    asked = rarity(coverage) * (2 if coverage > 0.99 else 1)
    offset, half, *_ = network(path=path, slack=slack, rarity=asked)
    return offset, half


def rarity(coverage: float) -> Floats:
    """How the networks are told the coverage: 0 for 99%, on a scale where log width is about linear."""
    return np.array([math.log(math.log(1 - coverage) / math.log(0.01))], np.float32)


def make_forecaster(settings: ForecastSettings) -> Forecaster:
    names = PAPER_MODELS if settings.model == "best" else (settings.model,)
    if settings.model == "best" and settings.model_file:
        raise UserError(
            f'{settings.model_file}: "best" runs the three bundled models; name one model instead'
        )
    networks = {
        name: shared_network(DEFAULT_KIND if name == "default" else name, settings.model_file)
        for name in names
    }
    return Forecaster(networks, settings.coverage)
