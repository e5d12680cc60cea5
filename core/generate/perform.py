"""Turn written notes into playing: dynamics, pedal and a held last chord."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from core.generate.sketch import Sketch
from core.music.harmony import find_chords
from core.music.melody import is_single_line, top_line
from core.music.metre import QUARTER, Ints
from core.music.notes import Notes, edited, places, without_overlaps
from core.music.piece import Piece

EXPRESSION = 1.25
"""The model predicts the average pianist, who is flatter than any real one."""
UNEVENNESS = 2.0
MELODY_LIFT = 5
PEDAL_DELAY = QUARTER // 6
"""The pedal comes up as a harmony arrives and goes down again this much later."""


def performed(notes: Notes, sketch: Sketch, rng: np.random.Generator) -> Piece:
    """`notes` come from a writer, so their velocities are relative."""
    last = notes["onset"] == notes["onset"][-1]
    held = np.maximum(notes["length"], (sketch.release - notes["onset"]) * last)
    notes = edited(notes, length=held, velocity=_velocities(notes, sketch, rng))
    piece = replace(sketch.frame, notes=without_overlaps(notes), pedals=())
    if not sketch.pedalled or is_single_line(notes):
        return piece
    return replace(piece, pedals=_pedalling(piece))


def _velocities(notes: Notes, sketch: Sketch, rng: np.random.Generator) -> Ints:
    barlines = sketch.frame.grid.barlines
    levels = np.interp(notes["onset"], (barlines[:-1] + barlines[1:]) / 2, sketch.levels)
    melody = np.isin(places(notes), places(top_line(notes)))
    touch = EXPRESSION * notes["velocity"] + MELODY_LIFT * melody
    touch += rng.normal(0, UNEVENNESS, len(notes))
    return np.rint(levels + touch - touch.mean()).clip(16, 124).astype(np.int64)


def _pedalling(piece: Piece) -> tuple[tuple[int, int], ...]:
    """Change the pedal at every barline and every new chord."""
    changes = np.union1d(find_chords(piece)["onset"], piece.grid.barlines)
    first, last = piece.notes["onset"][0], (piece.notes["onset"] + piece.notes["length"]).max()
    changes = np.unique(changes.clip(first, last)).tolist()
    spans = pairwise(changes)
    return tuple((down + PEDAL_DELAY, up) for down, up in spans if up - down > 2 * PEDAL_DELAY)
