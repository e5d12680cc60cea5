"""The tonic is the lowest note heard at a close, whatever the model would like."""

from dataclasses import replace

import numpy as np
import pytest

import ritornello
from core.generate.compose import plan_piece
from core.generate.perform import performed
from core.generate.plan import Plan
from core.generate.repertoire import Repertoire
from core.generate.request import Compose, Vary
from core.generate.rules import KEYS
from core.generate.systems import load_model
from core.generate.vary import plan_variation, subject_of
from core.generate.writer import Writer
from core.models.words import LENGTHS, MAX_GAP
from core.music.keys import Key
from core.music.notes import make_notes
from core.music.piece import Piece
from tests.files import MELODY, THEME, theme_midi

BARE = [*MELODY[:8], (8, 1, 76), (9, 1, 72), (10, 1, 69), (11, 1, 72)]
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
    theme = ritornello.read(theme_midi(notes=THEMES[name]))
    theme = replace(theme, piece=replace(theme.piece, stated_key=Key.parse("C")))
    subject = subject_of(Vary(theme=theme, ending="cadence", **way))
    plan = plan_variation(subject, pop if "style" in way else None, np.random.default_rng(0))
    piece = written_low_and_long(plan)
    assert lowest_heard(piece, piece.notes["onset"][-1]) == 0
