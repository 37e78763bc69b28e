"""The data that the bundled action model learns from, and how much of each."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from handwatch.errors import UserError
from handwatch.evaluation.action_data import NO_ACTION, UNSURE, Take, labelled_takes
from handwatch.models.hand_features import palm_centre
from handwatch.recordings.reading import read_recording
from handwatch.training.action_batches import Source
from handwatch.training.action_fitting import Mixture
from handwatch.training.action_puppet import Puppet, random_script
from handwatch.training.action_transplants import transplanted

CLIP_NOISE_MM = 4
QUICK_GESTURES = ("grab", "tap", "expand", "pinch")  # the hardest to tell apart, so they are drawn twice
BACKWARDS = {"expand 1": "pinch 1", "expand 2": "pinch 2", "pinch 1": "expand 1", "pinch 2": "expand 2"}


def mtm_takes(folder: Path) -> list[Take]:
    paths = sorted(folder.glob("*.csv*"))
    if not paths:
        raise UserError(f"{folder}: no recordings here; give the folder of the public data")
    return [take for path in paths for take in labelled_takes(read_recording(path))]


def mixture(clips: Sequence[Take], streams: Sequence[Take], work: Sequence[Take], seed: int) -> Mixture:
    """From SHREC'17's clips, SHREC'21's streams and the MTM-1 videos."""
    rng = np.random.default_rng(seed)
    # A drawn shape is neither an action nor the absence of one.
    mapped = [_as_variant(clip) for clip in clips if clip.spans[0].action != NO_ACTION]
    # Tilting a clip to the streams' posture would turn up and down into a tap's forward and back.
    level = [clip for clip in mapped if clip.spans[0].gesture not in ("swipe_up", "swipe_down")]
    backwards = [_backwards(clip) for clip in mapped if clip.spans[0].action in BACKWARDS]
    mapped += [clip for clip in mapped if clip.spans[0].gesture in QUICK_GESTURES] + backwards
    return [
        (Source(mapped, clips=True, noise_mm=CLIP_NOISE_MM), 26),
        (Source(streams, around_spans=0.7, span_weight=3.5, noise_mm=3), 17),
        (Source([_with_turns(take, share, rng) for take in work for share in (0, 0.8)], span_weight=1.3), 7),
        (puppet_source(rng), 5),
        (Source(transplanted(level, streams, rng), around_spans=1, span_weight=1.5, noise_mm=3), 8),
    ]


def puppet_source(rng: np.random.Generator, count: int = 300, untaught: Collection[str] = ()) -> Source:
    takes = [Puppet(rng).act(random_script(rng)) for _ in range(count)]
    for take in takes:
        take.spans[:] = [s._replace(action=UNSURE) if s.action in untaught else s for s in take.spans]
    return Source(takes, noise_mm=2.5, disguise=2.2)


def _as_variant(clip: Take) -> Take:
    (span,) = clip.spans
    gesture = re.sub("left|right", "across", re.sub("_c?cw", "", span.gesture))  # a mirror swaps these
    return replace(clip, spans=[span._replace(action=f"{gesture} {clip.fingers}")])


def _backwards(clip: Take) -> Take:
    (span,) = clip.spans
    return replace(clip, joints=clip.joints[::-1], spans=[span._replace(action=BACKWARDS[span.action])])


def _with_turns(take: Take, share: float, rng: np.random.Generator) -> Take:
    """The take with a share of its positionings made into turns, which unwind on the next reach."""
    angle = np.zeros(len(take.t))
    spans = []
    for span in take.spans:
        if span.gesture == "position" and span.end - span.start > 0.5 and rng.random() < share:
            turn = rng.choice([-1, 1]) * np.radians(rng.uniform(45, 110))
            angle += np.interp(
                take.t, [span.start, span.end, span.end + 0.3, span.end + 1], [0, turn, turn, 0]
            )
            span = span._replace(action="rotating")
        elif span.gesture == "position":
            span = span._replace(action=NO_ACTION)
        spans.append(span)
    centre = palm_centre(take.joints)[:, None]
    own = take.joints - centre
    turned = (own[..., 0] + 1j * own[..., 1]) * np.exp(1j * angle)[:, None]
    return replace(take, joints=centre + np.stack([turned.real, turned.imag, own[..., 2]], -1), spans=spans)
