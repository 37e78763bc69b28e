"""Operations joined from real clips, since nobody has published recordings of them, and their measures."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from handwatch.arrays import Floats
from handwatch.evaluation.action_data import Span, Take
from handwatch.evaluation.action_measures import action_confusion
from handwatch.evaluation.action_replay import Replay, replay

GLIDE_S, PAUSE_S = 0.4, 0.2

SCRIPTS = {
    "inserting": ("grasping moving rotating releasing", "grasping moving scaling releasing"),
    "fastening": ("grasping moving moving releasing",),
    "screwing": ("grasping moving rotating rotating rotating releasing",),
}
FAULTY_INSERTING = {
    "skipped": ("grasping moving releasing", "grasping rotating releasing"),
    "extra": ("grasping moving pointing rotating releasing", "grasping pointing moving scaling releasing"),
    "misordered": ("grasping rotating moving releasing", "grasping scaling moving releasing"),
}


@dataclass(frozen=True)
class OperationScores:
    named: float  # the share that ended once, under the right name
    done: float  # the share that also had no fault
    sequence_accuracy: float  # the share of their actions that were recognised
    seen_before: float  # the degree of early recognition, over those that were named


def join(clips: Sequence[Take]) -> Take:
    """One stream in which the hand glides from each clip's last pose to the next one's first."""
    frame_s = float(clips[0].t[1] - clips[0].t[0])
    share = np.clip(np.arange(-PAUSE_S, GLIDE_S + PAUSE_S, frame_s) / GLIDE_S, 0, 1)[:, None, None]
    parts: list[Floats] = []
    spans = []
    for clip in clips:
        if parts:
            parts.append(parts[-1][-1] + (clip.joints[0] - parts[-1][-1]) * share**2 * (3 - 2 * share))
        start = sum(map(len, parts)) * frame_s
        spans.append(Span(clip.spans[0].action, start, start + len(clip.t) * frame_s))
        parts.append(clip.joints)
    joints = np.concatenate(parts)
    return Take(np.arange(len(joints)) * frame_s, joints, spans, group=clips[0].group)


def joined_streams(clips: Sequence[Take], scripts: Sequence[str], count: int) -> list[Take]:
    """Each from the clips of one person, drawn with a fixed seed."""
    rng = np.random.default_rng(0)
    own: dict[int, dict[str, list[Take]]] = {}
    for clip in clips:
        own.setdefault(clip.group, {}).setdefault(clip.spans[0].action, []).append(clip)
    streams = []
    for index in range(count):
        script = scripts[index % len(scripts)].split()
        people = [person for person in own.values() if person.keys() >= set(script)]
        person = people[rng.integers(len(people))]
        streams.append(join([person[action][rng.integers(len(person[action]))] for action in script]))
    return streams


def score_operation(name: str, replays: Sequence[Replay]) -> OperationScores:
    seen_before, done = [], 0
    for each in replays:
        ends = [message for message in each.operations if message.next_action is None]
        if [end.operation for end in ends] == [name]:
            done += ends[0].state == "done"
            # The prediction counts from when it is right and stays right.
            wrong = [index for index, message in enumerate(each.operations) if message.operation != name]
            right = each.operations[max(wrong, default=-1) + 1]
            seen_before.append(min(right.t / each.take.spans[-1].end, 1))
    count = len(replays)
    early = float(np.mean(seen_before)) if seen_before else 1.0
    return OperationScores(len(seen_before) / count, done / count, action_confusion(replays).accuracy, early)


def fault_figures(clips: Sequence[Take], count: int, model_file: Path | None) -> dict[str, float]:
    """The shares of faulty insertings that were reported as their kind of fault, and that passed as good."""
    shares, passed = {}, 0
    for kind, scripts in FAULTY_INSERTING.items():
        replays = [replay(take, model_file, ("inserting",)) for take in joined_streams(clips, scripts, count)]
        reported = sum(any(m.deviation == kind for m in each.operations) for each in replays)
        shares[f"{kind} step reported"] = reported / count
        passed += sum(any(m.state == "done" for m in each.operations) for each in replays)
    return shares | {"faulty attempts passed as done": passed / count / len(FAULTY_INSERTING)}
