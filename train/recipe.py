"""What the trainer needs to know in order to train a system."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from core.errors import InputError
from core.learn.habits import Habit
from core.learn.song import Song
from core.models.contents import Contents
from core.models.network import Network, Sizes
from train.corpus import CORPUS_NAME


class Batch(NamedTuple):
    notes: int
    tensors: tuple[Any, ...]
    """The arguments of the model's `losses`."""

    def to(self, device: torch.device) -> Self:
        return tree_map_only(Tensor, lambda tensor: tensor.to(device, non_blocking=True), self)


@dataclass(frozen=True, kw_only=True)
class Recipe(ABC):
    """A model's sizes, its diet and its schedule."""

    network: type[Network]
    sizes: Sizes
    sources: dict[str, float]
    """Each data set's share of the examples."""
    loss_weights: dict[str, float]
    """A loss that is not named here is only reported."""
    batch_words: int = 2560
    """For each process."""
    echoes: int = 1
    """How many times each batch is learned from."""
    learning_rate: float = 3e-3
    weight_decay: float = 0.15
    warmup_steps: int = 60
    cooldown: float = 0.6
    """The last part of the run, over which the learning rate falls to zero."""
    muon: bool = True
    """For the blocks' matrices. Without it, Adam does everything, with its usual settings."""
    clip: float = 1.0
    validation_batches: int = 24
    discriminator: Sizes | None = None
    corpus: str = CORPUS_NAME
    needs: str = "songs of the data sets that it uses"
    steps: int | None = None

    deepens: ClassVar[bool] = False
    """Whether `build` can add blocks to the weights that a run starts from."""

    def with_layers(self, layers: int, start: Path | None) -> Self:
        has = Contents.read(start).config.get("layers", layers) if start else layers
        if layers < has or (layers > has and not self.deepens):
            raise InputError(f"--layers: {start} has {has}; only a studio model can gain more")
        return replace(self, sizes=replace(self.sizes, layers=layers))

    def length(self, songs: list[Song]) -> int | None:
        """The steps of a run, unless another length is asked for."""
        return self.steps

    def pace(self, share: float) -> float:
        """The part of its peak that the learning rate has when this share of the run is over."""
        return min((1 - share) / self.cooldown, 1) if self.cooldown else 1

    def usable(self, song: Song) -> bool:
        return song.source in self.sources

    def build(self, songs: list[Song], start: Network | None) -> Network:
        """The model for a new run on these songs, which may set out from earlier weights."""
        return start or self.network(self.sizes)

    @abstractmethod
    def batches(
        self, model: Network, songs: list[Song], rng: np.random.Generator
    ) -> Iterator[Batch]:
        """Without end."""

    def habits(self, songs: list[Song]) -> dict[str, list[Habit]]:
        """What the weights file keeps about the training songs."""
        return {}
