"""Forecasts a batch of believable samples and measures the ranges against their stations' zones."""

import math
import struct
from collections.abc import Sequence
from itertools import chain

import numpy as np

from handwatch.arrays import Floats
from handwatch.messages import SILENCE_S, Forecast, ForecastStep, Position
from handwatch.models.forecasts import Ranges, make_forecaster
from handwatch.rules.geometry import Sweep, box_gap, rounded_box
from handwatch.rules.guard import Wearer
from handwatch.rules.proximity import Approach, Sighting
from handwatch.settings import Station
from handwatch.settings.safety import ForecastSettings, Zone

_POINT = struct.Struct("3d")


class ForecastGroup:
    """The stations that share one forecaster, so that one call serves them all."""

    def __init__(self, settings: ForecastSettings, stations: dict[str, Station]) -> None:
        self._settings = settings
        self._forecaster = make_forecaster(settings)
        self._ahead_s = [round(ahead, 6) for ahead in self._forecaster.ahead_s]
        self._with_robots = {name for name, station in stations.items() if station.robots}
        self._zone_rows: dict[str, range] = {}
        self._zones: list[Zone] = []
        for name, station in stations.items():
            self._zone_rows[name] = range(len(self._zones), len(self._zones) + len(station.zones))
            self._zones += station.zones
        boxes = np.array([[*rounded_box(zone), zone.margin_mm] for zone in self._zones], float).reshape(-1, 8)
        self._corners, self._borders = np.array([boxes[:, :3], boxes[:, 3:6]]), boxes[:, 6:].T.copy()
        stop_times = [each.stop_time_s for s in stations.values() for each in (*s.zones, *s.robots)]
        self._sweep = Sweep(self._forecaster.ahead_s, max(stop_times, default=0.0) + SILENCE_S)

    def forget(self, station: str, wearer: Wearer) -> None:
        self._forecaster.forget((station, *wearer))

    def step(
        self, samples: Sequence[Position], publish: list[int]
    ) -> tuple[list[Sighting | None], list[Forecast]]:
        """A sighting for each sample (None where the model failed), and forecasts for the rows `publish`."""
        xyz = np.fromiter(chain(*[sample.position or () for sample in samples]), float).reshape(-1, 3)
        keys = [(sample.station, sample.person, sample.hand) for sample in samples]
        ranges = self._forecaster.step(keys, np.array([sample.t for sample in samples]), xyz)
        low, high = bounds = np.empty((2, 1 + len(self._ahead_s), *xyz.shape))
        bounds[:, 0], low[1:], high[1:] = xyz, ranges.low.swapaxes(0, 1), ranges.high.swapaxes(0, 1)
        sightings: list[Sighting | None] = [*self._measure(samples, low, high)]
        if not (sound := np.isfinite(high - low) & (high >= low)).all():
            for row in np.flatnonzero(~sound.all((0, 2))):
                sightings[row] = None
            publish = [row for row in publish if sightings[row]]
        return sightings, self._messages(samples, ranges, publish) if publish else []

    def _measure(self, samples: Sequence[Position], low: Floats, high: Floats) -> list[Sighting]:
        sightings = [Sighting(sample, []) for sample in samples]
        rows, zones = [], []
        for row, sample in enumerate(samples):
            for zone in self._zone_rows[sample.station]:
                rows.append(row)
                zones.append(zone)
            if sample.station in self._with_robots:
                sightings[row].swept = self._sweep, low[:, row], high[:, row]
        if rows:
            chosen = np.array([rows, zones])
            corners = self._corners.take(chosen[1], 1)
            radius, margin = self._borders.take(chosen[1], 1)
            lows, highs = low.take(chosen[0], 1), high.take(chosen[0], 1)
            reach = radius + margin + [samples[row].error_mm for row in rows]
            separations = np.maximum(box_gap(lows[0], lows[0], *corners) - radius, 0).tolist()
            contacts = self._sweep.contact_s(lows, highs, corners[0], corners[1], reach).tolist()
            for row, zone, separation, contact in zip(rows, zones, separations, contacts, strict=True):
                sightings[row].approaches.append(Approach(self._zones[zone], separation, contact))
        return sightings

    def _messages(self, samples: Sequence[Position], ranges: Ranges, rows: list[int]) -> list[Forecast]:
        parts = np.concatenate([each.take(rows, 0) for each in (ranges.position, ranges.low, ranges.high)], 2)
        # Each step takes its three points from here in turn, as tuples, which are cheaper than lists.
        points = _POINT.iter_unpack(parts.round(2).tobytes())
        coverages, widened, models = ranges.coverage.tolist(), ranges.widened.tolist(), ranges.model.tolist()
        return [
            Forecast(
                (sample := samples[row]).station,
                sample.t,
                sample.hand,
                models[row],
                list(map(ForecastStep, self._ahead_s, points, points, points)),
                sample.position,
                None if math.isnan(coverages[row]) else round(coverages[row], 4),
                self._settings.coverage,
                widened[row],
                sample.person,
            )
            for row in rows
        ]
