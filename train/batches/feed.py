"""Keep a GPU busy: draw batches in other processes, and use each more than once."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from train.recipe import Batch

WAITING = 256
"""Echoes wait among this many, so a batch comes back about as seldom as its songs do."""
Draw = Callable[[np.random.Generator], Iterator[Batch]]


@dataclass
class _Stream(IterableDataset[Batch]):
    draw: Draw
    seed: tuple[int, ...]

    def __iter__(self) -> Iterator[Batch]:
        worker = get_worker_info()
        assert worker is not None
        return self.draw(np.random.default_rng((*self.seed, worker.id)))


def feed(draw: Draw, seed: tuple[int, ...], workers: int, device: torch.device) -> Iterator[Batch]:
    """Batches on the device, drawn by so many other processes in turn, or by this one."""
    batches: Iterable[Batch] = (
        DataLoader(
            _Stream(draw, seed),
            batch_size=None,
            num_workers=workers,
            pin_memory=device.type == "cuda",
            prefetch_factor=4,
        )
        if workers
        else draw(np.random.default_rng(seed))
    )
    return (batch.to(device) for batch in batches)


def echoed(batches: Iterator[Batch], times: int, rng: np.random.Generator) -> Iterator[Batch]:
    """Each batch at once, and later again until it has come `times` times (Choi et al., 2019)."""
    waiting: list[Batch] = []
    for batch in batches:
        yield batch
        waiting += [batch] * (times - 1)
        while len(waiting) > WAITING:
            yield waiting.pop(rng.integers(len(waiting)))
