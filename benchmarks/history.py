"""Storing points, reporting on a month, and the dashboards' queries over a shift. All data is made up."""

import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from influxdb_client import InfluxDBClient, Point, WriteOptions
from msgspec.structs import replace

from benchmarks.table import Row
from handwatch.dashboards import dashboards
from handwatch.history.influx_api import TOKEN_VARIABLE
from handwatch.history.rows import ROW_OF_TOPIC
from handwatch.history.store import open_store
from handwatch.messages import HANDS, Forecast, ForecastStep, Health, Message
from handwatch.settings import load_site
from handwatch.settings.history import StoreSettings
from tests.support.commands import HANDWATCH
from tests.support.grafana import expand, queries_of
from tests.support.history import attempt, heartbeats, store_all, work
from tests.support.influx import ADMIN, Influx, running_influxd

DAY_S, SHIFT_S = 86_400, 28_800
DAYS, CYCLES_A_DAY = 30, 2223  # 15 motions each: a million in all
PLAN = "code R15B G1B M15C P1SE RL1 R45B G1B M45C P1SE RL1 R30C G4C M30C P3SE RL1"
# A child's peak memory starts at its parent's, so a small process in between starts the command.
METER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


class BothWrites(Influx):
    """`influxdb-client` writes to version 2's path, which version 1.6 lacks."""

    def answer(self, method, path, query, headers, body):  # type: ignore[no-untyped-def]
        if path == "/api/v2/write":
            path, query = "/write", {"db": query["bucket"]}
        return super().answer(method, path, query, headers, body)


def measure() -> list[Row]:
    if not shutil.which("influxd"):
        return [Row("History", "not measured: InfluxDB is not installed", "", "", None)]
    with tempfile.TemporaryDirectory() as name, running_influxd(Path(name)) as url, ExitStack() as stack:
        folder = Path(name)
        points, plant = (stack.enter_context(closing(BothWrites(url))) for _ in range(2))
        return [*_points(points, folder), *_reports(plant, folder), _dashboards(plant)]


def _live(station: str, start: float, seconds: int) -> list[Message]:
    """What a station with two hands sends to the store: 10 alerts and 20 forecasts a second."""
    alerts = heartbeats(start, [("stop", 0.5), ("slow", 0.5), ("clear", seconds - 1)], station=station)
    messages: list[Message] = list(alerts)
    for n, alert in enumerate(alerts):
        x, y, z = (round(base + n * 7.31 % 400, 1) for base in (100, -200, 50))
        step = ForecastStep(0.1, (x, y, z), (x - 25, y - 25, z - 25), (x + 25, y + 25, z + 25))
        messages += [Forecast(station, alert.t, h, "default", [step] * 7, (x, y, z), 0.9912) for h in HANDS]
    return messages


def _points(influx: Influx, folder: Path) -> Iterator[Row]:
    start = time.time() - 60
    messages = sorted((m for n in range(100) for m in _live(f"cell-{n}", start, 10)), key=lambda m: m.t)
    batches = [messages[at : at + 1500] for at in range(0, len(messages), 1500)]  # half a second each

    def rate(write: Callable[[], None]) -> float:
        started = time.process_time()  # the test proxy's threads are counted too, on both sides
        write()
        return len(messages) / (time.process_time() - started)

    ours = rate(lambda: store_all(influx.settings(), *batches))
    embedded = rate(lambda: store_all(StoreSettings(path=folder / "points.sqlite"), *batches))
    theirs = rate(lambda: _with_client(influx, batches))
    stored = [
        influx.query(f"SELECT count(ahead_s) FROM {rp}.forecasts")[0]["count"] for rp in ("recent", "autogen")
    ]
    assert stored[0] == stored[1], "both must have stored the same points"
    beside = f"`influxdb-client`'s batching with `Point`: {theirs:,.0f}"
    yield Row("Points stored per CPU-second, InfluxDB", f"{ours:,.0f}", beside, "twice", ours >= 2 * theirs)
    yield Row("Points stored per CPU-second, SQLite", f"{embedded:,.0f}", "", "", None)


def _with_client(influx: Influx, batches: Sequence[Sequence[Message]]) -> None:
    options = WriteOptions(batch_size=5000)
    with InfluxDBClient(influx.url, "unused", org="unused") as client, client.write_api(options) as api:
        for batch in batches:
            points = []
            for message in batch:
                table, row_of = ROW_OF_TOPIC[message.topic]
                stamp, *values = row_of(message)
                point = Point(table.name).time(stamp)
                for column, value in zip(table.columns[1:], values, strict=True):
                    (point.tag if column in table.tags else point.field)(column, value)
                points.append(point)
            api.write(influx.bucket, record=points)


def _reports(influx: Influx, folder: Path) -> Iterator[Row]:
    (folder / "plan.csv").write_text(PLAN.replace(" ", "\n"))
    # Past the tests' proxy, which would hold each answer back until it was whole.
    direct, os.environ[TOKEN_VARIABLE] = influx.toml.replace(influx.url, influx.server_url), ADMIN
    tables = {"SQLite": '[store]\npath = "month.sqlite"', "InfluxDB": direct}
    for kind, table in tables.items():
        (folder / f"{kind}.toml").write_text(f'[stations.bench.study]\nplan = "plan.csv"\n{table}')
    sites = [load_site(folder / f"{kind}.toml") for kind in tables]
    stores = [open_store(site.store, site.stations) for site in sites]
    logging.getLogger("handwatch.history").setLevel(logging.ERROR)  # old heartbeats are past retention
    day = work(0, [["near", "far", "fiddly"]] * CYCLES_A_DAY, noise=0.2)
    for age in reversed(range(DAYS)):
        start = time.time() - SHIFT_S - age * DAY_S
        motions = [replace(m, t=m.t + start, start=m.start + start, end=m.end + start) for m in day]
        # A slow-down and a stop in every 30 s of a shift, without the heartbeats between the changes.
        changes = [
            replace(alert, t=start + round_ + 10 * n, valid_for_s=11)
            for round_ in range(0, SHIFT_S - 30, 30)
            for n, alert in enumerate(heartbeats(0, [("clear", 0.1), ("slow", 0.1), ("stop", 0.1)]))
        ]
        for store in stores:
            store.write([*motions, *changes])
    for store in stores:
        store.close()
    for kind in tables:
        command = [sys.executable, "-c", METER, *HANDWATCH, "report", str(folder / f"{kind}.toml")]
        seconds, megabytes = map(float, subprocess.check_output(command).split())
        what = f"`report` over a month ({len(day) * DAYS:,} motions, a plan, 28,770 stops), {kind}"
        yield Row(
            what, f"{seconds:.1f} s, {megabytes:.0f} MB", "", "5 s, 500 MB", seconds < 5 and megabytes < 500
        )


def _dashboards(influx: Influx) -> Row:
    end = time.time()
    influx.query(f"DELETE FROM levels WHERE time > {int(end) - DAY_S}s")  # the full heartbeats replace them
    with closing(open_store(influx.settings())) as store:
        for start in range(int(end) - SHIFT_S, int(end), 300):
            health = [
                Health("*", start + n, part, part) for n in range(300) for part in ("safety", "analysis")
            ]
            attempts = [m for n in range(0, 300, 10) for m in attempt(start + n, 80)]
            store.write([*_live("bench", start, 300), *health, *attempts])
    times = []
    for board in dashboards().values():
        for title, query, every in queries_of(board):
            started = time.perf_counter()
            influx.query(expand(query, board, "bench", end - SHIFT_S, end, every))
            times.append((time.perf_counter() - started, title))
    seconds, title = max(times)
    what = f"The slowest of {len(times)} dashboard queries over one station's shift"
    return Row(what, f"{seconds:.2f} s ({title})", "", "1 s", seconds < 1)
