"""The boundary search, short pieces and the turn, on made-up beliefs and palms."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from handwatch.models.actions import LABELS, LAG, RATE
from handwatch.rules.action_pieces import ActionPieces, Settled
from handwatch.rules.resampling import Run, Steps
from handwatch.rules.turning import turn_deg

PALM = np.array([[0, 0, 0], [-26, 90, 0], [33, 76, -4]])
BELIEF = dict(zip(LABELS, np.eye(len(LABELS)), strict=True))
BELIEF["perhaps moving"] = 0.42 * BELIEF["moving"] + 0.58 * BELIEF["idle"]


def settle(*stretches):
    """The actions, with their first and last step, for a model that holds each (belief, steps)."""
    labels = [label for label, steps in stretches for _ in range(steps)]
    count = len(labels)
    beliefs = np.array([BELIEF[label] for label in [labels[0]] * LAG + labels])
    outlooks = np.stack([beliefs[step : step + LAG + 1] for step in range(count)])
    run = Run(("bench", "right"), None, True, 0.0, (count - 1) / RATE, count, count - 1)
    joints = np.ones((count, 21, 3), np.float32)
    steps = Steps([run] * count, list(range(count)), joints, 0 * joints, np.ones(count, bool), [(count, run)])
    actions = [
        event.action for event in ActionPieces(RATE).feed(steps, outlooks) if isinstance(event, Settled)
    ]
    return [(a.action, round(a.start * RATE + 0.4), round(a.end * RATE - 0.4)) for a in actions]


def test_a_short_piece_on_its_own_is_removed():
    assert settle(("idle", 20), ("pointing", 1), ("idle", 20), ("moving", 5), ("idle", 20)) == [
        ("moving", 41, 45)
    ]


def test_a_short_piece_is_merged_into_the_action_before_it():
    assert settle(("moving", 20), ("pointing", 2), ("idle", 20)) == [("moving", 0, 21)]
    assert settle(("moving", 20), ("pointing", 2), ("moving", 20)) == [("moving", 0, 41)]


def test_only_a_real_pause_parts_two_of_the_same_action():
    assert settle(("moving", 20), ("idle", 1), ("moving", 20)) == [("moving", 0, 40)]
    assert settle(("moving", 20), ("idle", 4), ("moving", 20)) == [("moving", 0, 19), ("moving", 24, 43)]


def test_doubtful_steps_belong_to_an_action_beside_them_but_make_none():
    flank = ("perhaps moving", 3)
    assert settle(("idle", 20), flank, ("moving", 4), flank, ("idle", 20)) == [("moving", 20, 29)]
    assert settle(("idle", 20), ("perhaps moving", 10), ("idle", 20)) == []


def test_an_endless_action_is_cut_without_a_gap():
    assert settle(("rotating", 2000)) == [("rotating", 0, 1499), ("rotating", 1500, 1999)]


@pytest.mark.parametrize("axis", ["x", "y", "z"])
@pytest.mark.parametrize(
    ("angles", "turn"), [([0, 70], 70), ([0, 120, 0], 120), ([0, 100, 0, 100, 0, 100], 300), ([0, 9] * 20, 9)]
)
def test_the_turn_counts_one_way(axis, angles, turn):
    path = np.interp(np.arange(0, len(angles) - 0.99, 0.125), range(len(angles)), angles)
    palms = PALM @ Rotation.from_euler(axis, path[:, None], degrees=True).as_matrix()
    assert turn_deg(palms) == pytest.approx(turn, abs=1)
