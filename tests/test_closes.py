"""The tonic is the lowest note heard at a close, whatever the model would like."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import ritornello
from core.generate.compose import plan_piece
from core.generate.endings import closing_on_tonic, with_cadence
from core.generate.perform import performed
from core.generate.plan import Plan
from core.generate.repertoire import Repertoire
from core.generate.request import Compose, Vary
from core.generate.rules import KEYS, Rules, every_onset
from core.generate.systems import load_model
from core.generate.vary import plan_variation, subject_of
from core.generate.writer import Writer
from core.models.words import LENGTHS, MAX_GAP
from core.music.keys import Key
from core.music.notes import make_notes
from core.music.piece import Piece
from tests.files import MELODY, THEME, theme_midi

BARE = [*MELODY[:8], (8, 1, 76), (9, 1, 72), (10, 1, 69), (11, 1, 72)]
TUNE = [(0, 2, 74), (2, 2, 71), (4, 4, 72)]
THEMES = {
    "stops on the dominant": THEME[:16] + THEME[32:40],
    "ends on its third": [*THEME[:8], (0, 8, 43), (8, 4, 48), (8, 4, 76)],
    "a high last bass": [*THEME[:8], *((at, 2, 36) for at in range(0, 8, 2)), (8, 4, 72)],
    "bare, and suits another chord": BARE,
    "bare, and ends off the beat": [*BARE[:-1], (11, 0.5, 71), (11.5, 0.5, 72)],
    "bare and deep": [(at, length, pitch - 36) for at, length, pitch in BARE],
}
WAYS = [
    {},
    {"style": "pop"},
    {"keep": ("melody", "bass")},
    {"technique": "bass"},
    {"technique": "simpler"},
    {"technique": "running", "style": "pop"},
]


@pytest.fixture(scope="module")
def pop():
    return Repertoire(load_model("studio"), print).style("pop")._replace(pedalled=True)


def written_low_and_long(plan: Plan) -> Piece:
    """By a stand-in for the worst model: as low, as long and as often as the rules allow."""
    writer = Writer(plan, np.random.default_rng(0))
    while writer.now < writer.table.end:
        pitch = writer.choose_pitch(-50.0 * KEYS)
        gap = writer.choose_gap(-50.0 * np.arange(MAX_GAP + 1), pitch)
        length = writer.choose_length(50.0 * np.arange(len(LENGTHS)), pitch)
        writer.write((pitch, gap, length), 0)
    return performed(writer.notes(), plan, writer.rng)


def in_c(notes):
    theme = ritornello.read(theme_midi(notes=notes))
    return replace(theme, piece=replace(theme.piece, stated_key=Key.parse("C")))


def closing(notes, pop, **way) -> Plan:
    subject = subject_of(Vary(theme=in_c(notes), ending="cadence", **way))
    return plan_variation(subject, pop if "style" in way else None, np.random.default_rng(0))


def lowest_heard(piece: Piece, tick: int) -> int:
    """The pitch class, of what a finger or the pedal holds."""
    notes = piece.notes
    ends = notes["onset"] + notes["length"]
    for down, up in piece.pedals:
        ends = np.where((down < ends) & (ends < up), up, ends)
    return int(notes["pitch"][(notes["onset"] <= tick) & (ends > tick)].min()) % 12


def test_a_low_fifth_is_let_go_under_the_last_chord_and_a_high_one_is_held(pop):
    request = Compose(style="pop", bars=2, key=Key.parse("C"))
    plan = plan_piece(request, {"pop": pop}, np.random.default_rng(0))
    bass = make_notes([1920], [1920], [36])
    notes = np.r_[make_notes([1800, 1800], [360, 360], [67, 31]), bass]
    plan = replace(plan, rules=replace(plan.rules, bass=bass))
    piece = performed(notes, plan, np.random.default_rng(0))
    assert piece.notes[["pitch", "length"]].tolist() == [(67, 360), (31, 120), (36, 1920)]


@pytest.mark.parametrize("bars", [1, 2])
@pytest.mark.parametrize("key", ["F# major", "D minor"])
def test_a_new_piece_closes_over_its_tonic(pop, key, bars):
    request = Compose(style="pop", bars=bars, key=Key.parse(key))
    piece = written_low_and_long(plan_piece(request, {"pop": pop}, np.random.default_rng(0)))
    assert lowest_heard(piece, piece.notes["onset"][-1]) == piece.key.tonic


@pytest.mark.parametrize("way", WAYS, ids=str)
@pytest.mark.parametrize("name", THEMES)
def test_a_variation_with_a_cadence_closes_over_its_tonic(pop, name, way):
    piece = written_low_and_long(closing(THEMES[name], pop, **way))
    assert lowest_heard(piece, piece.notes["onset"][-1]) == 0


@pytest.mark.parametrize("way", [{"style": "pop"}, {"technique": "bass"}], ids=str)
@pytest.mark.parametrize("name", [name for name in THEMES if name.startswith("bare")])
def test_a_bare_melody_is_given_the_tonic_chord_at_its_cadence(pop, name, way):
    last = closing(THEMES[name], pop, **way).brief.chords[-1]
    assert (last["root"], last["quality"], last["bass"]) == (0, 0, 0)


def test_a_minor_tune_in_the_bass_is_under_the_triads_of_its_key():
    theme = ritornello.read(Path(__file__).parents[1] / "assets/themes/greensleeves.abc")
    subject = subject_of(Vary(theme=theme, technique="bass"))
    chords = plan_variation(subject, None, np.random.default_rng(0)).rules.harmony
    assert chords[["root", "quality"]][-1].tolist() == (9, 1)
    assert set(chords["root"]) <= {9, 11, 0, 2, 4, 5, 7}


@pytest.mark.parametrize(("bass", "closed"), [([48, 55, 52, 55], True), ([45, 55, 52, 55], False)])
def test_a_broken_chord_under_the_last_note_is_not_taken_for_the_tune(bass, closed):
    piece = in_c([*TUNE, *((at, 1, pitch) for at, pitch in enumerate([43, 50, 47, 50, *bass]))])
    ended = with_cadence(piece.piece)
    assert (ended is piece.piece) == closed
    assert ended.notes["pitch"][ended.notes["onset"] == 1920].max() == 72


def test_a_kept_melody_is_let_go_where_it_would_lie_under_the_last_bass():
    piece = in_c([(0, 4, 48), (0, 4, 64), (4, 4, 48), (4, 4, 64)]).piece
    held = make_notes([0], [3840], [21])
    rules = closing_on_tonic(Rules(every_onset(piece.grid), np.array([0]), melody=held), piece)
    assert rules.melody[["onset", "length"]].tolist() == [(0, 1920)]
    assert rules.bass[["onset", "pitch"]].tolist() == [(1920, 24)]
