"""A trained model: one ONNX file that carries its own card."""

import functools
import os
from pathlib import Path
from typing import Any

import msgspec
from numpy.typing import NDArray

from handwatch.errors import UserError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

MODEL_FORMAT = 2
CARD_KEY = "handwatch"
BUNDLED = Path(__file__).parent / "weights"


class Card(msgspec.Struct):
    """What a model is, what it learned from, and how well it did."""

    kind: str  # fixes the inputs and outputs; a change to either needs a new kind or a migration
    data: list[str]  # each set, with its credit and terms
    scores: dict[str, float] = {}
    seed: int = 0
    extra: dict[str, Any] = {}  # what the kind needs beside the weights, such as a calibration
    format: int = MODEL_FORMAT


class Network:
    def __init__(self, path: Path, kind: str) -> None:
        options = onnxruntime.SessionOptions()
        # One thread: the networks are small, and a pool's wake-ups would cost more than they save.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        content = path.read_bytes()
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
            self.card = msgspec.json.decode(
                self._session.get_modelmeta().custom_metadata_map[CARD_KEY], type=Card
            )
        except Exception:  # onnxruntime's errors share no narrower base
            raise UserError(f"{path}: not a Handwatch model; make one with `handwatch train`") from None
        if self.card.format > MODEL_FORMAT:
            raise UserError(f"{path}: model format {self.card.format} needs a newer Handwatch; upgrade")
        if self.card.kind != kind:
            raise UserError(f"{path}: this is a {self.card.kind} model; give a {kind} model here")

    def __call__(self, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        outputs: list[NDArray[Any]] = self._session.run(None, inputs)
        return outputs


def bundled_path(kind: str) -> Path:
    return BUNDLED / f"{kind}.onnx"


@functools.cache
def shared_network(kind: str, path: Path | None = None) -> Network:
    """The model at `path`, or the bundled one, loaded once for all stations."""
    return Network(path or bundled_path(kind), kind)
