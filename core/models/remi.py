"""REMI (Huang and Yang, 2020), with MidiTok's tokens: Bar, Position, Tempo, then Pitch, Velocity
and Duration for each note.

MidiTok itself is not called, since the trainer may need only torch and numpy; a test has it read
these tokens back. Unlike the paper's, positions hold triplets and 32nds, and velocities reach
below 40. There are no chord tokens, which the paper's decoder ignores.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from core.models.words import LENGTHS, STEP, STEPS_PER_QUARTER, length_classes
from core.music.metre import COMMON_TIME, Ints
from core.music.notes import HIGHEST, LOWEST, Notes, between, make_notes
from core.music.piece import Piece

PAD, SEP, BAR = range(3)
VELOCITIES = np.arange(7, 128, 8)
TEMPOS = np.linspace(32, 224, 25)
_EDGES = np.cumsum(
    [3, 4 * STEPS_PER_QUARTER, len(TEMPOS), HIGHEST - LOWEST + 1, len(VELOCITIES), len(LENGTHS) - 1]
)
POSITION, TEMPO, PITCH, VELOCITY, DURATION, SIZE = _EDGES.tolist()
"""Where each kind of token begins."""
MEASURE_NOTES = 64


class Measure(NamedTuple):
    """What one Bar token opens: a bar, or part of one that is too long or too dense."""

    origin: int
    """The tick of position 0."""
    start: int
    stop: int


def measures_of(piece: Piece) -> list[Measure]:
    """From the first note's bar on."""
    found, onsets = [], piece.notes["onset"]
    barlines = piece.grid.barlines[piece.grid.bar_at(onsets[:1])[0] :].tolist()
    for barline, following in pairwise(barlines):
        for origin, end in pairwise([*range(barline, following, COMMON_TIME.ticks), following]):
            crowded = between(piece.notes, origin, end)["onset"][MEASURE_NOTES::MEASURE_NOTES]
            edges = sorted({origin, *crowded.tolist(), end})
            found += [Measure(origin, start, stop) for start, stop in pairwise(edges)]
    return found


def encode(notes: Notes, measure: Measure) -> Ints:
    """One measure of quantised notes. A chord is written from the top down."""
    notes = between(notes, measure.start, measure.stop)
    steps = (notes["onset"] - measure.origin) // STEP
    columns = (
        np.where(np.diff(steps, prepend=-1) > 0, POSITION + steps, PAD),
        PITCH + notes["pitch"].clip(LOWEST, HIGHEST) - LOWEST,
        VELOCITY + notes["velocity"].clip(0, 127) // 8,
        DURATION + length_classes(notes["length"]) - 1,
    )
    tokens = np.column_stack(columns).ravel()
    return np.r_[BAR, tokens[tokens != PAD]]


def decode(tokens: Ints, measure: Measure) -> Notes:
    at = np.flatnonzero(is_pitch(tokens))
    places = np.flatnonzero((tokens >= POSITION) & (tokens < TEMPO))
    return make_notes(
        measure.origin + (tokens[places[places.searchsorted(at) - 1]] - POSITION) * STEP,
        LENGTHS[tokens[at + 2] - DURATION + 1] * STEP,
        tokens[at] - PITCH + LOWEST,
        VELOCITIES[tokens[at + 1] - VELOCITY],
    )


def is_pitch(tokens: Ints) -> np.ndarray:
    return (tokens >= PITCH) & (tokens < VELOCITY)


def tempo_token(qpm: float) -> int:
    return TEMPO + int(np.abs(TEMPOS - qpm).argmin())


def row(theme: list[Ints], variation: list[Ints], qpms: tuple[float, float]) -> Ints:
    """The theme's measures, the separator, and the variation's, then a Bar for what follows."""
    before, after = map(tempo_token, qpms)
    return np.concatenate([[before], *theme, [SEP, after], *variation, [BAR]], dtype=np.int64)
