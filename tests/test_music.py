"""Keys, metres, chords, lines and hands, on examples small enough to work out by hand."""

import numpy as np
import pytest

import ritornello
from core.music.hands import playable
from core.music.harmony import find_chords
from core.music.keys import KEYS, Key, find_key, to_parallel_key
from core.music.melody import bass_line, top_line
from core.music.metre import Metre, lay_out
from core.music.notes import make_notes
from core.music.quantise import quantised
from core.music.rebar import rebarred
from core.music.symbols import by_bar, name_chords, parse_chords, place_chords
from core.score.staves import right_hand
from tests.files import abc, metre, notes_of, theme_midi

THEME = ritornello.read(theme_midi()).piece


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_a_key_is_parsed_from_its_name_and_found_in_its_notes(key):
    notes = THEME.transposed(key.tonic).notes
    notes = to_parallel_key(notes, Key(key.tonic, False)) if key.minor else notes
    assert Key.parse(str(key)) == find_key(notes) == key


@pytest.mark.parametrize(
    ("text", "name", "sharps"),
    [
        ("eb", "Eb major", -3),
        ("F sharp minor", "F# minor", 3),
        ("Bbm", "Bb minor", -5),
        ("Gb", "Gb major", -6),
        ("C#", "C# major", 7),
        ("D#", "Eb major", -3),
    ],
)
def test_keys_as_people_write_them(text, name, sharps):
    assert (str(Key.parse(text)), Key.parse(text).sharps) == (name, sharps)


@pytest.mark.parametrize(
    ("text", "eighths"), [("3/4", [2, 2, 2]), ("6/8", [3, 3]), ("7/8", [2, 2, 3]), ("2/2", [2] * 4)]
)
def test_a_metres_beats(text, eighths):
    assert [ticks // 240 for ticks in Metre.parse(text).beat_ticks] == eighths


def test_chords_are_named_and_placed_again():
    piece = ritornello.read(abc("[C,EG]4 | [A,,CE]2 [B,,DFG]2 | [C,EG]4 |")).piece
    chords = find_chords(piece)
    assert name_chords(by_bar(chords, piece.grid)) == "C|Am G7/B|C"
    assert place_chords(parse_chords("C|Am G7/B|C"), piece.grid).tolist() == chords.tolist()


def test_a_bar_takes_at_most_one_chord_a_beat():
    grid = lay_out((Metre(3, 4),) * 2)
    assert name_chords(by_bar(place_chords(parse_chords("C G Am F|F"), grid), grid)) == "C G Am|F"


def test_the_outer_lines():
    piece = ritornello.read(abc("[V:1] e2 d2 | c2 e2 |\n[V:2] C,2 G,,2 | C,/G,/E,/G,/ C,2 |")).piece
    assert top_line(piece.notes)["pitch"].tolist() == [76, 74, 72, 76]
    assert bass_line(piece.notes)["pitch"].tolist() == [48, 43, 48, 48]


def test_quantising_tells_triplets_from_late_sixteenths():
    meant = np.r_[np.arange(0, 1920, 120), np.arange(1920, 3840, 160)]
    slips = np.random.default_rng(0).integers(0, 25, len(meant))
    piece = THEME.with_notes(make_notes(meant + slips, np.full(len(meant), 100), 60 + meant % 7))
    assert quantised(piece).notes["onset"].tolist() == meant.tolist()


def test_quantising_stays_on_the_grid_after_a_bar_of_odd_length():
    notes = [(k / 3, 0.3, 60 + k) for k in range(7)] + [(2.49, 0.3, 70), (2.5, 3, 48)]
    piece = ritornello.read(theme_midi(metre(3, 4, at=2.5), notes=notes, time=(5, 8))).piece
    assert quantised(piece).notes["onset"][-2:].tolist() == [1200, 1200]


@pytest.mark.parametrize(
    ("source", "body", "target", "onsets"),
    [
        ("4/4", "C D E F |", "3/4", [0, 1, 2, 2.5]),
        ("4/4", "C D E F |", "6/8", [0, 1, 1.5, 2.5]),
        ("4/4", "(3C/D/E/ F G2 |", "3/4", [0, 1 / 3, 2 / 3, 1, 2]),
        ("3/4", "C D E |", "4/4", [0, 2, 3]),
        ("6/8", "C/D/E/ F/G/A/ |", "4/4", [0, 1, 1.5, 2, 3, 3.5]),
    ],
)
def test_a_new_metre_keeps_the_notes_and_their_accents(source, body, target, onsets):
    piece = ritornello.read(abc(body * 2, source)).piece
    recast = rebarred(piece, Metre.parse(target))
    bar = Metre.parse(target).ticks / 480
    assert [at for at, _, _ in notes_of(recast)] == pytest.approx(
        onsets + [at + bar for at in onsets]
    )
    assert recast.notes["pitch"].tolist() == piece.notes["pitch"].tolist()


@pytest.mark.parametrize(
    ("chord", "kept"),
    [
        ([84, 79, 60, 43, 36], [84, 79, 43, 36]),
        ([72, 43, 40, 36], [72, 43, 36]),
        ([76, 72, 67, 55, 48], [76, 72, 67, 55, 48]),
    ],
    ids=["out of reach", "mud", "fine"],
)
def test_two_hands_keep_the_outer_notes(chord, kept):
    notes = make_notes([0] * len(chord), [480] * len(chord), chord)
    assert playable(notes, np.zeros(len(notes), bool))["pitch"].tolist() == kept


def test_a_note_that_has_to_stay_takes_a_finger_from_the_others():
    chord = np.array([78, 76, 73, 71, 68, 66, 46])
    notes = make_notes([0] * len(chord), [480] * len(chord), chord)
    assert playable(notes, chord == 66)["pitch"].tolist() == [78, 76, 73, 71, 66, 46]


def test_hands_share_a_chord_anew_inside_a_beat_if_they_must():
    notes = make_notes([0, 0, 0, 240, 240, 240], [240] * 6, [84, 64, 55, 63, 36, 24])
    assert notes["pitch"][right_hand(notes, THEME.grid)].tolist() == [84, 63]


def test_alberti_bass_under_a_held_tune_is_no_part_of_it():
    score = abc("V:1\nc2 e g | B3/2 c/4d/4 c2 |\nV:2\nC/G/E/G/ C/G/E/G/ | D/G/F/G/ C/G/E/G/ |")
    line = top_line(ritornello.read(score).piece.notes)
    assert line["pitch"].tolist() == [72, 76, 79, 71, 72, 74, 72]


def test_only_a_full_chord_over_a_new_bass_is_a_passing_one():
    def roots(chords):
        notes = [(at, 1, pitch) for at, chord in enumerate(chords) for pitch in chord]
        piece = ritornello.read(theme_midi(notes=notes)).piece
        return find_chords(piece, passing=True)["root"].tolist()

    assert roots([(48, 64, 67), (43, 62, 71), (45, 64, 72), (41, 60, 69)]) == [0, 7, 9, 5]
    assert roots([(36, 48), (55, 60, 64), (36, 48), (55, 60, 64)]) == [0]
