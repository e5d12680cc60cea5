"""Move played notes to the sixteenths, triplets and 32nds that were meant."""

import numpy as np

from core.music.metre import QUARTER, Ints
from core.music.notes import edited, without_doubles
from core.music.piece import Piece

SPACINGS = QUARTER // np.array([4, 3, 6, 8])
_PRIOR = np.array([0.94, 0.03, 0.015, 0.015])
WRITTEN_JITTER, PLAYED_JITTER = 6, 24
"""The typical distance, in ticks, between a note and its place."""


def quantised(piece: Piece, jitter: int | None = None) -> Piece:
    """Give each quarter note the subdivision that best explains its onsets, and snap them to it.

    How often the piece uses each subdivision is estimated too, so that a late sixteenth is not
    taken for a triplet in a piece that has none.
    """
    notes = piece.notes
    bars = piece.grid.bar_at(notes["onset"])
    barlines = piece.grid.barlines[bars]
    cells = barlines + (notes["onset"] - barlines) // QUARTER * QUARTER
    offsets = notes["onset"] - cells
    errors = np.abs(offsets[:, None] - _snap(offsets[:, None], SPACINGS))  # [notes, spacings]
    if jitter is None:
        jitter = WRITTEN_JITTER if (errors.min(1) <= 2).mean() > 0.8 else PLAYED_JITTER

    # A chord is one piece of evidence, and a finer grid has more places in which to be lucky.
    strikes = np.cumsum(np.diff(notes["onset"], prepend=0) > jitter)
    costs = np.minimum(0.5 * (errors / jitter) ** 2, 8) - np.log(SPACINGS)
    costs /= np.bincount(strikes)[strikes, None]
    _, starts, cell_of = np.unique(cells, return_index=True, return_inverse=True)
    cell_costs = np.add.reduceat(costs, starts)
    likelihood = np.exp(cell_costs.min(1, keepdims=True) - cell_costs)
    shares = _PRIOR
    for _ in range(4):
        belief = likelihood * shares
        shares = (belief / belief.sum(1, keepdims=True)).sum(0) + 16 * _PRIOR
    spacing = SPACINGS[(likelihood * shares).argmax(1)][cell_of]

    onsets = np.minimum(cells + _snap(offsets, spacing), piece.grid.barlines[bars + 1])
    lengths = np.maximum(_snap(notes["length"], spacing), spacing)
    onsets = np.minimum(onsets, piece.end - SPACINGS.min())
    return piece.with_notes(without_doubles(edited(notes, onset=onsets, length=lengths)))


def _snap(ticks: Ints, spacing: Ints) -> Ints:
    return (ticks + spacing // 2) // spacing * spacing
