"""The action network."""

import torch
from torch import Tensor, nn

from handwatch.models.actions import ACTION_FEATURES, LABELS, LAG
from handwatch.training.outlook_network import OutlookNetwork

WIDTH = 160
DROPOUT = 0.2

# Ways of doing an action, after SHREC'17's gestures with one finger (1) or the whole hand (2). A network
# that must tell them apart makes fewer mistakes about the actions of people whom it has not seen.
VARIANTS = {
    **{f"grab {fingers}": "grasping" for fingers in "12"},
    **{f"tap {fingers}": "pointing" for fingers in "12"},
    **{f"rotation {fingers}": "rotating" for fingers in "12"},
    **{f"swipe_{way} {fingers}": "moving" for way in ("across", "up", "down") for fingers in "12"},
    "expand 1": "scaling",
    "expand 2": "releasing",
    "pinch 1": "scaling",
    "pinch 2": "grasping",
}
CLASSES = (*VARIANTS, *LABELS)


def plain_network(classes: int) -> OutlookNetwork:
    return OutlookNetwork(ACTION_FEATURES, classes, LAG, WIDTH, DROPOUT)


class ActionNetwork(OutlookNetwork):
    """Learns CLASSES, and answers with LABELS: each variant's probability is added to its action's."""

    def __init__(self, features: int = ACTION_FEATURES) -> None:
        super().__init__(features, len(CLASSES), LAG, WIDTH, DROPOUT)
        self._to_labels = torch.eye(len(LABELS))[[LABELS.index(VARIANTS.get(name, name)) for name in CLASSES]]

    def widen(self, features: int) -> None:
        """Takes further features, to which it gives no weight yet."""
        self.embed.weight = nn.Parameter(
            nn.functional.pad(self.embed.weight, (0, features - self.embed.in_features))
        )
        self.embed.in_features = features

    def forward(self, features: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        beliefs, state = super().forward(features, state)
        return beliefs @ self._to_labels, state
