"""The recipe of the action model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from handwatch.errors import UserError
from handwatch.evaluation.action_data import labelled_takes, shrec17, shrec21
from handwatch.evaluation.action_measures import frame_confusion
from handwatch.evaluation.action_replay import replay
from handwatch.models.actions import ACTION_FEATURES, features_known
from handwatch.models.network import Card, Network, shared_network
from handwatch.recordings.rows import Rows
from handwatch.training.action_batches import Source
from handwatch.training.action_fitting import LEARNING_RATE, fit
from handwatch.training.action_network import ActionNetwork
from handwatch.training.action_sets import mixture, mtm_takes, puppet_source
from handwatch.training.export import load_weights
from handwatch.training.recipe import Recipe

BATCHES = 5000
FINE_TUNING_BATCHES = 600
CREDITS = [
    "SHREC'17 training split (De Smedt et al., 2017); no licence stated, published for research",
    "SHREC'21 training split (Caputo et al., 2021); no licence stated, published for research",
    "MTM-1 training videos (Riedel et al.); GPL-3.0",
    "a simulated jointed hand",
]


class ActionRecipe:
    kind = "actions"
    score_name = "macro F1 of frames"

    def train(self, data: Path, out: Path, seed: int, effort: float) -> None:
        sets = shrec17(data, test=False), shrec21(data, test=False), mtm_takes(data / "mtm" / "train")
        torch.manual_seed(seed)
        network = ActionNetwork()
        fit(network, mixture(*sets, seed), max(round(BATCHES * effort), 1), LEARNING_RATE, seed)
        network.save(Card(self.kind, CREDITS, seed=seed), out)

    def fine_tune(self, base: Path, takes: Sequence[Rows], out: Path, seed: int, effort: float) -> None:
        own = [take for rows in takes for take in labelled_takes(rows)]
        groups = [group for in_mm in (False, True) if (group := [t for t in own if t.in_mm == in_mm])]
        sources = [Source(group, around_spans=0.5, disguise=0.3) for group in groups]
        if not any(source.spans for source in sources):
            raise UserError(
                "the recordings have no frame labelled with an action; add some with `handwatch label`"
            )
        card = Network(base, self.kind).card
        network = ActionNetwork(features_known(card))
        load_weights(network, base)
        network.widen(ACTION_FEATURES)
        # The simulated hand keeps alive the actions that the recordings do not show.
        shown = {span.action for take in own for span in take.spans}
        rehearsal = puppet_source(np.random.default_rng(seed), 60, untaught=shown), 8
        runs = [*((source, 24 // len(sources)) for source in sources), rehearsal]
        fit(network, runs, max(round(FINE_TUNING_BATCHES * effort), 1), LEARNING_RATE / 4, seed)
        network.save(Card(self.kind, card.data, seed=seed), out)

    def score(self, model: Path, takes: Sequence[Rows]) -> float:
        shared_network.cache_clear()  # the file may have been written again since it was last read
        replays = [replay(take, model) for rows in takes for take in labelled_takes(rows)]
        if not replays:
            raise UserError("the held-out recordings show no hand; record more")
        return frame_confusion(replays).macro_f1


RECIPES: tuple[Recipe, ...] = (ActionRecipe(),)
