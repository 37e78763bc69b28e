"""Draws training runs from takes: other paces, hands, views and sensors, and clips joined end to end."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from handwatch.arrays import Bools, Floats, Ints
from handwatch.evaluation.action_data import UNSURE, Take, seen_by_camera
from handwatch.messages import JOINTS
from handwatch.models.actions import RATE, action_features
from handwatch.models.hand_features import PARENTS, palm_centre, palm_size
from handwatch.training.action_network import CLASSES

STEPS = 56
IGNORED = -100
PALM_MM = 80

BONES = (np.eye(JOINTS) - np.eye(JOINTS)[list(PARENTS)] * (np.arange(JOINTS) > 0)[:, None]).astype(np.float32)
CHAINS = np.linalg.inv(BONES)
UNEVEN_PACE = 0.35  # the spread of the log pace within a run


def _leanings() -> Floats:
    """[bone, bone]: how far a bone may take after another: its neighbours, and the palm's two sides."""
    leanings = np.zeros((JOINTS, JOINTS))
    leanings[1:, [5, 17]] = 0.35
    of_fingers = [bone for bone in range(1, JOINTS) if PARENTS[bone]]
    for bone in of_fingers:
        leanings[bone, [other for other in of_fingers if abs(other - bone) in (1, 4)]] = 1
    return leanings


_LEANINGS = _leanings()


@dataclass(frozen=True)
class Batch:
    features: Floats  # [STEPS, runs, F]
    labels: Ints  # [STEPS, runs]
    weights: Floats  # [STEPS, runs]


class Source:
    """Takes of one kind, laid end to end. The last of `labels` stands for no action."""

    def __init__(
        self,
        takes: Sequence[Take],
        clips: bool = False,
        around_spans: float = 0.0,
        span_weight: float = 1.0,
        noise_mm: float = 1.5,
        labels: Sequence[str] = CLASSES,
        disguise: float = 1.0,
    ) -> None:
        self.clips, self.around_spans, self.noise_mm, self.disguise = clips, around_spans, noise_mm, disguise
        self.in_mm = takes[0].in_mm
        self.null = len(labels) - 1
        self.ends = np.cumsum([len(take.t) for take in takes])
        self.starts = self.ends - [len(take.t) for take in takes]
        self.frames_per_step = [1 / (RATE * float(np.median(np.diff(take.t)))) for take in takes]
        self.joints = np.concatenate([_centred(take) for take in takes])
        self.seen = ~np.isnan(self.joints[:, 0, 0])
        self.joints = self.joints[_last_seen(self.seen, self.seen.argmax())]
        self.labels = np.full(len(self.seen), self.null)
        self.weights = np.ones(len(self.seen), np.float32)
        self.spans: list[tuple[int, int, int]] = []
        for index, take in enumerate(takes):
            for span in take.spans:
                first, last = self.starts[index] + np.searchsorted(
                    take.t, [span.start - 1e-6, span.end - 1e-6]
                )
                if span.action == UNSURE:
                    self.labels[first:last] = IGNORED
                elif span.action and last > first:
                    self.labels[first:last] = labels.index(span.action)
                    # A short action counts nearly as much as a long one.
                    self.weights[first:last] = span_weight * min(1.2 / (span.end - span.start), 4) ** 0.6
                    self.spans.append((index, first, last))
        self.labels[~self.seen] = IGNORED

    def draw(self, runs: int, rng: np.random.Generator) -> tuple[Floats, Bools, Bools, Ints, Floats]:
        """Joints, seen, in_mm, labels and weights, each [runs, STEPS, ...]."""
        plans = np.array([self._plan(rng) for _ in range(runs)])
        before, after, share, inside = (
            plans[:, 0].astype(int),
            plans[:, 1].astype(int),
            plans[:, 2],
            plans[:, 3] > 0,
        )
        joints = self.joints[before]
        joints += (self.joints[after] - joints) * share.astype(np.float32)[..., None, None]
        nearest = np.where(share > 0.5, after, before)
        seen = (
            self.seen[nearest]
            & (plans[:, 3] >= 0)
            & (rng.random(share.shape) > 0.02 * rng.integers(2, size=(runs, 1)))
        )
        seen[:, 0] = True
        joints, in_mm = self._disguised(joints, rng)
        labels = np.where(inside, self.labels[nearest], self.null)
        return joints, seen, in_mm, labels, np.where(inside, self.weights[nearest], 0.7)

    def _plan(self, rng: np.random.Generator) -> Floats:
        """For each step: the two frames that it lies between, its share of the second, and its kind.

        The kinds are 1 within a take, 0 on the way between takes, and -1 out of sight.
        """
        if not self.clips and (not self.spans or rng.random() > 0.25):
            return self._window(rng)
        pieces: list[Floats] = []
        count = 0
        while count < STEPS:
            take, first, last = self.spans[rng.integers(len(self.spans))]
            if not self.clips:
                first = int(max(first - rng.integers(12), self.starts[take]))
                last = int(min(last + rng.integers(20), self.ends[take]))
            steps = max(round((last - first) / self._stride(take, rng)), 3)
            trim = rng.random(2) * 0.1
            share = np.linspace(trim[0], 1 - trim[1], steps) ** np.exp(rng.normal(0, 0.2))
            gone = _uneven(share, 4, rng).cumsum()
            share = np.interp(gone, gone[[0, -1]], share[[0, -1]])
            if pieces or rng.random() < 0.15:
                pieces.append(
                    _way(pieces[-1][0, -1] if pieces else first, first + share[0] * (last - first), rng)
                )
                count += pieces[-1].shape[1]
            pieces.append(_within(first + share * (last - 1 - first)))
            count += steps
        return np.concatenate(pieces, 1)[:, :STEPS]

    def _window(self, rng: np.random.Generator) -> Floats:
        if self.spans and rng.random() < self.around_spans:
            take, first, last = self.spans[rng.integers(len(self.spans))]
            anchor, at = rng.uniform(first, last), int(rng.integers(6, STEPS - 14))
        else:
            anchor, at = rng.uniform(0, self.ends[-1]), STEPS // 2
            take = int(np.searchsorted(self.ends, anchor))
        pace = self._stride(take, rng) * np.exp(
            0.25 * np.sin(np.arange(STEPS) * rng.uniform(0, 0.4) + rng.uniform(0, 7))
        )
        places = np.cumsum(pace * _uneven(np.linspace(0, 1, STEPS), 10, rng))
        places += anchor - places[at]
        places += max(self.starts[take] - places[0], 0)
        plan = _within(np.minimum(places, self.ends[take] - 1))
        plan[3, places > self.ends[take] - 1] = -1
        return plan

    def _stride(self, take: int, rng: np.random.Generator) -> float:
        return self.frames_per_step[take] * float(np.exp(rng.normal(0, 0.2)))

    def _disguised(self, joints: Floats, rng: np.random.Generator) -> tuple[Floats, Bools]:
        runs = len(joints)

        def some(share: float | Floats) -> Bools:
            return rng.random(runs) < share * self.disguise

        gains = np.exp(rng.normal(0, 0.06, (runs, JOINTS, 1)))
        gains[:, 0] = np.exp(rng.normal(0, 0.2, (runs, 1)))  # the wrist's "bone" is how far the hand travels
        leaning = rng.normal(0, 0.1, (runs, JOINTS, JOINTS)) * rng.random((runs, 1, 1)) * _LEANINGS
        other_hand = (CHAINS @ (gains * np.eye(JOINTS) + leaning) @ BONES).astype(np.float32)
        in_mm = ~some(0.15) & self.in_mm
        tilt = rng.normal(0, np.where(in_mm | (not self.in_mm), 0.2, 0.35)[:, None], (runs, 3))
        tilt[:, 2] += rng.uniform(-np.pi, np.pi, runs) * some(0.4) * ~in_mm
        view = Rotation.from_rotvec(tilt).as_matrix()
        if self.in_mm:
            view[some(0.05) & in_mm] *= np.array([1, -1, -1])[:, None]  # a head-worn tracker's axes
            anyhow = some(np.where(in_mm, 0.05, 0.1))
            view[anyhow] = Rotation.from_quat(rng.normal(size=(runs, 4))).as_matrix()[anyhow]
            view[some(0.4) & ~in_mm] *= np.array([-1, 1, -1])[:, None]  # a camera that faces the worker
        view[some(np.where(in_mm, 0.12, 0.4))] *= np.array([-1, 1, 1])[:, None]  # a left hand
        view *= np.exp(rng.normal(0, 0.06, (runs, 1, 3)))
        joints = other_hand[:, None] @ joints
        joints = (joints.reshape(runs, -1, 3) @ view.transpose(0, 2, 1).astype(np.float32)).reshape(
            joints.shape
        )
        noise = rng.random(joints.shape, np.float32) - 0.5
        joints += noise * (3.5 * self.noise_mm * rng.random((runs, 1, 1, 1), np.float32) ** 2)
        distance = rng.uniform(500, 1000, (runs, 1, 1)) if self.in_mm else np.full((runs, 1, 1), 3000)
        joints[~in_mm] = seen_by_camera(joints[~in_mm], distance[~in_mm].astype(np.float32))
        return joints, in_mm


def draw_batch(sources: Sequence[tuple[Source, int]], rng: np.random.Generator) -> Batch:
    """So many runs from each source, as the resampler would give them."""
    parts = zip(*(source.draw(runs, rng) for source, runs in sources), strict=True)
    joints, seen, in_mm, labels, weights = (np.concatenate(part) for part in parts)
    runs = len(joints)
    last = _last_seen(seen.ravel(), 0)
    joints = joints.reshape(-1, JOINTS, 3)[last]
    moved = np.diff(joints, axis=0, prepend=joints[:1])
    moved /= np.maximum(np.diff(last, prepend=0), 1).astype(np.float32)[:, None, None]
    moved[::STEPS] = 0
    features = action_features(joints, moved, seen.ravel(), np.repeat(in_mm, STEPS))
    return Batch(features.reshape(runs, STEPS, -1).swapaxes(0, 1), labels.T, weights.T.astype(np.float32))


def _last_seen(seen: Bools, first: int | np.integer) -> Ints:
    return np.maximum.accumulate(np.where(seen, np.arange(len(seen)), first))


def _centred(take: Take) -> Floats:
    joints = take.joints.astype(np.float32)
    if not take.in_mm:
        joints *= PALM_MM / np.nanmedian(palm_size(joints))
        joints[..., 2] = 0
    joints -= np.nanmedian(palm_centre(joints), 0)
    return joints


def _uneven(places: Floats, knots: int, rng: np.random.Generator) -> Floats:
    """A pace of about 1 at `places` between 0 and 1, which quickens and slackens."""
    pace: Floats = np.exp(np.interp(places, np.linspace(0, 1, knots), rng.normal(0, UNEVEN_PACE, knots)))
    return pace


def _within(places: Floats) -> Floats:
    return np.array([np.floor(places), np.ceil(places), places % 1, np.ones(len(places))])


def _way(start: float, end: float, rng: np.random.Generator) -> Floats:
    """From one clip to the next: a cut, a loss of sight, or a glide between two pauses."""
    kind = rng.random()
    if kind < 0.15:
        return np.empty((4, 0))
    if kind < 0.25:
        return np.tile([[start], [start], [0], [-1]], rng.integers(1, 6))
    pause, glide, wait = rng.integers([0, 2, 0], [7, 10, 7])
    share = (
        np.clip(np.arange(1 - pause, glide + wait) / glide, 0, 1) if kind < 0.85 else np.zeros(pause + glide)
    )
    return np.array([start + 0 * share, end + 0 * share, share**2 * (3 - 2 * share), 0 * share])
