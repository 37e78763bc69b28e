from dataclasses import replace

import pytest

from handwatch.evaluation.action_replay import keypoints, replay
from handwatch.models.actions import BRIDGE_S, RATE, ActionClassifier
from handwatch.models.network import Card, Network, bundled_path
from handwatch.recordings.reading import read_recording
from handwatch.rules.hand_tracking import HandTracker
from handwatch.rules.resampling import Resampler
from tests.support.actions import INSERT, acted, write_take
from tests.support.commands import run_handwatch

pytest.importorskip("torch", reason="needs torch")


def test_fitting_teaches_a_plants_own_meaning(tmp_path):
    """At this plant moving and rotating have changed places, which the bundled model cannot know."""
    swapped = {"moving": "rotating", "rotating": "moving"}
    (tmp_path / "takes").mkdir()
    for seed in range(4):
        take = acted(INSERT * 5, seed, camera=seed % 2 == 1)
        spans = [s._replace(action=swapped.get(s.action, s.action)) for s in take.spans]
        write_take(tmp_path / f"takes/{seed}.csv", replace(take, spans=spans), labelled=True)
    run_handwatch("train", "actions", "takes", "--out", "own.onnx", "--effort", 0.1, cwd=tmp_path)
    after, before = Network(tmp_path / "own.onnx", "actions").card.scores.values()
    assert after > before + 0.1
    found = [action.action for action in replay(take, tmp_path / "own.onnx").actions]
    assert found.index("rotating") < found.index("moving")


def test_a_model_of_format_1_is_fitted_further_without_losing_what_it_knew(tmp_path):
    from handwatch.training.action_network import ActionNetwork
    from handwatch.training.actions import ActionRecipe
    from handwatch.training.export import load_weights

    old, new, take = tmp_path / "old.onnx", tmp_path / "new.onnx", acted(INSERT)
    network = ActionNetwork()
    load_weights(network, bundled_path("actions"))
    network.widen(289)  # cuts it back to the features of format 1
    network.save(Card("actions", [], format=1), old)
    rows = read_recording(write_take(tmp_path / "take.csv", take, labelled=True))
    ActionRecipe().fine_tune(old, [rows], new, seed=0, effort=0.001)  # one small step
    assert Network(new, "actions").card.format == 2
    steps = Resampler(RATE, BRIDGE_S).feed(HandTracker().follow(keypoints(take, "a")))
    before, after = (ActionClassifier(Network(path, "actions"))(steps) for path in (old, new))
    assert len(set(before.argmax(2).flat)) > 3
    assert (after.argmax(2) == before.argmax(2)).mean() > 0.85


def test_training_from_nothing_writes_a_model_that_runs(data, tmp_path):
    run_handwatch("train", "actions", "--data", data, "--out", tmp_path / "new.onnx", "--effort", 0.002)
    assert "SHREC'21" in Network(tmp_path / "new.onnx", "actions").card.data[1]
    assert replay(acted(INSERT), tmp_path / "new.onnx").guesses


def test_the_comparison_on_14_classes_learns(data):
    from handwatch.training.action_comparison import accuracy_on_14_classes

    assert accuracy_on_14_classes(data, batches=60) > 2 / 14
