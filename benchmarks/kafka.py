"""A plant on a real broker. The workers have one core; the broker, sensors and listener share the other."""

import contextlib
import gc
import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from benchmarks.embedded import FRAME_MS, TRIES
from benchmarks.stations import FRAME_HZ, POSITION_HZ, ZONE, Crowd
from benchmarks.table import Row
from handwatch.links.kafka import KafkaLink
from tests.support.commands import ROOT
from tests.support.kafka import Broker, kafka_toml, make_topics

QUIX = ROOT / ".cache" / "quix"  # apart, since it needs an older confluent-kafka than Handwatch
SMALL_CROWDS = (1, 2, 4, 7, 10, 15, 20, 30)
CROWDS = (10, 20, 35, 50, 65, 80, 100, 125, 160)
KEPT_UP_MS = 100  # half the age at which a sample is no longer answered
SECONDS, LATENCY_SECONDS, WARM_UP_SECONDS = 5, 20, 25
WORKERS_CORE, OTHERS_CORE = max(os.sched_getaffinity(0)), min(os.sched_getaffinity(0))
JVM = ["-Xms2g", "-Xmx2g", "-XX:+UseZGC", "-XX:+AlwaysPreTouch"]  # other collectors pause it for frames
YIELDING = ["chrt", "--idle", "0"]
BOTH_ROLES = ("safety", "analysis")


@dataclass
class Trial:
    stations: int
    kept_up: bool
    p99_ms: float  # to the first worker's decision
    arrivals_ms: list[float]
    cpu_shares: list[float]
    memory_mb: float
    bytes_a_station_s: float

    @property
    def held(self) -> bool:
        return self.kept_up and self.p99_ms <= FRAME_MS


@contextlib.contextmanager
def worker(kind: str, role: str, config: Path) -> Iterator[psutil.Popen]:
    paths = [ROOT, *[QUIX] * (kind == "quix_app")]
    pinned = ["taskset", "-c", str(WORKERS_CORE), *YIELDING * (role == "analysis")]
    with (config.parent / "workers.log").open("a") as log:
        process = psutil.Popen(
            [*pinned, sys.executable, "-m", "benchmarks.kafka_probe", kind, role, config],
            cwd=config.parent,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, paths))},
            stdout=subprocess.PIPE,
            stderr=log,
        )
    try:
        process.stdout.readline()
        yield process
    finally:
        process.kill()
        process.wait()


def figures(workers: list[psutil.Popen]) -> list[dict]:
    """Since they were last asked."""
    for process in workers:
        process.send_signal(signal.SIGURG)
    return [json.loads(process.stdout.readline()) for process in workers]


def trial(broker: Broker, kind: str, count: int, roles: tuple[str, ...], seconds: float = SECONDS) -> Trial:
    kafka = make_topics(broker.settings(partitions=roles.count("safety")))
    send_every_s = 0.004 if count > 1 else 0.001  # one core of broker takes no more requests
    crowd, config = Crowd([f"s{index}" for index in range(count)], send_every_s), broker.folder / "site.toml"
    gc.collect()
    gc.freeze()  # or the senders would stall while the recordings are searched for garbage
    zone = ", ".join(f"{key} = {json.dumps(value)}" for key, value in ZONE.items())
    station = f'sources = [{{ kind = "external" }}]\nzones = [{{ {zone} }}]\n'
    config.write_text(kafka_toml(kafka) + "".join(f"[stations.{name}]\n{station}" for name in crowd.names))
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(worker(kind, role, config)) for role in roles]
        link = stack.enter_context(contextlib.closing(KafkaLink(kafka, ["alerts"])))
        for _ in range(30):  # until every worker has joined its group
            crowd.play(link.send, 1, lambda index, _: index < 8)
            if all(each["samples"] for each in figures(workers)) or (kind == "relay" and link.receive(0.1)):
                break
        sender = threading.Thread(target=crowd.play, args=(link.send, seconds + 4))
        sender.start()
        for _ in range(30):
            link.receive(0)
            time.sleep(0.1)
        figures(workers)
        cpu, began, arrivals = [sum(each.cpu_times()[:2]) for each in workers], time.time(), []
        while time.time() < began + seconds:
            alerts, now = link.receive(0.1), time.time()
            arrivals += [1000 * (now - alert.t) for alert in alerts if alert.t > began]
        answered = list(zip(roles, figures(workers), strict=True))
        shares = [
            (sum(each.cpu_times()[:2]) - before) / seconds for each, before in zip(workers, cpu, strict=True)
        ]
        memory = sum(each.memory_info().rss for each in workers) / 1e6
        sender.join()
    needs = {"safety": (2 * POSITION_HZ * 0.99, KEPT_UP_MS), "analysis": (FRAME_HZ * 0.9, 1000)}
    kept_up = all(
        sum(each["samples"] for name, each in answered if name == role) >= needs[role][0] * count * seconds
        and own["p99_ms"] <= needs[role][1]
        for role, own in answered
    )
    print(kind, count, answered, [round(share, 2) for share in shares], file=sys.stderr)
    written = sum(file.stat().st_size for file in broker.folder.glob(f"logs/{kafka.prefix}.*/*.log"))
    rate = written / count / (seconds + 4)
    return Trial(count, kept_up, answered[0][1]["p99_ms"], arrivals, shares, memory, rate)


def climb(broker: Broker, kind: str, crowds: tuple[int, ...]) -> list[Trial]:
    """The trials up to the first crowd that the workers do not keep up with."""
    best: list[Trial] = []
    for count in crowds:
        tries = [trial(broker, kind, count, BOTH_ROLES)]
        # Only the first crowd that is not held gets more tries.
        while not tries[-1].held and len(tries) < TRIES and all(each.held for each in best):
            tries.append(trial(broker, kind, count, BOTH_ROLES))
        if not (kept_up := [each for each in tries if each.kept_up]):
            break
        best.append(min(kept_up, key=lambda each: each.p99_ms))
    return best


def measure() -> list[Row]:
    if not QUIX.exists():
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "-q", "--target", QUIX, "quixstreams"], check=True
        )
    os.sched_setaffinity(0, {OTHERS_CORE})
    with tempfile.TemporaryDirectory() as folder:
        broker = Broker(folder, jvm=JVM)
        broker.start()
        try:
            for _ in range(2):  # until the JVM has compiled the broker
                trial(broker, "handwatch", 35, BOTH_ROLES, WARM_UP_SECONDS)
            return [*_latency(broker), *_capacity(broker), _two_workers(broker)]
        finally:
            broker.kill()


def _latency(broker: Broker) -> Iterator[Row]:
    arrivals: dict[str, list[float]] = {"handwatch": [], "relay": []}
    for kind in [*arrivals] * 2:
        roles = ("safety",) if kind == "relay" else BOTH_ROLES
        arrivals[kind] += trial(broker, kind, 1, roles, LATENCY_SECONDS).arrivals_ms
    ours, bare = (np.percentile(each, [50, 99]) for each in arrivals.values())
    shown = "p50 {:.1f} ms, p99 {:.1f} ms".format
    what = "Sample to alert through Kafka, one station"
    yield Row(what, shown(*ours), f"a bare relay: {shown(*bare)}", "p99 within twice", ours[1] <= 2 * bare[1])


def _capacity(broker: Broker) -> Iterator[Row]:
    climbs = [climb(broker, kind, SMALL_CROWDS) for kind in ("faust_app", "quix_app")]
    climbs.append(climb(broker, "handwatch", CROWDS))
    for what, limit_ms in (("held", FRAME_MS), (f"kept up with (p99 under {KEPT_UP_MS} ms)", KEPT_UP_MS)):
        faust, quix, ours = (
            max((each.stations for each in trials if each.p99_ms <= limit_ms), default=0) for trials in climbs
        )
        beside = f"one message at a time, in Faust: {faust}; in Quix Streams: {quix}"
        goal = "50, and twice the better", ours >= max(50, 2 * faust, 2 * quix)
        yield Row(
            f"Stations {what} on one core", str(ours), beside, *(goal if what == "held" else ("", None))
        )
    for most in [each for each in climbs[-1] if each.held][-1:]:
        bare = np.percentile(trial(broker, "relay", most.stations, ("safety",)).arrivals_ms, 99)
        ours_ms = f"p99 {np.percentile(most.arrivals_ms, 99):.0f} ms"
        what = f"Sample to alert through Kafka, {most.stations} stations"
        yield Row(what, ours_ms, f"a bare relay: p99 {bare:.0f} ms", "", None)
        cores = math.ceil(1000 / most.stations)
        needs = f"{cores} cores, {cores * most.memory_mb / 1000:.0f} GB of memory"
        disk = f"{most.bytes_a_station_s * 1000 * 86_400 / 1e12:.1f} TB a day on the broker"
        yield Row("Holding 1,000 stations, by arithmetic", f"{needs}; {disk}", "", "", None)


def _two_workers(broker: Broker) -> Row:
    """The load is light, since workers that fill their shared core would tell nothing."""
    one, two = (trial(broker, "handwatch", count, ("safety",) * count) for count in (1, 2))
    return Row(
        "CPU of two safety workers with a station each",
        " and ".join(f"{share:.0%}" for share in two.cpu_shares) + " of a core",
        f"one worker with one station: {one.cpu_shares[0]:.0%}",
        "at most a tenth more each",
        two.kept_up and sum(two.cpu_shares) <= 2.2 * one.cpu_shares[0],
    )
