"""`handwatch doctor`: check every part of a site."""

import argparse
from collections import Counter
from pathlib import Path

from handwatch.errors import UserError
from handwatch.settings import load_site

MAX_LINES_A_PART = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", type=Path, metavar="CONFIG", help="the site's settings")
    parser.add_argument(
        "--seconds",
        type=float,
        default=8,
        metavar="N",
        help="how long to wait for a silent part (default: 8)",
    )
    parser.epilog = "The exit status is 1 if a part is broken."


def run(args: argparse.Namespace) -> int:
    from handwatch.doctor.examination import SHORTEST_S, examine

    if not SHORTEST_S <= args.seconds <= 600:
        raise UserError(f"--seconds must be from {SHORTEST_S:g} to 600, since the parts report once a second")
    site = load_site(args.config)

    broken: Counter[str] = Counter()
    for finding in examine(site, args.seconds):
        broken[finding.part] += not finding.ok
        if broken[finding.part] <= MAX_LINES_A_PART:
            # Messages of other programs are quoted, and must not steer the terminal.
            text = "".join(letter if letter.isprintable() else " " for letter in finding.text)
            print(f"{'ok' if finding.ok else 'BROKEN':8}{finding.part:10}{text}", flush=True)
    for part, count in broken.items():
        if count > MAX_LINES_A_PART:
            print(f"{'BROKEN':8}{part:10}and {count - MAX_LINES_A_PART} more")
    return int(broken.total() > 0)
