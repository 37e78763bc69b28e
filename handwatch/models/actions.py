"""The assembly-action classifier: what it is shown, and what it answers."""

from itertools import combinations

import numpy as np

from handwatch.arrays import Bools, Floats
from handwatch.messages import ACTIONS, JOINTS
from handwatch.models.hand_features import FEATURES, KNUCKLES, TIPS, WRIST, hand_features, palm_centre
from handwatch.models.network import Card, Network
from handwatch.models.stepping import Stepper
from handwatch.rules.geometry import cross_rows
from handwatch.rules.resampling import Steps

RATE = 12.5  # steps a second
LAG = 14  # the action unit is a step and the LAG before it: 1.2 s
BRIDGE_S = 0.45  # the longest time between two sightings of a hand within one action
NULL = len(ACTIONS)
LABELS = (*ACTIONS, "idle")

_JOINT = np.eye(JOINTS, dtype=np.float32)
_PALM_EDGES = [(0, 5), (0, 9), (0, 17), (5, 17)]
_SPANS = [
    *combinations(TIPS, 2),
    *((WRIST, tip) for tip in TIPS),
    *((tip - 3, tip) for tip in TIPS),
    *((4, knuckle) for knuckle in KNUCKLES),
]
_VECTORS = np.array(
    [
        palm_centre(_JOINT),
        *(_JOINT[list(TIPS)] - palm_centre(_JOINT)),
        *(_JOINT[b] - _JOINT[a] for a, b in _PALM_EDGES + _SPANS),
    ]
).T.copy()
_EDGES = slice(1 + len(TIPS), 1 + len(TIPS) + len(_PALM_EDGES))
_DIRECTED = _EDGES.stop
_MOVEMENT_GAIN = 10

_IN_PALM = 3 * (2 * _DIRECTED - 1)
_FORWARD_AND_ACROSS = slice(1, 4, 2)  # of _PALM_EDGES

ACTION_FEATURES = FEATURES + 2 * _IN_PALM + 2 * (len(_PALM_EDGES) + len(_SPANS))


def features_known(card: Card) -> int:
    """How many of the features, from the first, a model file takes. Format 1 has none in the palm's frame."""
    return ACTION_FEATURES - _IN_PALM if card.format == 1 else ACTION_FEATURES


def action_features(joints: Floats, moved: Floats, seen: Bools, in_mm: Bools) -> Floats:
    """[M, ACTION_FEATURES]: the MTM-1 features, directions in the sensor's frame, spans in 3D, and the
    same directions in the palm's frame, which are alike for any sensor's axes.

    A camera's depth is left out: it is a guess, and a 2D tracker has none.
    """
    count = len(joints)
    given = np.empty((2, 3, count, JOINTS), np.float32)
    given[0], given[1] = joints.transpose(2, 0, 1), moved.transpose(2, 0, 1)
    flat = ~in_mm | np.isnan(given[0, 2, :, 0] + given[1, 2, :, 0])
    given[:, 2, flat] = np.nan
    shared = hand_features(given[0].transpose(1, 2, 0), given[1].transpose(1, 2, 0), seen)
    given[:, 2, flat] = 0
    now, change = (given.reshape(-1, JOINTS) @ _VECTORS).reshape(2, 3, count, -1)
    spans = np.sqrt(np.square(now[..., _EDGES.start :]).sum(0))
    spans_before = np.sqrt(np.square((now - change)[..., _EDGES.start :]).sum(0))
    scale = len(_PALM_EDGES) / (spans[:, : len(_PALM_EDGES)].sum(1, keepdims=True) + 1e-6)
    movement = np.concatenate([*change[..., :_DIRECTED], spans - spans_before], 1)
    own = np.concatenate([*now[..., 1:_DIRECTED], spans, _MOVEMENT_GAIN * movement], 1)
    edges = now[..., _EDGES][..., _FORWARD_AND_ACROSS] / (spans[:, _FORWARD_AND_ACROSS] + 1e-6)
    axes = np.empty((count, 3, 3), np.float32)
    axes[:, :2] = edges.transpose(1, 2, 0)
    axes[:, 2] = cross_rows(axes[:, 0], axes[:, 1])
    directed = np.concatenate([now[..., 1:_DIRECTED], _MOVEMENT_GAIN * change[..., :_DIRECTED]], 2)
    in_palm = (axes @ directed.swapaxes(0, 1)).reshape(count, -1)
    return np.concatenate([shared, np.arcsinh(np.concatenate([own, in_palm], 1) * scale)], 1)


class ActionClassifier:
    def __init__(self, network: Network) -> None:
        self._stepper = Stepper(network, network.card.extra["state_size"])
        self._known = features_known(network.card)

    def __call__(self, steps: Steps) -> Floats:
        """[M, LAG + 1, labels]: at each step, the probabilities for every step of its action unit."""
        if not steps.run:
            return self._stepper(steps, steps.joints)
        in_mm = np.array([run.in_mm for run in steps.run])
        features = action_features(steps.joints, steps.moved, steps.seen, in_mm)
        return self._stepper(steps, features[:, : self._known])
