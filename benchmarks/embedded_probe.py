"""One embedded site under load, on one core, in a process of its own. Prints its figures as JSON."""

import argparse
import asyncio
import json
import os
import tempfile
import time
from array import array
from pathlib import Path

import numpy as np
import psutil

from benchmarks.stations import Crowd, crowd_site
from handwatch.cli.main import tune_process
from handwatch.messages import Position
from handwatch.streams.embedded import EmbeddedSite

WARM_UP_S = 2.0
VISIT_S = 20.0


async def probe(args: argparse.Namespace, folder: str) -> dict[str, object]:
    site = crowd_site(args.stations, store={"path": str(Path(folder) / "history.sqlite")}, live={"port": 0})
    crowd, embedded, process = Crowd(list(site.stations)), EmbeddedSite(site), psutil.Process()
    safety, counted = embedded.vitals[0], embedded.vitals[0].count_batch
    # Each sample's decision is timed, whether or not it changed the alert. Counts per 10 µs keep memory flat.
    histogram = array("q", bytes(8 * 100_000))

    def count_batch(batch: list, now: float) -> None:
        counted(batch, now)
        if now > measured_from:
            for message in batch:
                if type(message) is Position:
                    histogram[min(int((now - message.t) * 1e5), 99_999)] += 1

    def present(index: int, elapsed: float) -> bool:
        return not args.come_and_go or (int(elapsed / VISIT_S + index / 7) + index) % 3 > 0

    safety.count_batch = count_batch
    measured_from = time.time() + WARM_UP_S
    async with embedded.running():
        print(embedded.port, flush=True)
        playing = asyncio.create_task(
            asyncio.to_thread(crowd.play, embedded.emit, WARM_UP_S + args.seconds, present)
        )
        await asyncio.sleep(WARM_UP_S)
        cpu, dropped = time.process_time(), sum(vitals.totals["dropped"] for vitals in embedded.vitals)
        memory = []
        for _ in range(10):
            await asyncio.sleep(args.seconds / 10)
            memory.append(process.memory_info().rss / 1e6)
        cpu = time.process_time() - cpu
        await playing
        share = np.cumsum(histogram) / sum(histogram)
        return {
            "p50_ms": np.searchsorted(share, 0.5) / 100,
            "p99_ms": np.searchsorted(share, 0.99) / 100,
            "dropped": sum(vitals.totals["dropped"] for vitals in embedded.vitals) - dropped,
            "analysis_lag_s": embedded.vitals[1].last_report.lag_s,
            "cpu_share": cpu / args.seconds,
            "memory_mb": memory,
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("stations", type=int)
    parser.add_argument("seconds", type=float)
    parser.add_argument("--come-and-go", action="store_true")
    tune_process()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(asyncio.run(probe(parser.parse_args(), scratch))))
