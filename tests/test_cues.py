"""Length, endings, form, paths and typed chords."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ritornello
from core.generate import take as takes_module
from core.generate import writer as writer_module
from core.generate.compose import plan_piece
from core.generate.repertoire import Repertoire
from core.generate.request import Compose
from core.generate.systems import load_model
from core.measure.originality import Index
from core.measure.texture import notes_a_second
from core.measure.variation import shared_notes
from core.music.harmony import chord_tones
from core.music.keys import Key
from core.music.metre import Metre, lay_out
from core.music.symbols import key_of, name_chords, parse_chords, place_chords
from ritornello import InputError
from tests.checks import assert_rereads
from tests.test_compose import METRES

METRE = st.sampled_from(METRES[:-1])


def composed(model="studio", style="sad", **options):
    (take,) = ritornello.compose(style, model=model, **{"takes": 1, "seed": 0} | options)
    assert_rereads(take)
    return take


def last_bass(piece):
    return piece.notes["pitch"][piece.notes["onset"] == piece.notes["onset"][-1]].min() % 12


@settings(max_examples=25)
@given(st.floats(3, 14), METRE, st.sampled_from([None, 61, 140]))
def test_a_length_in_seconds_is_exact_and_ends_on_the_tonic(untrained, seconds, metre, tempo):
    take = composed(untrained, seconds=seconds, metre=metre, tempo=tempo, key="D minor")
    assert max(hand.get_end_time() for hand in take.to_pretty_midi().instruments) == pytest.approx(
        seconds, abs=0.01
    )
    assert take.piece.seconds == pytest.approx(seconds, abs=0.01)
    assert tempo in (None, take.piece.qpm)
    assert last_bass(take.piece) == 2


def test_seconds_come_in_whole_phrases_near_the_styles_tempo(untrained):
    piece = composed(untrained, seconds=45).piece
    assert piece.bars % 4 == 0
    assert 80 < piece.qpm < 130


@settings(max_examples=25)
@given(st.sampled_from(["A", "AB", "ABA", "AABA"]), st.integers(1, 10), METRE, st.booleans())
def test_any_form_has_equal_named_sections(untrained, form, bars, metre, loops):
    options = {"metre": metre, "ending": "loop" if loops else None}
    take = composed(untrained, form=form, bars=bars * len(form), **options)
    for piece in (take.piece, ritornello.read(take.midi()).piece):
        assert [s[:2] for s in piece.sections] == [(n * bars, x) for n, x in enumerate(form)]
        assert (piece.bars, piece.loops) == (bars * len(form), loops)


@pytest.mark.parametrize("size", [4, 8])
def test_a_return_varies_its_first_statement_and_a_new_letter_does_not(size):
    alike = []
    for take in ritornello.compose("pop", form="AABA", bars=4 * size, seed=0):
        first, *rest = (take.piece.excerpt(n * size, (n + 1) * size) for n in range(4))
        alike.append([shared_notes(first, section) for section in rest])
    second, bridge, last = np.mean(alike, 0)
    assert min(second, last) > bridge + 0.15
    assert np.max(alike) < 0.95


def test_a_long_piece_gets_a_form_that_comes_home(untrained):
    sections = composed(untrained, bars=44, metre="1/4").piece.sections
    assert "".join(section.name for section in sections) == "AABACA"


def test_a_path_moves_from_calm_to_tense_on_one_tempo():
    pieces = [take.piece for take in ritornello.compose(path="calm:8,tense", bars=16, seed=0)]
    calm, tense = ([piece.excerpt(start, start + 8) for piece in pieces] for start in (0, 8))
    assert np.mean(list(map(notes_a_second, tense))) > 1.4 * np.mean(
        list(map(notes_a_second, calm))
    )
    for piece, quiet, loud in zip(pieces, calm, tense, strict=True):
        assert [(s.name, s.key.minor) for s in piece.sections] == [("calm", False), ("tense", True)]
        assert (len(piece.tempos), last_bass(piece)) == (1, piece.key.tonic)
        assert quiet.key.sharps == loud.key.sharps or abs(quiet.key.sharps) == 6


def test_a_loop_keeps_moving_and_leads_back_from_the_dominant():
    for take in ritornello.compose("pop", bars=4, key="G major", ending="loop", seed=0):
        turn = take.piece.notes[take.piece.notes["onset"] >= take.piece.end - 960]
        assert np.isin(turn["pitch"] % 12, [2, 6, 9, 0]).mean() > 0.5
        assert (turn["onset"] + turn["length"]).max() <= take.piece.end


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("|| Am | F  | C G|Am ||", "Am|F|C G|Am"),
        ("F♯m7(b5) B7b9\nEmin | %", "F#m7b5 B7|Em|Em"),
        ("C6 | Dsus2 | CbM7/Gb", "Am7/C|Asus4/D|Bmaj7/F#"),
    ],
)
def test_chords_as_people_type_them(text, read):
    assert name_chords(parse_chords(text)) == read


def test_chords_imply_a_key_and_share_a_bar_as_a_player_would():
    texts = "Am | F | C G | Am", "Eb | Cm | Ab Bb7 | Eb", "Dm | Gm | A7 | Dm"
    assert [str(key_of(parse_chords(text))) for text in texts] == ["A minor", "Eb major", "D minor"]
    grid = lay_out((Metre(4, 4), Metre(3, 4), Metre(4, 4)))
    chords = place_chords(parse_chords("C G | C G | C F G"), grid)
    assert (chords["onset"] / 480).tolist() == [0, 2, 4, 6, 7, 9, 10]


@pytest.mark.parametrize("metre", ["4/4", "3/4", "6/8"])
@pytest.mark.parametrize("bars", [None, 7])
def test_typed_chords_are_followed_over_their_own_bass(untrained, metre, bars):
    text = "Bm | G | D/F# A7 | Bm"
    piece = composed(untrained, "happy", chords=text, metre=metre, bars=bars).piece
    assert (piece.bars, str(piece.key)) == (bars or 4, "B minor")
    chords = place_chords((parse_chords(text) * 2)[: piece.bars], piece.grid)
    notes = piece.notes[np.isin(piece.notes["onset"], piece.grid.beats)]
    chord = chords["onset"].searchsorted(notes["onset"], "right") - 1
    assert chord_tones(chords)[chord, notes["pitch"] % 12].all()
    basses = [notes["pitch"][notes["onset"] == at].min() % 12 for at in chords["onset"]]
    assert basses == chords["bass"].tolist()


def test_a_take_that_copies_is_written_again_from_where_it_began_to(monkeypatch):
    options = {"style": "pop", "bars": 24, "form": "ABC"}
    innocent = composed(**options)
    index = Index.of([innocent.piece.excerpt(16, 24).notes])
    for module in (takes_module, writer_module):
        monkeypatch.setattr(module, "shipped_index", lambda: index)
    assert innocent.borrowed_bars.start in (17, 18)
    assert "bars from bar 1" in innocent.describe()

    again = composed(**options)
    assert len(again.borrowed_bars) < 4
    assert shared_notes(innocent.piece.excerpt(0, 16), again.piece.excerpt(0, 16)) == 1


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"form": "AABA", "bars": 3}, "ask for 4$"),
        ({"form": "AABA", "bars": 18}, "ask for 16 or 20"),
        ({"form": "A1"}, "like AABA"),
        ({"chords": "Am | H7"}, "'H7' is not a chord.*Cm7b5"),
        ({"chords": "Cmja7"}, "did you mean C"),
        ({"chords": "C D E F G"}, "room for 4"),
        ({"bars": 8, "seconds": 20}, "not both"),
        ({"seconds": 1, "form": "AABA"}, "can last from 2.4"),
        ({"seconds": 11, "tempo": 120, "ending": "loop"}, "10.00 seconds; ask for that"),
        ({"chords": "C|F|G|C", "bars": 2}, "need 4 bars"),
        ({"chords": ["C", "F"]}, "one string"),
        ({"ending": "fade"}, "cadence, loop"),
        ({"path": "calm:8,tense:8"}, "a style.*or a path"),
        ({"style": None}, "a style.*or a path"),
        ({"style": None, "path": "calm:8,tense:8", "bars": 12}, "needs 16 bars"),
        ({"style": None, "path": "calm:8 tense"}, "like calm:8,tense:8"),
        ({"style": None, "path": "calm,tens"}, "did you mean tense"),
    ],
)
def test_a_request_that_cannot_be_met_says_what_would_work(options, advice):
    with pytest.raises(InputError, match=advice):
        ritornello.compose(**{"style": "sad"} | options)


def test_typed_chords_are_never_cut_short_and_restart_with_each_section(untrained):
    assert composed(untrained, chords="C|F|G|Am|Dm|G", seconds=30).piece.bars % 6 == 0
    piece = composed(untrained, chords="C|F|G", form="AB", bars=8).piece
    notes = piece.notes
    basses = [notes["pitch"][notes["onset"] == at].min() % 12 for at in piece.grid.barlines[:-1]]
    assert basses == [0, 5, 7, 0] * 2


@pytest.mark.parametrize(("metre", "bars", "beat"), [("3/8", 4, 2), ("4/4", 2, 2), ("4/4", 8, 24)])
def test_the_dominant_comes_before_the_close(metre, bars, beat):
    request = Compose(style="pop", bars=bars, metre=Metre.parse(metre), key=Key.parse("C"))
    styles = {"pop": Repertoire(load_model("studio"), print).style("pop")}
    plan = plan_piece(request, styles, np.random.default_rng(0))
    assert plan.brief.chords[-2][["onset", "root"]].tolist() == (plan.frame.grid.beats[beat], 7)


def test_a_takes_keys_are_read_back_from_its_file_even_where_its_notes_are_ambiguous():
    for take in ritornello.compose(path="calm:2,tense:2", takes=8, seed=0):
        piece = ritornello.read(take.midi()).piece
        assert (piece.key, piece.sections) == (take.piece.key, take.piece.sections)
