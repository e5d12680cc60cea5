"""Redoing bars, continuing, new endings, suites and layers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ritornello
from core.generate.take import save_takes
from core.measure.texture import in_scale
from core.measure.variation import shared_notes
from core.music.harmony import chord_tones, implied_chords
from core.music.melody import is_single_line, top_line
from core.music.notes import PLAYED, between
from core.music.symbols import by_bar, name_chords
from ritornello import InputError
from tests import files
from tests.checks import assert_rereads
from tests.files import THEME, theme_midi
from tests.test_cues import last_bass
from tests.test_vary import EXAMPLES, SONG, THEMES, holds

SHORT = {name: data for name, data in THEMES.items() if name not in ("200 bars", "a long silence")}
JIG = ritornello.read(EXAMPLES / "greensleeves.abc")
ONE = {"takes": 1, "seed": 0}


def rows(notes):
    return set(notes[PLAYED].tolist())


@pytest.mark.parametrize("name", SHORT)
@pytest.mark.parametrize("where", ["first", "middle", "last"])
def test_redone_bars_change_and_all_the_rest_stays(untrained, name, where):
    theme = ritornello.read(SHORT[name]).piece
    bar = {"first": 1, "middle": (theme.bars + 1) // 2, "last": theme.bars}[where]
    start, stop = theme.grid.barlines[theme.first_bar + bar - 1 :][:2] - 59
    if not len(between(theme.notes, start, stop)):
        with pytest.raises(InputError, match="no notes"):
            ritornello.redo(SHORT[name], bar)
        return
    (take,) = ritornello.redo(SHORT[name], bar, model=untrained, **ONE)
    piece = ritornello.read(take.midi()).piece
    assert (piece.metres, piece.tempos, piece.bars) == (theme.metres, theme.tempos, theme.bars)
    for part in ((-99, start), (stop, theme.end)):
        assert rows(between(piece.notes, *part)) == rows(between(theme.notes, *part))
    assert rows(between(piece.notes, start, stop)) - rows(theme.notes) or name == "one note"


def test_redone_bars_join_the_tune_and_keep_the_key_in_any_mood():
    for take in ritornello.redo(SONG, "3-4", style="happy", seed=0):
        line = top_line(take.piece.notes)
        joins = line["onset"].searchsorted(take.piece.grid.barlines[[2, 4]])
        assert np.abs(line["pitch"][joins] - line["pitch"][joins - 1]).max() <= 12
        assert (take.piece.key, take.piece.qpm) == (SONG.piece.key, SONG.piece.qpm)
        assert in_scale(take.piece) > 0.9


@pytest.mark.parametrize("name", SHORT)
def test_a_continuation_adds_bars_and_closes(untrained, name):
    theme = ritornello.read(SHORT[name]).piece
    (take,) = ritornello.extend(SHORT[name], bars=3, model=untrained, **ONE)
    assert_rereads(take)
    assert take.piece.metres == theme.metres + theme.metres[-1:] * 3
    assert rows(between(take.piece.notes, 0, theme.end)) == rows(theme.notes)
    assert last_bass(take.piece) == theme.key.tonic
    assert is_single_line(take.piece.notes) or not is_single_line(theme.notes)


@pytest.mark.parametrize("pitches", [(21, 22, 24, 21), (108, 107, 105, 108)])
def test_a_bare_melody_at_the_keyboards_end_is_continued_on_it(untrained, pitches):
    theme = theme_midi(notes=[(at, 1, pitch) for at, pitch in enumerate(pitches * 4)])
    (take,) = ritornello.extend(theme, bars=2, model=untrained, **ONE)
    assert 21 <= take.piece.notes["pitch"].min() <= take.piece.notes["pitch"].max() <= 108


def test_a_continuation_keeps_the_texture_and_brings_the_theme_back():
    pieces = [take.piece for take in ritornello.extend(SONG, bars=16, seed=0)]
    new, back = (
        np.mean([shared_notes(SONG.piece, piece.excerpt(start, start + 8)) for piece in pieces])
        for start in (8, 16)
    )
    assert back > new + 0.2
    assert all(2 < len(piece.notes) / len(SONG.piece.notes) < 4 for piece in pieces)


def test_a_take_can_be_continued_to_a_length_over_typed_chords(untrained):
    (start,) = ritornello.compose("calm", bars=4, tempo=100, key="C", **ONE)
    (take,) = ritornello.extend(start, seconds=17, chords="F | G/B | Am", model=untrained, **ONE)
    assert take.piece.seconds == pytest.approx(17, abs=0.01)
    assert last_bass(take.piece) == 9


@pytest.mark.parametrize("notes", [THEME[:16] + THEME[32:40], THEME[:16]], ids=["full", "bare"])
def test_a_theme_that_stops_on_the_dominant_can_be_given_a_cadence(untrained, notes):
    own, closed = (
        ritornello.vary(theme_midi(notes=notes), ending=ending, model=untrained, **ONE)[0].piece
        for ending in (None, "cadence")
    )
    assert last_bass(own) != own.key.tonic == last_bass(closed)
    assert closed.bars == own.bars == 4


def test_a_loops_pickup_also_closes_its_last_bar(untrained):
    (take,) = ritornello.vary(JIG, ending="loop", keep="melody", model=untrained, **ONE)
    piece, pickup = ritornello.read(take.midi()).piece, JIG.piece.notes[0]
    assert (piece.loops, piece.bars, piece.pickup_quarters) == (True, JIG.piece.bars, 0.5)
    assert top_line(piece.notes)[-1][["onset", "pitch"]].tolist() == (
        piece.end - 240,
        pickup["pitch"],
    )


@settings(max_examples=60)
@given(
    notes=st.lists(
        st.tuples(st.integers(0, 120), st.integers(1, 60), st.integers(21, 108)),
        min_size=1,
        max_size=10,
    ),
    time=st.sampled_from([(4, 4), (3, 4), (6, 8), (5, 8), (7, 16)]),
    job=st.sampled_from(["cadence", "loop", "extend", "suite", "layers"]),
)
def test_any_theme_can_be_reworked_in_any_way(untrained, notes, time, job):
    theme = theme_midi(
        notes=[(at / 12, length / 12, pitch) for at, length, pitch in notes], time=time
    )
    write, options = {
        "extend": (ritornello.extend, {"bars": 10}),
        "suite": (ritornello.suite, {"variations": "3/4,triplets+sad"}),
        "layers": (ritornello.layers, {"styles": "calm"}),
    }.get(job, (ritornello.vary, {"ending": job}))
    (take,) = write(theme, model=untrained, **options, **ONE)
    assert_rereads(take)
    assert (take.piece.notes["onset"] + take.piece.notes["length"]).max() <= take.piece.end


def test_a_suite_is_one_piece_with_headings_that_survive_a_redo(untrained):
    (take,) = ritornello.suite(JIG, "ornamented,major,3/4+tense", model=untrained, seed=0)
    bars, piece = JIG.piece.bars, take.piece
    assert holds(piece, JIG.piece.notes)
    assert [section.bar for section in piece.sections[:3]] == [1, 1 + bars, 1 + 2 * bars]
    assert (str(piece.metres[-1]), len(piece.tempos)) == ("3/4", 2)

    (again,) = ritornello.redo(take.midi(), (2 * bars + 2, 2 * bars + 3), **ONE)
    names = ["Theme", "Variation 1: ornamented", "Variation 2: major", "Variation 3: 3/4, tense"]
    assert [section.name for section in again.piece.sections] == names
    assert [section.key.minor for section in piece.sections] == [True, True, False, True]


def test_a_bare_melody_implies_plain_chords():
    piece = ritornello.read(files.abc("C E G E | F A c A | B d G B | c4 |")).piece
    assert name_chords(by_bar(implied_chords(piece), piece.grid)) == "C|F|G|C"


@pytest.mark.parametrize("theme", [SONG, JIG], ids=["with chords", "bare"])
def test_layers_share_bars_tempo_tune_and_chords(theme):
    takes = ritornello.layers(theme, "calm,tense", seed=0)
    passage, (calm, tense) = takes[0].request.passage, (take.piece for take in takes)
    chords = implied_chords(passage)
    for piece in (calm, tense):
        assert (piece.metres, piece.tempos, piece.key) == (
            passage.metres,
            passage.tempos,
            passage.key,
        )
        assert piece.loops
        assert holds(piece, top_line(passage.notes))
        others = piece.notes[
            ~np.isin(piece.notes[["onset", "pitch"]], passage.notes[["onset", "pitch"]])
        ]
        others = others[np.isin(others["onset"], piece.grid.beats)]
        chord = chords["onset"].searchsorted(others["onset"], "right") - 1
        assert chord_tones(chords)[chord, others["pitch"] % 12].all()
    assert len(tense.notes) > 1.2 * len(calm.notes)
    assert [take.stem for take in takes] == [f"{theme.stem}-calm", f"{theme.stem}-tense"]


@pytest.mark.parametrize(
    ("write", "options", "advice"),
    [
        (ritornello.redo, {"bars": "8-9"}, "choose from 1-8"),
        (ritornello.redo, {"bars": 2, "technique": "3/4"}, "use vary"),
        (ritornello.redo, {"bars": range(3, 6)}, "like '5-8'"),
        (ritornello.extend, {"seconds": 10}, "already lasts"),
        (ritornello.extend, {"bars": 513}, "512"),
        (ritornello.suite, {"variations": ""}, "like ornamented"),
        (ritornello.suite, {"variations": "minor,sadd"}, "did you mean sad"),
        (ritornello.suite, {"variations": "sad+calm"}, "one technique and one style"),
        (ritornello.suite, {"variations": ["free"] * 64}, "room for 63"),
        (ritornello.layers, {"styles": "calm,calm"}, "different styles"),
    ],
)
def test_a_request_that_cannot_be_met_says_what_would_work(write, options, advice):
    with pytest.raises(InputError, match=advice):
        write(SONG, **options)


def test_redoing_the_last_bar_keeps_the_cadence(untrained):
    takes = ritornello.redo(SONG, 8, model=untrained, seed=0)
    assert {last_bass(take.piece) for take in takes} == {SONG.piece.key.tonic}


def test_redoing_a_bar_keeps_what_is_tied_into_a_silent_one(untrained):
    (take,) = ritornello.redo(THEMES["a held last chord"], "8-9", model=untrained, **ONE)
    assert ritornello.inspect(take.midi())["bars"] == 10


def test_a_short_last_bar_does_not_set_a_continuations_metre(untrained):
    theme = theme_midi(files.metre(2, 4, at=9), notes=files.in_bars(3, 3, 3, 2), time=(3, 4))
    (take,) = ritornello.extend(theme, bars=2, model=untrained, **ONE)
    assert list(map(str, take.piece.metres[3:])) == ["2/4", "3/4", "3/4"]


def test_a_suite_loses_no_note_to_a_pickup(untrained):
    theme = ritornello.read(files.abc("G A B|c2 e2|d2 B2|c2 d2|e d c2|]"))
    (take,) = ritornello.suite(theme, "triplets + happy", model=untrained, seed=0)
    assert holds(take.piece, theme.piece.notes)


def test_the_layers_of_a_set_get_one_number(untrained, tmp_path):
    (tmp_path / "evening-song-calm-3.mid").touch()
    takes = ritornello.layers(SONG, "tense,calm", bars=1, takes=2, model=untrained, seed=0)
    assert [path.stem[-1] for path in save_takes(takes, tmp_path, None, False)] == list("4455")
