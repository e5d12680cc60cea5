"""The trainer. It needs only torch, numpy and safetensors.

A run lives in one folder: the weights, ready to ship, and the optimisers' state. Started again,
it goes on from there. Under `torchrun` each process draws its own batches.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist

from core.errors import InputError
from core.learn.song import Song
from core.models.network import Network
from core.models.weights import Weights, load_weights, save_weights
from train.batches.feed import echoed, feed
from train.corpus import read_corpus
from train.learner import Learner
from train.recipe import Recipe

WEIGHTS_NAME, OPTIMISER_NAME = "weights.safetensors", "optimiser.safetensors"
USUAL_MINUTES = 60
HELD_OUT_BATCH_WORDS = 2560
"""At most, so that runs with larger batches are scored on the same passages."""
LONGEST_STEP_SECONDS = 10
"""A longer step means that the job was paused, and the pause is not training time."""


@dataclass(frozen=True)
class Run:
    data: Path
    out: Path
    device: torch.device
    minutes: float | None = None
    steps: int | None = None
    """When given, the run's length in place of `minutes`. Without either, the recipe's."""
    start_from: Path | None = None
    seed: int = 0
    save_seconds: float = 180
    workers: int = 0
    """Other processes that draw the batches."""


@dataclass
class Progress:
    steps: int = 0
    notes: int = 0
    seconds: float = 0
    earlier_notes: int = 0
    """Seen by the weights that this run started from."""
    earlier_seconds: float = 0
    loss_weights: dict[str, float] = field(default_factory=dict)
    held_out_loss: dict[str, float] = field(default_factory=dict)

    def share_of(self, run: Run) -> float:
        minutes = run.minutes or USUAL_MINUTES
        return self.steps / run.steps if run.steps else self.seconds / (60 * minutes)


def train(recipe: Recipe, run: Run) -> Progress:
    corpus = read_corpus(run.data, recipe.corpus)
    songs = list(filter(recipe.usable, corpus))
    training = [song for song in songs if song.split == "train"]
    validation = [song for song in songs if song.split == "validation"]
    if not (training and validation):
        raise InputError(
            f"{run.data}: for both training and validation, this preset needs {recipe.needs}"
        )
    offered = {song.style for song in corpus if song.source in recipe.sources}
    if lost := sorted(filter(None, offered - {song.style for song in training})):
        _say(f"Going on without {', '.join(lost)}: this preset needs {recipe.needs}.")
    if not (run.steps or run.minutes):
        run = replace(run, steps=recipe.length(training))
    with _process_group(run.device) as (rank, device):
        model, progress = _starting_point(recipe, run, training)
        learner = Learner(model, recipe, device)
        if progress.steps and progress.share_of(run) < 1:
            learner.load(run.out / OPTIMISER_NAME)
        if rank == 0:
            make_folder(run.out)
            habits = recipe.habits(training)
            small = replace(recipe, batch_words=min(recipe.batch_words, HELD_OUT_BATCH_WORDS))
            always = small.batches(model, validation, np.random.default_rng(0))
            held_out = list(islice(always, recipe.validation_batches))
            size = sum(parameter.numel() for parameter in model.parameters())
            _say(f"{size:,} parameters on {device}, from step {progress.steps}")

        seed = run.seed, rank, progress.steps, progress.earlier_notes
        torch.manual_seed(hash(seed) % 2**32)  # for dropout
        fresh = feed(partial(recipe.batches, model, training), seed, run.workers, device)
        batches = echoed(fresh, recipe.echoes, np.random.default_rng(seed))
        saved_at = reported_at = progress.seconds
        while progress.share_of(run) < 1:
            began = time.monotonic()
            batch = next(batches)
            warmth = min((progress.steps + 1) / recipe.warmup_steps, 1)
            rate = recipe.learning_rate * min(warmth, recipe.pace(progress.share_of(run)))
            losses = learner.step(batch, rate, progress.steps, progress.share_of(run))
            _count(progress, batch.notes, time.monotonic() - began, device)
            if rank:
                continue
            if progress.share_of(run) >= 1 or progress.seconds - saved_at >= run.save_seconds:
                progress.held_out_loss = learner.held_out_loss(held_out)
                learner.save(run.out / OPTIMISER_NAME)
                save_weights(Weights(model, habits, asdict(progress)), run.out / WEIGHTS_NAME)
                _report(progress, run, "held-out", progress.held_out_loss)
                saved_at = reported_at = progress.seconds
            elif progress.seconds - reported_at >= 30:
                _report(progress, run, "training", {k: v.item() for k, v in losses.items()})
                reported_at = progress.seconds
        if rank == 0:
            _say(f"The run is complete: {run.out / WEIGHTS_NAME}")
    return progress


@contextmanager
def _process_group(device: torch.device) -> Iterator[tuple[int, torch.device]]:
    """Join the other processes when started by `torchrun`. Yields this one's rank and device."""
    if "LOCAL_RANK" not in os.environ:
        yield 0, device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield dist.get_rank(), device
        dist.barrier()
    finally:
        dist.destroy_process_group()


def _starting_point(recipe: Recipe, run: Run, songs: list[Song]) -> tuple[Network, Progress]:
    torch.manual_seed(run.seed)
    cpu = torch.device("cpu")
    if (run.out / WEIGHTS_NAME).exists():
        weights = load_weights(run.out / WEIGHTS_NAME, cpu, recipe.network)
        progress = Progress(**weights.training)
        same = asdict(recipe.build(songs, weights.model).config) == asdict(weights.model.config)
        if not same or progress.loss_weights != recipe.loss_weights:
            raise InputError(f"{run.out}: it holds a run of another preset or of other styles")
        return weights.model, progress
    if run.start_from is None:
        return recipe.build(songs, None), Progress(loss_weights=recipe.loss_weights)
    weights = load_weights(run.start_from, cpu, recipe.network)
    past = Progress(**weights.training)
    return recipe.build(songs, weights.model), Progress(
        earlier_notes=past.earlier_notes + past.notes,
        earlier_seconds=past.earlier_seconds + past.seconds,
        loss_weights=recipe.loss_weights,
    )


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write there: {error.strerror}") from error


def _count(progress: Progress, notes: int, seconds: float, device: torch.device) -> None:
    """Every process must keep the same clock, or they would disagree about when to stop."""
    seconds = min(seconds, LONGEST_STEP_SECONDS)
    if dist.is_initialized():
        own = [notes, seconds * (dist.get_rank() == 0)]
        totals = torch.tensor(own, dtype=torch.float64, device=device)
        dist.all_reduce(totals)
        notes, seconds = totals.tolist()
    progress.steps += 1
    progress.notes += int(notes)
    progress.seconds += seconds


def _report(progress: Progress, run: Run, kind: str, losses: dict[str, float]) -> None:
    _say(
        f"{min(progress.share_of(run), 1):4.0%}  step {progress.steps}  "
        f"{progress.seconds / 60:.1f} min  "
        f"{progress.notes / progress.seconds:,.0f} notes/s  {kind} loss: "
        + "  ".join(f"{name} {value:.3f}" for name, value in losses.items())
    )


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
