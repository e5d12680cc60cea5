"""Fit the studio model to a few pieces, by a low-rank change to each of its matrices (LoRA)."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count, islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from core.learn.batches import LOSS_WEIGHTS, Tensors, studio_batches
from core.learn.habits import Habit
from core.learn.song import Song
from core.models.precision import mixed_precision
from core.models.studio import Studio
from core.styles import STYLES

RANK = 8
BATCH_WORDS = 1024
EPOCHS, STEPS = 25, (30, 140)
STRENGTHS, UNTRIED_STRENGTH, FEWEST_FOR_TRIAL = (0.15, 0.3, 0.5, 0.7, 0.9), 0.7, 3
LEARNING_RATE = 3e-3


class Adapted(NamedTuple):
    model: Studio
    nearest: str
    """The built-in style that it sets out from, and is told."""
    habits: list[Habit]


class _LowRank(nn.Module):
    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        rows, columns = weight.shape
        self.up = nn.Parameter(weight.new_zeros(rows, RANK))
        self.down = nn.Parameter(weight.new_empty(RANK, columns).normal_(std=columns**-0.5))

    def forward(self, weight: Tensor) -> Tensor:
        return weight + self.up @ self.down


def _batches(songs: list[Song], style: str, seed: int, model: Studio) -> Iterator[Tensors]:
    rng, songs = np.random.default_rng(seed), [replace(song, style=style) for song in songs]
    drawn = (songs[rng.integers(len(songs))] for _ in count())
    return (batch.to(model.pitches.device) for batch in studio_batches(drawn, BATCH_WORDS, rng))


@torch.no_grad()
def loss_in_style(model: Studio, songs: list[Song], style: str, batches: int) -> float:
    """Nats a note, on passages that are the same whatever the style."""
    losses = [model.losses(*batch) for batch in islice(_batches(songs, style, 0, model), batches)]
    return float(
        np.mean([sum(loss[k].item() for k in ("pitch", "gap", "length")) for loss in losses])
    )


def nearest_style(model: Studio, songs: list[Song], report: Callable[[float], None]) -> str:
    losses = {}
    for style in STYLES:
        losses[style] = loss_in_style(model, songs, style, 1)
        report(len(losses) / len(STYLES))
    return min(losses, key=losses.__getitem__)


def fit(
    model: Studio, songs: list[Song], style: str, report: Callable[[float], None]
) -> dict[str, Tensor]:
    """Two factors for each matrix, named after it.

    A handful of pieces is soon learned by heart. So a trial without one of them first finds how
    much of the change helps with a piece that it has not seen.
    """
    if len(songs) < FEWEST_FOR_TRIAL:
        return _weakened(_train(model, songs, style, report), UNTRIED_STRENGTH)
    unseen, *seen = songs
    trial = _train(model, seen, style, lambda share: report(share / 2))
    strength = min(
        STRENGTHS,
        key=lambda s: loss_in_style(merged(model, _weakened(trial, s)), [unseen], style, 4),
    )
    return _weakened(_train(model, songs, style, lambda share: report((1 + share) / 2)), strength)


def _weakened(factors: dict[str, Tensor], strength: float) -> dict[str, Tensor]:
    return {name: factor * strength**0.5 for name, factor in factors.items()}


@torch.random.fork_rng()
def _train(
    model: Studio, songs: list[Song], style: str, report: Callable[[float], None]
) -> dict[str, Tensor]:
    torch.manual_seed(0)
    model = copy.deepcopy(model).train().requires_grad_(False)
    changes = nn.ModuleDict()
    for name, layer in list(model.named_modules()):
        if isinstance(layer, nn.Linear):
            changes[name.replace(".", "/")] = change = _LowRank(layer.weight)
            parametrize.register_parametrization(layer, "weight", change)
    optimiser = torch.optim.AdamW(changes.parameters(), weight_decay=0)
    notes = sum(len(song.piece.notes) for song in songs)
    steps = int(np.clip(EPOCHS * notes // BATCH_WORDS, *STEPS))
    for step, batch in enumerate(islice(_batches(songs, style, 1, model), steps)):
        with mixed_precision(batch.words.device):
            losses = model.losses(*batch)
        torch.stack([LOSS_WEIGHTS[name] * loss for name, loss in losses.items()]).sum().backward()
        nn.utils.clip_grad_norm_(changes.parameters(), 1)
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min((step + 1) / 5, 1 - step / steps)
        optimiser.step()
        optimiser.zero_grad()
        report((step + 1) / steps)
    return {name: factor.detach().half() for name, factor in changes.state_dict().items()}


@torch.no_grad()
def merged(model: Studio, factors: dict[str, Tensor]) -> Studio:
    model = copy.deepcopy(model)
    for name in {name.partition(".")[0] for name in factors}:
        weight = model.get_parameter(f"{name.replace('/', '.')}.weight")
        weight.addmm_(factors[f"{name}.up"].to(weight), factors[f"{name}.down"].to(weight))
    return model
