"""What a released Handwatch stored still opens, whole. Never change the files in the numbered folders.

The recordings are of the simulated cell, the history is made up, and the models have random weights.
"""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from handwatch.history.report import build_report
from handwatch.history.store import open_store
from handwatch.models.network import Network
from handwatch.recordings.reading import read_recording
from handwatch.settings.history import StoreSettings
from tests.support.commands import read_jsonl, run_handwatch
from tests.support.history import work

FIRST, SECOND = (Path(__file__).parent / name for name in "12")


def test_a_history_of_format_1_is_reported_and_continued(tmp_path):
    path = Path(shutil.copy(FIRST / "history.sqlite", tmp_path))
    report = build_report(path)
    assert report["cycles"]["seconds"][:3] == pytest.approx([5.2] * 3)
    assert list(report["alerts"]["level"]) == ["slow", "stop"]
    assert [*report["attempts"]["score"], *report["attempts"]["detail"]] == [80, "skipped rotating"]
    with closing(open_store(StoreSettings(path=path))) as store:
        store.write(work(1798934500, [["near"]]))
    assert len(build_report(path)["motions"]["seconds"]) == 40 + 5


def test_recordings_of_format_1_are_read_whole():
    positions, keypoints = (read_recording(FIRST / f"{kind}.csv.gz") for kind in ("positions", "keypoints"))
    assert (positions.xyz.shape, set(positions.hand)) == ((180, 3), {"left", "right"})
    assert keypoints.joints.shape == (74, 21, 3)


@pytest.mark.parametrize("folder", [FIRST, SECOND])
def test_models_of_each_format_run(tmp_path, folder):
    tables = {"motions": "motions", "actions": "actions", "gestures": "gestures", "forecasts": "forecast"}
    files = list(folder.glob("*.onnx"))
    assert {Network(file, file.stem).card.format for file in files} == {int(folder.name)}
    (tmp_path / "site.toml").write_text(
        "".join(f"[stations.bench.{tables[file.stem]}]\nmodel_file = '{file}'\n" for file in files)
    )
    files = FIRST / "positions.csv.gz", FIRST / "keypoints.csv.gz"
    done = run_handwatch("analyze", *files, "--together", "--config", "site.toml", "--out", ".", cwd=tmp_path)
    assert not done.stderr
    assert len(read_jsonl(tmp_path / "positions/forecasts.jsonl")) == 180
