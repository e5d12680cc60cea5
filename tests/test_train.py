"""The corpus and the trainer, on a few songs made from the example themes."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from functools import partial
from itertools import combinations, count, islice
from pathlib import Path

import numpy as np
import pytest
import torch

import ritornello
from core.learn.song import Song
from core.models.shipped import WEIGHTS
from core.models.studio import Studio
from core.models.weights import Weights, load_weights, save_weights
from core.music.notes import PLAYED, make_notes
from core.music.quantise import quantised
from tests.conftest import TINY
from train.__main__ import main
from train.average import average
from train.batches.feed import echoed, feed
from train.corpus import CORPUS_NAME, read_corpus, write_corpus
from train.muon import _shared_out, orthogonalised
from train.prepare import HELD_OUT, without_leaks
from train.presets import STUDIO
from train.trainer import OPTIMISER_NAME, WEIGHTS_NAME, Progress, Run, _count, train

ROOT = Path(__file__).parents[1]
CPU = torch.device("cpu")
PRESET = replace(
    STUDIO, sizes=TINY, batch_words=256, warmup_steps=5, validation_batches=2, learning_rate=0.01
)


def song(name, **details):
    piece = quantised(ritornello.read(ROOT / f"assets/themes/{name}.abc").piece)
    return Song("emopia", name, piece, **details)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    songs = [song("evening-song", style="sad", phrases=((0, 4), (4, 4))), song("little-waltz")]
    path = tmp_path_factory.mktemp("data") / CORPUS_NAME
    write_corpus([*songs, replace(songs[1], split="validation")], path)
    return path


@pytest.fixture
def command(corpus, tiny_model, tmp_path):
    save_weights(Weights(tiny_model, {}), tmp_path / "start.safetensors")
    arguments = f"-m train studio --data {corpus} --out {tmp_path / 'run'} --device cpu"
    return f"{arguments} --batch-words 128 --start-from {tmp_path / 'start.safetensors'}".split()


def start(*arguments):
    options = {"cwd": ROOT, "env": os.environ | {"OMP_NUM_THREADS": "1"}, "text": True}
    return subprocess.Popen([sys.executable, *arguments], stderr=subprocess.PIPE, **options)


def test_the_corpus_round_trips(corpus):
    first, *_, last = read_corpus(corpus.parent)
    assert (first.style, first.phrases, last.split) == ("sad", ((0, 4), (4, 4)), "validation")
    for found in (first, last):
        piece = song(found.name).piece
        assert found.piece.notes[PLAYED].tolist() == piece.notes[PLAYED].tolist()
        assert (found.piece.metres, found.piece.qpm) == (piece.metres, piece.qpm)


def test_no_song_is_in_two_splits():
    lists = json.loads(HELD_OUT.read_text(encoding="utf-8"))
    assert (len(lists["pop909"]["test"]), len(lists["pop909"]["validation"])) == (100, 50)
    assert not any(set(splits["test"]) & set(splits["validation"]) for splits in lists.values())


def test_a_held_out_tune_under_another_name_is_kept_out_of_training():
    def tune(name, seed, semitones=0, split="train"):
        pitches = np.random.default_rng(seed).integers(60, 72, 60) + semitones
        notes = make_notes(np.arange(60) * 240, np.full(60, 240), pitches)
        return Song("pop1k7", name, song("evening-song").piece.with_notes(notes), split=split)

    songs = tune("held", 0, split="test"), tune("cover", 0, semitones=3), tune("other", 1)
    assert [kept.name for kept in without_leaks(songs)] == ["held", "other"]


def test_muon_evens_out_singular_values():
    torch.manual_seed(0)
    matrices = torch.randn(2, 48, 16) * torch.linspace(1, 10, 16)
    values = torch.linalg.svdvals(orthogonalised(matrices))
    assert 0.6 < values.min() < values.max() < 1.3


@pytest.mark.parametrize("device", ["cpu", *["cuda"] * torch.cuda.is_available()])
def test_training_lowers_the_loss_and_its_weights_compose(corpus, tmp_path, device):
    short, long = (
        train(PRESET, Run(corpus, tmp_path / str(steps), torch.device(device), steps=steps))
        for steps in (1, 60)
    )
    assert long.held_out_loss["pitch"] < short.held_out_loss["pitch"] - 1
    (take,) = ritornello.compose("sad", bars=2, takes=1, model=str(tmp_path / "60" / WEIGHTS_NAME))
    assert take.piece.bars == 2


def test_averaged_weights_lie_halfway_and_keep_the_latest_record(tmp_path):
    paths = [tmp_path / name for name in ("earlier", "latest", "mean")]
    for value, path in zip((1, 2), paths, strict=False):
        model = Studio(TINY)
        for parameter in model.parameters():
            torch.nn.init.constant_(parameter, value)
        save_weights(Weights(model, {}, {"steps": value, "held_out_loss": {"pitch": 1}}), path)
    average(paths[:2], paths[2])
    mean = load_weights(paths[2], torch.device("cpu"), Studio)
    assert all((parameter == 1.5).all() for parameter in mean.model.parameters())
    assert mean.training == {"steps": 2, "held_out_loss": {}}


def test_a_deepened_model_sets_out_with_the_same_losses(corpus, tiny_model):
    deeper = replace(PRESET, sizes=replace(TINY, layers=3)).build([], tiny_model).eval()
    batch = next(PRESET.batches(deeper, read_corpus(corpus), np.random.default_rng(0)))
    assert len(deeper.stack) == 3
    torch.testing.assert_close(deeper.losses(*batch.tensors), tiny_model.losses(*batch.tensors))


@pytest.mark.parametrize(("preset", "layers"), [("studio", 2), ("judge", 6)])
def test_layers_that_a_start_cannot_have_are_refused(corpus, preset, layers):
    start = WEIGHTS / f"{preset}.safetensors"
    with pytest.raises(ritornello.InputError, match="only a studio model can gain"):
        main([preset, f"--data={corpus}", f"--layers={layers}", f"--start-from={start}"])


def test_a_style_is_told_only_with_its_family_which_may_come_alone(corpus, tiny_model):
    batches = PRESET.batches(tiny_model, read_corpus(corpus)[:1], np.random.default_rng(0))
    told = torch.cat([batch.tensors.cues.features[:, 0, :2] for batch in islice(batches, 40)]) > 0
    assert set(map(tuple, told.tolist())) == {(True, True), (False, True), (False, False)}


def test_batches_come_in_one_shape_for_each_length(corpus, tiny_model):
    batches = PRESET.batches(tiny_model, read_corpus(corpus), np.random.default_rng(0))
    shapes = {batch.tensors.words.shape[:2] for batch in islice(batches, 30)}
    assert len(shapes) == len({length // 32 for _, length in shapes})


def test_test_songs_do_not_touch_the_weights(corpus, tmp_path):
    extra = song("ode-to-joy", style="happy", split="test")
    write_corpus([*read_corpus(corpus), extra], tmp_path / CORPUS_NAME)
    runs = [
        Run(data, tmp_path / name, CPU, steps=3) for data, name in ((corpus, "a"), (tmp_path, "b"))
    ]
    for run in runs:
        train(PRESET, run)
    without, beside = (load_weights(run.out / WEIGHTS_NAME, CPU, Studio) for run in runs)
    torch.testing.assert_close(beside.model.state_dict(), without.model.state_dict())
    assert beside.habits == without.habits


def test_a_killed_run_goes_on_from_its_checkpoint(command, tmp_path):
    with start(*command, "--steps", "10000", "--save-seconds", "0") as killed:
        assert any("step 3 " in line and "held-out loss" in line for line in killed.stderr)
        killed.kill()
    done = load_weights(tmp_path / "run" / WEIGHTS_NAME, CPU, Studio).training["steps"]
    assert done >= 3
    assert (tmp_path / "run" / OPTIMISER_NAME).exists()

    log = start(*command, "--steps", str(done + 2)).communicate()[1]
    assert f"from step {done}" in log
    assert load_weights(tmp_path / "run" / WEIGHTS_NAME, CPU, Studio).training["steps"] == done + 2


def test_processes_share_out_the_matrices_that_muon_works_on(monkeypatch):
    matrices, parts = torch.randn(3, 8, 4), []
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.distributed, "get_world_size", lambda: 4)
    monkeypatch.setattr(torch.distributed, "get_rank", lambda: len(parts))
    monkeypatch.setattr(torch.distributed, "all_reduce", parts.append)
    for _ in range(4):
        _shared_out(matrices)
    torch.testing.assert_close(sum(parts), orthogonalised(matrices))


def test_two_processes_train_one_model_over_gloo(command, tmp_path):
    alone = [*command, "--steps", "8", "--out", str(tmp_path / "alone")]
    torchrun = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2"
    for process in (start(*alone), start(*torchrun.split(), *command, "--steps", "8")):
        log = process.communicate(timeout=200)[1]
        assert (process.returncode, log.count("The run is complete")) == (0, 1), log
    one, two = (
        load_weights(tmp_path / name / WEIGHTS_NAME, CPU, Studio) for name in ("alone", "run")
    )
    assert two.training["notes"] > 1.5 * one.training["notes"]
    # The first process draws the same batches in both runs, so any difference is the second's.
    assert not torch.equal(one.model.pitch_head.weight, two.model.pitch_head.weight)


def test_processes_add_up_the_same_type_even_after_a_long_pause(monkeypatch):
    sent = []
    for name, fake in {
        "is_initialized": lambda: True,
        "get_rank": lambda: 1,
        "all_reduce": sent.append,
    }.items():
        monkeypatch.setattr(torch.distributed, name, fake)
    for seconds in (0.5, 60.0):
        _count(Progress(), 100, seconds, CPU)
    assert sent[0].dtype == sent[1].dtype


def test_the_trainer_needs_only_torch_numpy_and_safetensors():
    others = (
        "gradio",
        "platformdirs",
        "music21",
        "pretty_midi",
        "rich",
        "soundfile",
        "symusic",
        "typer",
    )
    script = f"import sys; sys.modules.update(dict.fromkeys({others}))\n"
    script += "import train.presets, train.trainer"
    process = start("-c", script)
    assert (process.communicate()[1], process.returncode) == ("", 0)


def test_workers_draw_different_batches_and_a_seed_repeats_them(corpus, tiny_model):
    draw = partial(PRESET.batches, tiny_model, read_corpus(corpus))
    first, again = (
        [batch.tensors.cues.features.tolist() for batch in islice(feed(draw, (0,), 2, CPU), 4)]
        for _ in range(2)
    )
    assert first == again
    assert all(one != other for one, other in combinations(first, 2))


@pytest.mark.parametrize("times", [1, 3])
def test_each_batch_comes_as_often_as_it_is_echoed_and_seldom_twice_running(times):
    order = list(islice(echoed(count(), times, np.random.default_rng(0)), 20_000))
    assert {order.count(batch) for batch in range(100)} == {times}
    assert np.mean(np.diff(order) == 0) < 0.01
