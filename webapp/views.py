"""A piece as the page draws and plays it. Times are ticks."""

from typing import Any

import numpy as np

from core.music.harmony import QUALITIES, implied_chords
from core.music.melody import is_single_line
from core.music.notes import PLAYED, places, without_overlaps
from core.music.piece import DEFAULT_QPM, Piece
from core.music.quantise import quantised
from core.score.musicxml import spelled
from webapp.records import Sheet

_SIGNS = {-2: "♭♭", -1: "♭", 0: "", 1: "♯", 2: "♯♯"}
_QUALITY_NAMES = [name.replace("b5", "♭5") for name in QUALITIES]


def sheet_view(sheet: bytes) -> dict[str, Any]:
    parsed = Sheet.model_validate_json(sheet)
    return view_of(parsed.music.piece(), parsed.behind.piece() if parsed.behind else None)


def view_of(piece: Piece, behind: Piece | None, ready: int | None = None) -> dict[str, Any]:
    """Each note is [onset, length, pitch, velocity, whether the theme has it too]."""
    notes = without_overlaps(piece.notes)
    old = np.r_[places(behind.notes), places(quantised(behind).notes)] if behind else []
    columns = [*(notes[name] for name in PLAYED), np.isin(places(notes), old)]
    return {
        "notes": np.column_stack(columns).tolist(),
        "barlines": piece.grid.barlines.tolist(),
        "beats": piece.grid.beats.tolist(),
        "firstBar": piece.first_bar,
        "tempos": [(0, DEFAULT_QPM), *piece.tempos],
        "pedals": piece.pedals,
        "sections": [section[:2] for section in piece.sections],
        "chords": _chord_names(piece, piece.end if ready is None else ready),
        "bare": is_single_line(notes),
        "loops": piece.loops,
        "ready": piece.end if ready is None else ready,
        "behind": view_of(behind, None) if behind else None,
    }


def _chord_names(piece: Piece, until: int) -> list[tuple[int, str]]:
    chords, names = implied_chords(piece), []
    chords = chords[(chords["onset"] < until)]
    bars = piece.grid.bar_at(chords["onset"]).tolist()
    for bar, (tick, root, quality, bass) in zip(bars, chords.tolist(), strict=True):
        if bar >= piece.first_bar:
            spellings = (spelled(pitch, piece.key_at(bar)) for pitch in (root, bass))
            above, under = (letter + _SIGNS[sharps] for letter, sharps, _ in spellings)
            names.append((tick, above + _QUALITY_NAMES[quality] + f"/{under}" * (bass != root)))
    return names
