"""Finds the subcommand, and turns a user's mistake into one message and exit status 2."""

import argparse
import gc
import importlib
import logging
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from handwatch import __version__
from handwatch.errors import UserError, os_error_text

# A command's module is named after it and has `add_arguments(parser)` and `run(args) -> int | None`.
# Only the chosen one is imported, which keeps `--help` quick.
COMMANDS = {
    "run": "run a whole site in one process, with the live page",
    "analyze": "run recordings or videos through the models and rules at full speed",
    "report": "motion times, cycles, the MTM-1 table, alerts and trainee scores",
    "produce": "send a plant's sensors or recordings to Kafka",
    "worker": "run a plant's safety, analysis or recorder agents",
    "bridge": "pass alerts and commands on to robots",
    "reset": "end a stop that waits for a person",
    "record": "save a live station as recordings",
    "label": "correct the labels of a recording in a browser",
    "train": "train a model, or fit one to your own recordings",
    "evaluate motions": "score the MTM-1 classifier",
    "evaluate forecasts": "score the range forecasts",
    "evaluate gestures": "score the gesture classifiers",
    "evaluate actions": "score assembly actions and operations",
    "calibrate": "align a sensor with the robot's frame",
    "doctor": "check every part of a site",
    "dashboards push": "load the dashboards into an existing Grafana",
    "schema": "print a topic's JSON Schema",
}
GROUPS = {"evaluate": "score a model on labelled recordings", "dashboards": "Grafana dashboards"}
EXTRA_OF_MODULE = {
    "torch": "train",
    "onnx": "train",
    "mediapipe": "camera",
    "cv2": "camera",
    "paho": "robots",
    "pymodbus": "robots",
    "websockets": "robots",
}


def build_parser(words: Sequence[str]) -> argparse.ArgumentParser:
    """A parser that knows all commands, and the options of the one that `words` start with."""
    parser = argparse.ArgumentParser(
        prog="handwatch", description="Watches hands in cells shared with robots."
    )
    parser.add_argument("--version", action="version", version=f"handwatch {__version__}")
    choices = {"": parser.add_subparsers(metavar="COMMAND", required=True)}
    for command, summary in COMMANDS.items():
        group, _, name = command.rpartition(" ")
        if group not in choices:
            parent = choices[""].add_parser(group, help=GROUPS[group], description=GROUPS[group])
            choices[group] = parent.add_subparsers(metavar="WHAT", required=True)
        subparser = choices[group].add_parser(name, help=summary, description=summary)
        if list(words[: 2 if group else 1]) == command.split():
            module = importlib.import_module(f"handwatch.cli.{command.replace(' ', '_')}")
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    return parser


def tune_process() -> None:
    # The arrays are small: a BLAS thread pool would only spin on the cores that other workers need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and batches make many objects and few cycles, so frequent collections only cost time.
    gc.set_threshold(100_000)


def main() -> NoReturn:
    tune_process()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    logging.getLogger("handwatch").setLevel(logging.INFO)
    try:
        args = build_parser(sys.argv[1:]).parse_args()
        sys.exit(args.run(args))
    except UserError as error:
        _refuse(str(error))
    except ModuleNotFoundError as error:
        if (extra := EXTRA_OF_MODULE.get((error.name or "").partition(".")[0])) is None:
            raise
        _refuse(f'this needs {error.name}; in the Handwatch checkout, run: pip install ".[{extra}]"')
    except BrokenPipeError:
        os._exit(141)  # the reader has gone, so a normal exit's flush would fail again
    except OSError as error:
        _refuse(os_error_text(error))
    except KeyboardInterrupt:
        sys.exit(130)


def _refuse(message: str) -> NoReturn:
    print(f"handwatch: {message}", file=sys.stderr)
    sys.exit(2)
