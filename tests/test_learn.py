"""A user's own styles."""

import numpy as np
import pytest

import ritornello
from core.generate.systems import load_model
from core.learn import adapter, library, taught
from ritornello import InputError
from tests.files import theme_midi


def etude(seed):
    """Whole-tone thirds in dotted rhythm, which no built-in style has."""
    tops = 72 + 2 * (np.random.default_rng(seed).integers(-1, 2, 64).cumsum() % 6)
    onsets = np.arange(64) // 2 + np.arange(64) % 2 * 0.75
    notes = [
        (at, 0.25, top - below)
        for at, top in zip(onsets, tops.tolist(), strict=True)
        for below in (0, 4)
    ]
    return theme_midi(notes=notes)


@pytest.fixture
def fits(monkeypatch):
    """Small lessons, and a count of them."""
    calls = []
    monkeypatch.setattr(adapter, "STEPS", (12, 12))
    monkeypatch.setattr(adapter, "BATCH_WORDS", 256)
    monkeypatch.setattr(taught, "fit", lambda *given: calls.append(1) or adapter.fit(*given))
    return calls


def test_a_style_is_learned_once_and_then_works_like_any(fits):
    ritornello.learn("étude", [etude(0), etude(1)])
    assert ritornello.styles()[-1] == "étude"
    weights, unseen = load_model("studio"), [taught.song_of(ritornello.read(etude(2)))]
    model, nearest, _ = taught.taught("étude", weights, print)
    before, after = (adapter.loss_in_style(m, unseen, nearest, 2) for m in (weights.model, model))
    assert after < 0.9 * before

    (piece,) = ritornello.compose("étude", bars=4, takes=1, seed=0)
    (path,) = ritornello.compose(path="calm:2,étude:2", takes=1, seed=0)
    (variation,) = ritornello.vary(piece, style="étude", takes=1, seed=0)
    assert [take.piece.bars for take in (piece, path, variation)] == [4, 4, 4]
    assert np.median(piece.piece.notes["length"]) == 120
    assert len(fits) == 1


def test_it_is_fitted_again_for_new_weights_new_pieces_or_a_damaged_adapter(fits, untrained):
    ritornello.learn("mine", [etude(0)])
    ritornello.learn("mine", [etude(0)])
    assert (len(fits), len(library.pieces_of("mine"))) == (1, 1)
    ritornello.learn("mine", [etude(1)])
    assert (len(fits), len(library.pieces_of("mine"))) == (2, 2)
    ritornello.compose("mine", bars=1, model=untrained)
    (library.styles_folder() / "mine" / taught.ADAPTER_NAME).write_bytes(b"damaged")
    ritornello.compose("mine", bars=1, model=untrained)
    assert len(fits) == 4


@pytest.mark.parametrize(
    ("name", "pieces", "cause"),
    [
        ("../up", [etude(0)], "letters, digits"),
        ("Sad", [etude(0)], "built in"),
        ("mine", [], "from 1 to"),
        ("mine", [etude(0), theme_midi(notes=[(0, 1, 60)])], "too slight"),
    ],
)
def test_a_bad_lesson_is_refused_and_leaves_nothing_behind(name, pieces, cause):
    with pytest.raises(InputError, match=cause):
        ritornello.learn(name, pieces)
    assert not library.styles_folder().exists()
