"""Every path that a GPU takes. Without one, these are skipped."""

import copy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import ritornello
from core.generate.systems import load_model
from core.learn.song import Song
from core.models.judge import Judge
from core.models.shipped import DEVICE_VARIABLE, STYLE_MODELS, VARIATION_MODELS, WEIGHTS
from core.models.weights import load_weights
from core.music.quantise import quantised
from core.styles import EMOTIONS
from train.corpus import PAPER_QPM, write_corpus
from train.presets import PRESETS
from train.trainer import WEIGHTS_NAME, Run, train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="these tests need a GPU")
ROOT = Path(__file__).parents[1]
THEMES = [ROOT / f"assets/themes/{name}.abc" for name in ("evening-song", "ode-to-joy")]
CPU, CUDA = torch.device("cpu"), torch.device("cuda")
SHIPPED = {"studio": "studio", "judge": "judge"} | {
    name: f"{name}-small" for name in (*STYLE_MODELS, *VARIATION_MODELS[:-1])
}


@pytest.fixture(autouse=True)
def _on_cuda(monkeypatch):
    """A loaded model keeps its device, so none is shared with other tests."""
    monkeypatch.setenv(DEVICE_VARIABLE, "cuda")
    load_model.cache_clear()
    yield
    load_model.cache_clear()


def songs_for(recipe):
    """Two versions of each tune, so that they make a pair too."""
    pieces = [quantised(ritornello.read(path).piece).at_tempo(PAPER_QPM) for path in THEMES]
    return [
        Song(
            next(iter(recipe.sources)), f"{split}-{style}", version, style, split, unsure_bars=True
        )
        for split in ("train", "validation")
        for style, piece in zip(EMOTIONS, pieces, strict=False)
        for version in (piece, piece.transposed(12))
    ]


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_has_the_same_losses_as_on_the_cpu(name):
    recipe = replace(PRESETS[SHIPPED[name]], batch_words=512)
    model = load_weights(WEIGHTS / f"{name}.safetensors", CPU, recipe.network).model
    batch = next(recipe.batches(model, songs_for(recipe), np.random.default_rng(0)))
    found = copy.deepcopy(model).to(CUDA).losses(*batch.to(CUDA).tensors)
    wanted = model.losses(*batch.tensors)
    torch.testing.assert_close(found, wanted, atol=1e-3, rtol=1e-3, check_device=False)


@pytest.mark.parametrize(
    "name", [*SHIPPED.values(), "studio-adversarial", "sctg-paper", "vatr-paper", "fatr-paper"]
)
def test_each_kind_of_model_learns(name, tmp_path):
    recipe = replace(PRESETS[name], batch_words=1024, warmup_steps=1, validation_batches=1)
    write_corpus(songs_for(recipe), tmp_path / recipe.corpus)
    short, long = (
        train(recipe, Run(tmp_path, tmp_path / str(steps), CUDA, steps=steps)).held_out_loss
        for steps in (1, 20)
    )
    loss = next(iter(recipe.loss_weights))
    assert long[loss] < short[loss]


def test_a_run_goes_on_from_its_checkpoint_under_nccl(tmp_path):
    write_corpus(songs_for(PRESETS["studio"]), tmp_path / "songs.npz")
    command = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 -m train studio"
    command += f" --data {tmp_path / 'songs.npz'} --out {tmp_path} --workers 1 --batch-words 256"
    for steps in (2, 4):
        done = subprocess.run(
            [sys.executable, *command.split(), f"--steps={steps}"],
            cwd=ROOT,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        assert f"on cuda:0, from step {steps - 2}" in done.stderr
    assert ritornello.compose("happy", bars=1, takes=1, model=str(tmp_path / WEIGHTS_NAME))


@pytest.mark.parametrize("model", ["studio", *STYLE_MODELS])
def test_composing(model):
    takes = ritornello.compose("calm", bars=4, takes=2, seed=0, model=model)
    assert [take.piece.bars for take in takes] == [4, 4]
    assert next(load_model(model).model.parameters()).is_cuda


@pytest.mark.parametrize("model", ["studio", *VARIATION_MODELS])
def test_varying(model):
    theme = ritornello.read(THEMES[0])
    takes = ritornello.vary(theme, takes=2, seed=0, model=model)
    assert [take.piece.bars for take in takes] == [theme.piece.bars] * 2


def test_a_style_is_learned_and_then_found_again():
    ritornello.learn("mine", THEMES)
    first, again = (ritornello.compose("mine", bars=4, takes=1, seed=0)[0] for _ in range(2))
    assert first.piece.bars == 4
    assert first.piece.notes.tolist() == again.piece.notes.tolist()


def test_the_judge_hears_the_same():
    pieces = [song.piece for song in songs_for(PRESETS["judge"])]
    here, there = (load_weights(WEIGHTS / "judge.safetensors", d, Judge).model for d in (CPU, CUDA))
    assert there.recognise(pieces, EMOTIONS) == here.recognise(pieces, EMOTIONS)
