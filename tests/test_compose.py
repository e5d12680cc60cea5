"""New pieces. What the rules promise is tested on an untrained model, and music on the real one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ritornello
from core.measure.texture import in_scale, notes_a_second, onward
from core.measure.variation import shared_notes
from core.music.hands import REACH
from core.music.keys import KEYS
from core.music.melody import top_line
from core.music.notes import places, tops
from ritornello import InputError
from tests.checks import assert_rereads

METRES = ["4/4", "3/4", "2/2", "6/8", "12/8", "5/4", "7/8", "1/4", "5/16", "3/32", "8/1"]


@pytest.fixture(scope="module")
def moods():
    styles = ("happy", "tense", "sad", "calm")
    return {
        style: [t.piece for t in ritornello.compose(style, takes=8, seed=0)] for style in styles
    }


@settings(max_examples=25)
@given(st.integers(1, 20), st.sampled_from(METRES), st.sampled_from(KEYS), st.integers(20, 400))
def test_a_take_is_what_was_asked_for(untrained, bars, metre, key, tempo):
    options = {"bars": bars, "metre": metre, "key": str(key), "tempo": tempo}
    (take,) = ritornello.compose("sad", takes=1, seed=bars, model=untrained, **options)
    assert_rereads(take)
    piece = take.piece
    assert (piece.bars, piece.pickup_quarters, piece.key, piece.qpm) == (bars, 0, key, tempo)
    assert set(map(str, piece.metres)) == {metre}
    assert piece.grid.bar_at(piece.notes["onset"][[0, -1]]).tolist() == [0, bars - 1]
    assert (piece.notes["onset"] + piece.notes["length"]).max() == piece.end


def test_the_shortest_bar_is_not_lost_at_the_end(untrained):
    (take,) = ritornello.compose("sad", bars=5, metre="1/32", takes=1, seed=0, model=untrained)
    assert take.piece.bars == 5


def test_a_piece_ends_on_its_tonic_chord(untrained):
    for take in ritornello.compose("pop", bars=3, key="F# minor", seed=0, model=untrained):
        last = take.piece.notes[take.piece.notes["onset"] >= take.piece.grid.barlines[-2]]
        assert set(last["pitch"] % 12) <= {6, 9, 1}
        assert last["pitch"].min() % 12 == 6


def test_dotted_beats_are_all_struck(untrained):
    (take,) = ritornello.compose("happy", bars=4, metre="6/8", takes=1, seed=0, model=untrained)
    assert set(range(0, 7 * 720, 720)) <= set(take.piece.notes["onset"])


def test_the_same_seed_gives_the_same_notes_and_another_does_not():
    first, again, other = (
        [take.piece.notes.tobytes() for take in ritornello.compose("calm", bars=4, seed=seed)]
        for seed in (5, 5, 6)
    )
    assert first == again
    assert len({*first, *other}) == 8


def test_a_take_does_not_depend_on_the_takes_written_beside_it(untrained):
    alone, among = (
        ritornello.compose("pop", bars=30, metre="3/4", takes=takes, seed=0, model=untrained)[0]
        for takes in (1, 3)
    )
    assert places(alone.piece.notes).tolist() == places(among.piece.notes).tolist()


@pytest.mark.parametrize("style", ritornello.STYLES)
def test_every_style_gives_music_with_dynamics(style):
    (take,) = ritornello.compose(style, bars=4, takes=1, seed=1)
    assert_rereads(take)
    assert ritornello.inspect(take.midi())["bars"] == 4
    assert take.piece.notes["velocity"].std() > 2


def test_takes_keep_to_a_scale(moods):
    assert np.mean([in_scale(piece) for pieces in moods.values() for piece in pieces]) > 0.88


def test_lively_moods_are_denser_than_quiet_ones(moods):
    density = {style: np.mean(list(map(notes_a_second, moods[style]))) for style in moods}
    assert min(density["happy"], density["tense"]) > max(density["sad"], density["calm"])


def test_momentum_carries_a_tune_onward(monkeypatch):
    shares = []
    for momentum in (0, 3):
        monkeypatch.setattr("core.generate.compose.MOMENTUM", momentum)
        takes = ritornello.compose("mozart", bars=8, takes=6, seed=0)
        shares.append(np.mean([onward(take.piece) for take in takes]))
    assert shares[1] > shares[0] + 0.1


def test_the_opening_comes_back(moods):
    pieces = [piece for pieces in moods.values() for piece in pieces]
    back, elsewhere = (
        np.mean([shared_notes(p.excerpt(0, 4), p.excerpt(start, start + 4)) for p in pieces])
        for start in (8, 6)
    )
    assert back > elsewhere + 0.2


def test_takes_are_playable(moods):
    for piece in (piece for pieces in moods.values() for piece in pieces):
        notes = piece.notes
        for chord in np.split(notes["pitch"], np.flatnonzero(tops(notes))[1:]):
            assert np.minimum(chord[0] - chord, chord - chord[-1]).max() <= REACH
        melody = np.isin(places(notes), places(top_line(notes)))
        assert notes["velocity"][melody].mean() > notes["velocity"][~melody].mean()
        assert np.isin(piece.grid.barlines[1:], [up for _, up in piece.pedals]).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"style": "sadd"}, "did you mean sad"),
        ({"bars": 0}, "bars"),
        ({"bars": 513}, "512"),
        ({"bars": 2.5}, "whole number"),
        ({"bars": 512, "tempo": 20}, "60 minutes"),
        ({"key": "H major"}, "not a key"),
        ({"metre": "4/5"}, "4/5"),
        ({"tempo": float("nan")}, "tempo"),
        ({"takes": 0}, "takes"),
        ({"seed": -1}, "seed"),
        ({"model": "missing"}, "no model"),
    ],
)
def test_a_bad_request_names_its_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        ritornello.compose(**{"style": "sad"} | options)
