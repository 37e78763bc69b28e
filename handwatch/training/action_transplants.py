"""Sets SHREC'17's clips into idle stretches of SHREC'21's streams: another hand, pace and surroundings."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.spatial.transform import Rotation

from handwatch.arrays import Floats
from handwatch.evaluation.action_data import Span, Take
from handwatch.models.hand_features import palm_centre
from handwatch.training.action_batches import BONES, CHAINS

FPS = 25
AROUND = 3 * FPS  # frames of a stream on each side of a clip
CLEAR_S = 1.5  # of any gesture
SMOOTHING = 4  # frames; the streams' tracker is steadier than the clips'


def transplanted(clips: Sequence[Take], streams: Sequence[Take], rng: np.random.Generator) -> list[Take]:
    idle = [piece for stream in streams for piece in _idle_pieces(stream)]
    return [_between(clip, idle[rng.integers(len(idle))], rng) for clip in clips]


def _idle_pieces(stream: Take) -> list[Floats]:
    return [
        stream.joints[first : first + 2 * AROUND]
        for first in range(0, len(stream.t) - 2 * AROUND, FPS)
        if all(
            span.end + CLEAR_S < stream.t[first] or stream.t[first + 2 * AROUND] < span.start - CLEAR_S
            for span in stream.spans
        )
    ]


def _between(clip: Take, idle: Floats, rng: np.random.Generator) -> Take:
    """The clip, quicker and with the stream's hand, halfway through a piece of that stream."""
    before, after = np.split(idle, 2)
    count = max(round(clip.spans[0].end * FPS * rng.uniform(0.3, 0.8)), 6)
    frames = np.linspace(0, len(clip.t) - 1, count).round().astype(int)
    joints = uniform_filter1d(clip.joints, SMOOTHING, 0, mode="nearest")[frames]
    bones = BONES @ joints
    lengths = np.median(np.linalg.norm(BONES @ idle, axis=2), 0)
    bones[:, 1:] *= (lengths / (np.linalg.norm(bones, axis=2) + 1e-3))[:, 1:, None]
    joints = CHAINS @ bones
    joints[:, 1] = 0.6 * joints[:, 0] + 0.4 * joints[:, 2]  # as the streams have it
    # The clips' hands are upright, and the streams' lie nearly flat.
    joints = joints @ Rotation.from_euler("x", rng.uniform(0, 1.1)).as_matrix()
    joints += palm_centre(before[-1]) - palm_centre(joints[0])
    after = after + palm_centre(joints[-1]) - palm_centre(after[0])
    ready, held = (np.repeat(joints[[at]], rng.integers(1, most), 0) for at, most in ((0, 14), (-1, 30)))
    lead = np.concatenate([_faded(before[::-1], joints[0], rng)[::-1], ready])
    whole = np.concatenate([lead, joints, held, _faded(after, joints[-1], rng)]).astype(np.float32)
    span = Span(clip.spans[0].action, len(lead) / FPS, (len(lead) + count) / FPS)
    return Take(np.arange(len(whole)) / FPS, whole, [span])


def _faded(joints: Floats, pose: Floats, rng: np.random.Generator) -> Floats:
    """`joints`, beginning as `pose`."""
    share = np.minimum(np.arange(len(joints)) / rng.integers(6, 16), 1)[:, None, None]
    faded: Floats = pose + (joints - pose) * share**2 * (3 - 2 * share)
    return faded
