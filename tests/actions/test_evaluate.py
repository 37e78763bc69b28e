import json

import numpy as np
import pytest

from handwatch.evaluation.action_data import UNSURE, Span, Take, shrec17
from handwatch.evaluation.action_measures import (
    detection,
    first_guess_delays,
    frame_confusion,
    segmentation_accuracy,
)
from handwatch.evaluation.action_replay import Replay, replay
from handwatch.messages import Action, Guess
from tests.support.actions import INSERT, acted, write_take
from tests.support.commands import read_jsonl, run_handwatch


def test_the_measures_on_a_case_worked_by_hand():
    spans = [Span("moving", 1, 2), Span("grasping", 3, 4), Span("moving", 5, 6), Span(UNSURE, 8, 9)]
    found = [("moving", 1.2, 2), ("scaling", 3, 4), ("moving", 5, 5.4), ("pointing", 8, 9)]
    guesses = [
        Guess("", t, "right", "action", label, 1)
        for t, label in [(1.25, "moving"), (2, "idle"), (7, "moving")]
    ]
    take = Take(np.arange(100) / 10, np.zeros((100, 21, 3)), spans)
    replays = [Replay(take, [Action("", b, "right", name, a, b, 1) for name, a, b in found], guesses, [])]
    counts = detection(replays)
    assert (counts.true.total(), counts.detected.total(), counts.false, counts.misclassified) == (3, 1, 1, 1)
    assert counts.jaccard == pytest.approx(((0.8 + 0.4) / 4 + 0) / 2)
    assert segmentation_accuracy(frame_confusion(replays)) == pytest.approx(1.2 / 3)
    assert first_guess_delays(replays) == pytest.approx([0.3, np.inf, np.inf])


def test_own_recordings_are_scored(tmp_path):
    write_take(tmp_path / "take.csv", acted(INSERT * 3), labelled=True)
    said = run_handwatch("evaluate", "actions", "take.csv", "--out", "out", cwd=tmp_path).stdout
    figures = json.loads((tmp_path / "out/scores.json").read_text())["Labelled recordings"]
    assert figures["actions"] == 12
    assert figures["detection rate"] > 0.9
    assert f"{figures['segmentation accuracy']:.1%}" in said


def test_a_missing_or_unknown_label_is_refused(tmp_path):
    write_take(tmp_path / "bare.csv", acted(INSERT))
    odd = write_take(tmp_path / "odd.csv", acted(INSERT), labelled=True)
    odd.write_text(odd.read_text().replace("rotating", "welding"))
    for name, cause in (("bare.csv", "`label` column"), ("odd.csv", "welding")):
        refusal = run_handwatch("evaluate", "actions", name, cwd=tmp_path, status=2).stderr
        assert name in refusal and cause in refusal


def test_the_public_test_splits(data, tmp_path):
    """The floors lie just under the figures of docs/actions.md, to catch a regression."""
    run_handwatch("evaluate", "actions", data, "--out", tmp_path, timeout=300)
    clips, operations, streams = json.loads((tmp_path / "scores.json").read_text()).values()
    assert clips["accuracy"] > 0.91
    assert clips["first right live guess, median ms"] <= 350
    assert clips["accuracy, from a tracker whose z is up"] > 0.82
    assert operations["sequence accuracy"] > 0.93
    assert operations["no task: named right"] > 0.92
    assert operations["task known: done without a fault"] > 0.82
    assert operations["task known: faulty attempts passed as done"] < 0.07
    assert streams["actions"] == 110
    assert streams["detection rate"] > 0.88
    assert streams["false-positive rate"] < 0.17


def test_analyze_gives_real_clips_the_actions_that_were_scored(data, tmp_path):
    clips = shrec17(data, test=True)[::40]
    files = [write_take(tmp_path / f"{index}.csv", clip) for index, clip in enumerate(clips)]
    run_handwatch("analyze", *files, "--out", tmp_path / "out")
    for index, clip in enumerate(clips):
        written = tmp_path / f"out/{index}/actions.jsonl"
        found = [action["action"] for action in read_jsonl(written)] if written.exists() else []
        assert found == [action.action for action in replay(clip).actions]
