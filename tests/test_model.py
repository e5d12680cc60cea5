"""Words, the network and weights files."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import ritornello
from core.generate.systems import load_model
from core.models import words as note_words
from core.models.attention import Cache, _attend
from core.models.blocks import Block, _SquaredRelu
from core.models.brief import Brief, Cues
from core.models.controls import Guide
from core.models.exported import Graphs
from core.models.profile import measure_profile, read_profile
from core.models.steps import STAGES, TorchSteps
from core.models.studio import Studio, preceding
from core.models.weights import Weights, load_weights, save_weights
from core.models.words import LENGTHS, STEP
from core.music.harmony import find_chords
from core.music.notes import make_notes, without_doubles
from tests.files import theme_midi

CPU = torch.device("cpu")
NOTES = st.tuples(st.integers(0, 900), st.sampled_from(LENGTHS[1:].tolist()), st.integers(21, 108))


@given(st.lists(NOTES, min_size=1, max_size=60), st.integers(0, 50), st.integers(1, 400))
def test_words_round_trip(rows, start, after):
    onsets, lengths, pitches = np.array(rows).T
    notes = without_doubles(make_notes((start + onsets) * STEP, lengths * STEP, pitches))
    stop = start + onsets.max() + after
    words = note_words.encode(notes, start * STEP, stop * STEP)
    assert (words < note_words.SIZES).all()
    assert words[:, note_words.GAP].sum() == stop - start
    assert note_words.decode(words, start * STEP).tolist() == notes.tolist()


@pytest.fixture
def inputs():
    """The previous words, their clock and the cues, as a batch of one."""
    piece = ritornello.read(theme_midi()).piece
    words = note_words.encode(piece.notes, 0, piece.end)
    controls = {"style": 2, "guide": Guide.THEME, "closeness": 0.5}
    profile = read_profile(measure_profile(piece.notes, piece.grid))
    brief = Brief(piece.grid, controls, piece.transposed(2).notes, find_chords(piece), profile)
    cues = Cues(*(torch.from_numpy(cue)[None] for cue in brief.cues(note_words.onset_steps(words))))
    return (*preceding(torch.from_numpy(words)[None], cues.clock), *cues)


def run(model, inputs, part=slice(None), cache=None):
    previous, then, *cues = (tensor[:, part] for tensor in inputs)
    return model(previous, then, Cues(*cues), cache)


@torch.inference_mode()
@pytest.mark.parametrize("prefill", [1, 20])
@pytest.mark.parametrize("padding", [0, 5])
def test_stepping_equals_the_full_pass(tiny_model, inputs, prefill, padding):
    expected = run(tiny_model, inputs)
    padded = [torch.cat([tensor[:, 7 : 7 + padding], tensor], 1) for tensor in inputs]
    cache, first = Cache(torch.tensor([padding])), padding + prefill
    parts = [slice(first), *(slice(k, k + 1) for k in range(first, padded[0].shape[1]))]
    stepped = torch.cat([run(tiny_model, padded, part, cache) for part in parts], 1)
    torch.testing.assert_close(stepped[:, padding:], expected, atol=2e-4, rtol=1e-3)


@torch.inference_mode()
@pytest.mark.parametrize("read", [0, 1, 20])
def test_the_shipped_graphs_equal_the_model(inputs, read):
    """If this fails after a change to the model, run `python -m train.export`."""
    weights, rng = load_model("studio"), np.random.default_rng(0)
    assert isinstance(weights.stepper, Graphs)
    previous, then, *cues = (tensor.numpy().repeat(3, 0) for tensor in inputs)
    context = (
        np.array([0, 7, 2]) * (read > 7),
        previous[:, :read],
        Cues(*(c[:, :read] for c in cues)),
    )
    both = weights.stepper(*context), TorchSteps(weights.model, *context)
    rows = np.arange(3)
    for at in range(previous.shape[1]):
        if at == 9:
            rows = rows[kept := np.array([False, True, True])]
            for steps in both:
                steps.keep(kept)
        names = "previous", "then", *Cues._fields
        given = {
            n: v[rows, at : at + 1] for n, v in zip(names, (previous, then, *cues), strict=True)
        }
        for stage in STAGES:
            np.testing.assert_allclose(*(steps.run(stage, **given) for steps in both), atol=2e-3)
            given = {"chosen": rng.integers(len(LENGTHS), size=(len(rows), 1))}


def test_composing_needs_no_torch():
    code = (
        "import ritornello, sys; ritornello.compose('sad', bars=20, takes=1); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "onnxruntime" in modules
    assert "torch" not in modules


@torch.inference_mode()
def test_a_word_reaches_later_states_and_no_earlier_one(tiny_model, inputs):
    changed = [tensor.clone() for tensor in inputs]
    changed[0][0, 20, note_words.PITCH] += 1
    moves = (run(tiny_model, changed) - run(tiny_model, inputs))[0].abs().amax(1)
    assert moves[:20].max() == 0
    assert moves[20:25].min() > 0


@pytest.mark.parametrize("present", [None, torch.arange(9) < torch.tensor([[9], [4]])])
def test_attention_is_the_same_in_bfloat16(present):
    qkv = torch.randn(3, 2, 4, 9, 16, generator=torch.Generator().manual_seed(0)).bfloat16()
    rough, fine = _attend(*qkv, present), _attend(*qkv.float(), present)
    torch.testing.assert_close(rough.float(), fine, atol=0.03, rtol=0)


def test_dropout_takes_its_share_of_every_column_and_keeps_the_mean():
    torch.manual_seed(0)
    block, ones = Block(torch.nn.Identity(), 4, 4, 0.1), torch.ones(20_001, 5)
    dropped = block._drop(ones)
    np.testing.assert_allclose((dropped == 0).float().mean(0), 0.1, atol=0.01)
    np.testing.assert_allclose(dropped.mean(0), 1, atol=0.01)
    assert block.eval()._drop(ones) is ones


def test_the_gradient_of_a_blocks_activation_is_right():
    assert torch.autograd.gradcheck(_SquaredRelu.apply, torch.randn(20).double().requires_grad_())


@torch.inference_mode()
def test_weights_round_trip(tiny_model, tmp_path):
    habits = {
        "sad": [load_model("studio").habits["sad"][0]._replace(peaks=[70.0] * 8, floors=[40.0] * 8)]
    }
    save_weights(Weights(tiny_model, habits, {"steps": 3}), tmp_path / "w.safetensors")
    loaded = load_weights(tmp_path / "w.safetensors", CPU, Studio)
    assert (loaded.habits, loaded.training) == (habits, {"steps": 3})
    expected = {name: value.half().float() for name, value in tiny_model.state_dict().items()}
    torch.testing.assert_close(loaded.model.state_dict(), expected, atol=0, rtol=0)


def test_another_kind_of_file_is_not_taken_for_weights(theme_file):
    with pytest.raises(ritornello.InputError, match="not a weights file"):
        load_weights(theme_file, CPU, Studio)
