"""The training loop of the action network."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from handwatch.models.actions import LAG
from handwatch.training.action_batches import IGNORED, Source, draw_batch
from handwatch.training.outlook_network import OutlookNetwork
from handwatch.training.precision import quick_precision

Mixture = Sequence[tuple[Source, int]]  # each source, with its runs in a batch

LEARNING_RATE = 4e-3
LENIENCE = 0.3
# The oldest step of the unit decides what settles, and the newest is the live guess.
LAG_WEIGHTS = torch.tensor([3.0, 2.0, *[1.0] * (LAG - 2), 2.0])


def fit(network: OutlookNetwork, mixture: Mixture, batches: int, rate: float, seed: int) -> None:
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    learned = list(network.parameters())
    optimiser = torch.optim.AdamW(learned, rate, betas=(0.9, 0.98), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda done: min((done + 1) / (0.03 * batches), 1, 1.5 * (1 - done / batches))
    )
    state = torch.zeros(sum(runs for _, runs in mixture), network.state_size)
    network.train()
    for _ in tqdm(range(batches), "actions", disable=None):
        batch = draw_batch(mixture, rng)
        # Half of the runs start where another ended, so that the state stays sound in an endless stream.
        state = state * (torch.rand(len(state), 1) < 0.5)
        with quick_precision():
            logits, state = network.logits(torch.from_numpy(batch.features), state)
        labels = _by_unit(torch.from_numpy(batch.labels), IGNORED)
        weights = _by_unit(torch.from_numpy(batch.weights), 0) * LAG_WEIGHTS * (labels != IGNORED)
        # Labels first: a softmax over a short last axis is several times slower.
        beliefs = logits.flatten(0, 2).T.contiguous().float().log_softmax(0)
        right = beliefs.gather(0, labels.clamp(min=0).reshape(1, -1))[0]
        # Unlike the log, this power gives up on a clip whose hand does something else than its label says.
        right = ((LENIENCE * right).exp() - 1) / LENIENCE
        loss = -((0.97 * right + 0.03 * beliefs.mean(0)) * weights.flatten()).sum() / weights.sum()
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(learned, 1.0)
        optimiser.step()
        schedule.step()
        state = state.detach().float()
    network.eval()


def _by_unit(values: Tensor, before: int) -> Tensor:
    """[steps, runs, LAG + 1]: at each step, the values of its action unit."""
    return torch.nn.functional.pad(values, (0, 0, LAG, 0), value=before).unfold(0, LAG + 1, 1)
