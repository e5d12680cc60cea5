"""What the trainer and the weights files need of any model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from core.models.blocks import Sizes, Stack


class Stored(nn.Module):
    """A model that a weights file can hold. It is built from a dataclass, `config`."""

    kind: ClassVar[str]
    """Its name in the file."""
    Config: ClassVar[type]

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.config = config


class Network(Stored, ABC):
    Config: ClassVar[type] = Sizes
    stack: Stack

    @abstractmethod
    def losses(self, *batch: Any, **_: Any) -> dict[str, Tensor]:
        """Mean losses on a batch, by name. A preset says how much each counts."""


class Guess(NamedTuple):
    """What a generator makes of a batch when it is shown each true word before the next."""

    losses: dict[str, Tensor]
    logits: list[Tensor]
    """[B, T, classes] for each of K fields."""
    words: Tensor
    """[B, T, K], the truth."""
    present: Tensor
    """[B, T]: which words are notes."""
    styles: Tensor
    """[B], counted from 1; 0 is none."""


class Generator(Network):
    """A network that writes words, and so can be trained against a discriminator."""

    fields: tuple[int, ...]
    """The number of classes in each field of a word."""
    styles: Sequence[str]

    @abstractmethod
    def guess(self, *batch: Any, **_: Any) -> Guess: ...

    def losses(self, *batch: Any, **_: Any) -> dict[str, Tensor]:
        return self.guess(*batch).losses


@contextmanager
def stepping() -> Iterator[None]:
    """A step is too small for a second thread to help much, and when another program holds that
    thread's core, waiting for it makes sampling ten times slower."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_num_threads(threads)


def table(rows: int, width: int, std: float = 0.3) -> nn.Embedding:
    embedding = nn.Embedding(rows, width)
    nn.init.normal_(embedding.weight, std=std)
    return embedding


def head(width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, outputs))
