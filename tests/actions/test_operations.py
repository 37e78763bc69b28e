"""The rule of operations, on scripted actions."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from handwatch.messages import ACTIONS, Action
from handwatch.rules.operation_progress import Reading
from handwatch.rules.operations import OperationTracker
from handwatch.settings.actions import ActionSettings, OperationSettings, known_operations


def follow(script, task=(), own=None, seconds=1.0, turn_deg=90):
    """A script has each action's first letter, x for releasing and . for a minute's pause.

    After a slash comes a second reading, in which - is no action.
    """
    names = {"x": "releasing", **{name[0]: name for name in ACTIONS if name != "releasing"}}
    tracker = OperationTracker(("bench", "right"), ActionSettings(task=task), known_operations(own or {}))
    messages, t = [], 0.0
    for letter, second in re.findall(r"([a-z.])(?:/([a-z-]))?", script):
        if letter == ".":
            t += 60
            messages += tracker.wait(t)
            continue
        messages += tracker.begin(
            Reading(names[letter], {names.get(second): 1.0} if second else {}), t, t + seconds / 4
        )
        start, t = t, t + seconds
        messages += tracker.end(Action("bench", t, "right", names[letter], start, t, 0.9, turn_deg), t)
    return messages + tracker.close()


def ends(messages):
    return [(m.operation, m.state, m.detail) for m in messages if m.next_action is None]


@pytest.mark.parametrize(
    ("script", "name"),
    [
        ("gmrx", "inserting"),
        ("gmsx", "inserting"),
        ("gmmx", "fastening"),
        ("gmrrrx", "screwing"),
        ("gmmrx", "inserting"),
    ],
)
def test_each_built_in_operation_is_named_before_it_ends_without_a_task(script, name):
    *_, prediction, end = follow(script)
    assert (prediction.operation, prediction.state, prediction.next_action) == (
        name,
        "predicted",
        "releasing",
    )
    assert (end.operation, end.state, end.score) == (name, "done", 100)


def test_the_turn_and_the_task_tell_screwing_from_inserting():
    assert ends(follow("gmrx", turn_deg=400))[0][0] == "screwing"
    assert ends(follow("gmrx", "screwing")) == [("screwing", "done", "")]
    assert ends(follow("gmrx", "inserting", turn_deg=400)) == [("inserting", "done", "")]
    assert [end[0] for end in ends(follow("gmrrrx gmrx", ("inserting", "screwing")))] == [
        "screwing",
        "inserting",
    ]


def test_a_task_is_predicted_from_its_first_step_and_in_its_order():
    messages = follow("gmrx gmmx g", ("inserting", "fastening"))
    assert [m.next_action for m in messages[:4]] == ["moving", "rotating", "releasing", None]
    firsts = {m.start: m for m in reversed(messages)}
    assert [firsts[start].operation for start in sorted(firsts)] == ["inserting", "fastening", "inserting"]
    assert messages[0].t == 0.25


@pytest.mark.parametrize(
    ("script", "kind", "at", "detail", "standard", "achievement"),
    [
        ("grx", "skipped", 1.25, "skipped moving", 75, 75),
        ("gmprx", "extra", 2.25, "extra pointing", 80, 100),
        ("grmx", "misordered", 2.25, "misordered moving", 75, 100),
        ("mrx", "skipped", 1.25, "skipped grasping", 75, 75),
        ("gmx", "skipped", 3.0, "skipped rotating or scaling", 75, 75),
    ],
)
def test_a_fault_is_reported_at_once_and_scored(script, kind, at, detail, standard, achievement):
    messages = follow(script, "inserting")
    assert next(m.t for m in messages if m.deviation == kind) == at
    assert ends(messages) == [("inserting", "deviated", detail)]
    assert (messages[-1].standard, messages[-1].achievement) == (standard, achievement)
    assert messages[-1].score == (standard + achievement) / 2


@pytest.mark.parametrize("script", ["g p/m r x", "s/g m r x", "g m g/s x", "g m p/- r x", "g m p/m r x"])
@pytest.mark.parametrize("task", [(), "inserting"])
def test_a_fault_that_a_second_reading_explains_is_not_charged(script, task):
    assert ends(follow(script, task, turn_deg=60)) == [("inserting", "done", "")]
    assert ("inserting", "done", "") not in ends(follow(re.sub("/.", "", script), task, turn_deg=60))


def test_a_second_reading_excuses_no_other_fault_and_announces_nothing():
    assert ends(follow("g m p/x r x", "fastening"))[0][1] == "deviated"
    assert ends(follow("g m p/g r x", "inserting")) == [("inserting", "deviated", "extra pointing")]
    assert follow("p/g .", "inserting") == follow("g m x/s . g m x/m") == []


def test_a_turn_counts_if_its_second_reading_is_taken():
    assert ends(follow("g m r p/r x", turn_deg=120)) == [("screwing", "done", "")]


def test_without_a_task_a_nearly_whole_operation_is_named_with_its_fault():
    assert ends(follow("grx")) == [("inserting", "deviated", "skipped moving")]


def test_slow_work_lowers_the_standard_only():
    end = follow("gmrx", "inserting", seconds=5)[-1]
    assert (end.state, end.standard, end.achievement, end.score) == ("done", 50, 100, 75)


def test_an_attempt_ends_with_a_long_pause_or_a_new_grasp():
    lacking = ("inserting", "deviated", "skipped releasing")
    assert ends(follow("gmr gmrx", "inserting")) == [lacking, ("inserting", "done", "")]
    paused = follow("gmr.", "inserting")
    assert (ends(paused), paused[-1].t) == ([lacking], 13)


def test_other_work_sends_nothing():
    assert follow("gmx gmx m gm gx p gmx") == []
    assert follow("m . p . x . r", "inserting") == []
    assert ends(follow("m gmrx m gmrx", "inserting")) == [("inserting", "done", "")] * 2


def test_without_a_task_the_last_operation_is_expected_once_more():
    messages = follow("gmmx gmx gmx gmx")
    assert ends(messages) == [("fastening", "done", ""), ("fastening", "deviated", "skipped moving")]


def test_a_plants_own_operations_even_if_one_begins_another():
    own = {
        "press": OperationSettings(("pointing", "scaling")),
        "press twice": OperationSettings(("pointing", "scaling", "pointing")),
        "placing": OperationSettings(("grasping", "moving", "releasing")),
    }
    found = ends(follow("psp ps gmx gmmx", own=own))
    assert found == [(name, "done", "") for name in ("press twice", "press", "placing", "fastening")]


@given(st.text("gmrsxp./-", max_size=60), st.sampled_from([(), ("inserting",), ("fastening", "screwing")]))
def test_every_attempt_ends_once_with_scores_in_range(script, task):
    messages = follow(script, task)
    assert [m.t for m in messages] == sorted(m.t for m in messages)
    for start in {m.start for m in messages}:
        *before, end = (m for m in messages if m.start == start)
        assert end.next_action is None
        assert all(m.next_action and m.state != "done" for m in before)
        assert (end.state == "done") == (end.deviation is None)
        assert end.state == "deviated" or end.achievement == 100
    assert all(0 <= value <= 100 for m in messages for value in (m.score, m.standard, m.achievement))
