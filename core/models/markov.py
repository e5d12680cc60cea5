"""Variation Markov's states and their graph (the variation paper's section 4.2).

A state is a place in the bar and the set of pitches that sound there, measured from the tonal
centre and folded into two octaves. It is one number, in which the place comes first, so an edge,
which always moves on within a bar, leads to a higher one.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from core.measure.variation import COARSE_GRID, snapped
from core.models.network import Stored
from core.models.remi import Measure
from core.music.metre import COMMON_TIME, QUARTER, Ints
from core.music.notes import Notes, without_doubles, without_overlaps
from core.music.piece import Piece

TWELFTH = QUARTER // 12
LONGEST = 8 * QUARTER
PITCH_BITS = 25
PITCHES = (1 << PITCH_BITS) - 1


class States(NamedTuple):
    """A piece's states, one at each onset, and their contexts: a row for each note that sounds."""

    ticks: Ints
    states: Ints
    owners: Ints
    """The index of each row's state."""
    rows: Ints
    """(Pitch above the centre, twelfths of a quarter left), the second negative if it is held."""


def centre_of(piece: Piece) -> int:
    """The tonic, or a minor key's relative major's, in the octave nearest the mean pitch."""
    tonic = piece.key.relative(minor=False).tonic
    return tonic + 12 * round((piece.notes["pitch"].mean() - tonic) / 12)


def folded(pitches: Ints) -> Ints:
    """Moved by octaves until they lie between -12 and 12."""
    return np.sign(pitches) * ((np.abs(pitches) - 1) % 12 + 1)


def states_of(piece: Piece, measures: list[Measure]) -> States:
    notes: Notes = without_overlaps(without_doubles(snapped(piece.notes, COARSE_GRID)))
    ticks = np.unique(notes["onset"])
    ends = notes["onset"] + notes["length"].clip(max=LONGEST)
    first = ticks.searchsorted(notes["onset"])
    counts = ticks.searchsorted(ends) - first
    note = np.repeat(np.arange(len(notes)), counts)
    age = np.arange(len(note)) - (counts.cumsum() - counts)[note]
    order = np.argsort(first[note] + age, kind="stable")
    note, age = note[order], age[order]
    owners, pitches = first[note] + age, notes["pitch"][note] - centre_of(piece)
    left = -((ticks[owners] - ends[note]) // TWELFTH)

    origins = np.unique([measure.origin for measure in measures])
    offsets = (ticks - origins[origins.searchsorted(ticks, "right") - 1]) % COMMON_TIME.ticks
    states = offsets // TWELFTH << PITCH_BITS
    np.bitwise_or.at(states, owners, 1 << folded(pitches) + 12)
    return States(ticks, states, owners, np.column_stack([pitches, np.where(age, -left, left)]))


@dataclass(frozen=True)
class MarkovSizes:
    states: int
    edges: int
    contexts: int
    rows: int


class Markov(Stored):
    kind = "markov"
    Config = MarkovSizes
    states: Tensor
    """In order."""
    degrees: Tensor
    """How many edges leave each state. The edges are in the order of these."""
    targets: Tensor
    seen: Tensor
    """How often each edge's transition was seen."""
    choices: Tensor
    """How many contexts each state has."""
    voices: Tensor
    """How many rows each context has."""
    rows: Tensor

    def __init__(self, config: MarkovSizes) -> None:
        super().__init__(config)
        for name, (shape, dtype) in {
            "states": ((config.states,), torch.int32),
            "degrees": ((config.states,), torch.int16),
            "targets": ((config.edges,), torch.int32),
            "seen": ((config.edges,), torch.uint8),
            "choices": ((config.states,), torch.uint8),
            "voices": ((config.contexts,), torch.uint8),
            "rows": ((config.rows, 2), torch.int8),
        }.items():
            self.register_buffer(name, torch.zeros(shape, dtype=dtype))
