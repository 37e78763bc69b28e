"""The figures that `handwatch evaluate actions` reports, by table."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean, median

from handwatch.evaluation import action_measures as measures
from handwatch.evaluation.action_data import NO_ACTION, Take, seen_by_camera
from handwatch.evaluation.action_replay import Replay, replay
from handwatch.evaluation.operations import SCRIPTS, fault_figures, joined_streams, score_operation
from handwatch.models.hand_features import palm_centre

# Whole numbers are counts, or milliseconds where the name ends in "ms"; the rest are fractions.
Figures = dict[str, float | None]

JOINED_STREAMS = 200  # of each operation, and of each kind of fault


def mapped(clips: Sequence[Take]) -> list[Take]:
    return [clip for clip in clips if clip.spans[0].action != NO_ACTION]


def clip_figures(replays: Sequence[Replay], model_file: Path | None) -> Figures:
    confusion = measures.action_confusion(replays)
    alone = mean([a.action for a in each.actions] == [each.take.spans[0].action] for each in replays)
    views = {
        name: measures.action_confusion([replay(view(each.take), model_file) for each in replays]).accuracy
        for name, view in VIEWS.items()
    }
    return {
        "clips": len(replays),
        "accuracy": confusion.accuracy,
        **{f"accuracy, {action}": share for action, share in confusion.recall.items()},
        "the right action and no other": float(alone),
        "segmentation accuracy": measures.segmentation_accuracy(measures.frame_confusion(replays)),
        **{f"accuracy, {name}": share for name, share in views.items()},
        "first right live guess, median ms": _median_ms(measures.first_guess_delays(replays)),
    }


def stream_figures(replays: Sequence[Replay]) -> Figures:
    found = measures.detection(replays)
    frames = measures.frame_confusion(replays)
    return {
        "actions": found.true.total(),
        "detection rate": found.rate(found.detected.total()),
        **{
            f"detected, {action}": found.detected[action] / count
            for action, count in sorted(found.true.items())
        },
        "false-positive rate": found.rate(found.false),
        "misclassification rate": found.rate(found.misclassified),
        "Jaccard index": found.jaccard,
        "segmentation accuracy": measures.segmentation_accuracy(frames),
        "accuracy of Null frames": frames.recall.get("null"),
        "first right live guess, median ms": _median_ms(measures.first_guess_delays(replays)),
        "live guesses borne out": measures.guesses_borne_out(replays),
    }


def operation_figures(clips: Sequence[Take], model_file: Path | None) -> Figures:
    streams = {name: joined_streams(clips, scripts, JOINED_STREAMS) for name, scripts in SCRIPTS.items()}
    figures: Figures = {"joined streams": JOINED_STREAMS * len(streams)}
    for known, case in ((True, "task known"), (False, "no task")):
        scores = {
            name: score_operation(
                name, [replay(take, model_file, (name,) if known else ()) for take in takes]
            )
            for name, takes in streams.items()
        }
        if known:
            figures["sequence accuracy"] = mean(each.sequence_accuracy for each in scores.values())
        figures[f"{case}: named right"] = mean(each.named for each in scores.values())
        figures[f"{case}: done without a fault"] = mean(each.done for each in scores.values())
        figures |= {f"{case}: done without a fault, {name}": each.done for name, each in scores.items()}
        figures[f"{case}: share seen before the right prediction"] = mean(
            s.seen_before for s in scores.values()
        )
    faults = fault_figures(clips, JOINED_STREAMS, model_file)
    return figures | {f"task known: {name}": share for name, share in faults.items()}


def _filmed(clip: Take) -> Take:
    return replace(clip, joints=seen_by_camera(clip.joints - palm_centre(clip.joints).mean(0)), in_mm=False)


VIEWS: dict[str, Callable[[Take], Take]] = {
    "projected to a camera without depth": _filmed,
    "mirrored to a left hand": lambda clip: replace(clip, joints=clip.joints * (-1, 1, 1)),
    "from a tracker whose z is up": lambda clip: replace(
        clip, joints=clip.joints[..., [0, 2, 1]] * (1, -1, 1)
    ),
}


def _median_ms(delays: Sequence[float]) -> int | None:
    middle = median(delays)
    return round(1000 * middle) if math.isfinite(middle) else None
