"""A user's corrections to how their file was read."""

from collections.abc import Sequence
from dataclasses import replace

from core.errors import InputError
from core.music.joining import later
from core.music.keys import Key, find_key
from core.music.metre import QUARTER, Metre
from core.music.notes import edited, track_bit
from core.music.piece import EARLY, Piece, Tempo
from core.music.read.draft import check_size
from core.music.theme import Theme


def only_tracks(theme: Theme, numbers: Sequence[int]) -> Piece:
    """The notes of these tracks, counted from 1, on the same bars."""
    notes = theme.piece.notes
    notes = notes[notes["tracks"] & track_bit(list(set(numbers))).sum() > 0]
    if not len(notes):
        raise InputError(f"choose a track that has notes, from: {theme.list_tracks()}")
    key = theme.piece.key
    return replace(theme.piece, notes=notes, stated_key=find_key(notes, key.sharps))


def in_key(piece: Piece, key: Key) -> Piece:
    """The same notes, understood in this key."""
    sections = tuple(section._replace(key=None) for section in piece.sections)
    return replace(piece, stated_key=key, sections=sections)


def in_metre(piece: Piece, metre: Metre, pickup_quarters: float) -> Piece:
    """The same rhythms under new barlines, the first of which follows the pickup."""
    pickup = round(pickup_quarters * QUARTER)
    if not 0 <= pickup < metre.ticks:
        raise InputError(
            f"a pickup must be shorter than a bar of {metre}, "
            f"which is {metre.ticks / QUARTER:g} quarter notes"
        )
    entry = int(piece.grid.barlines[piece.first_bar]) - round(piece.pickup_quarters * QUARTER)
    shift = -pickup % metre.ticks - entry
    notes = later(piece.notes, shift)
    notes = edited(notes, onset=notes["onset"].clip(0))
    ends = notes["onset"] + notes["length"]
    bars = max(int(notes["onset"][-1]), int(ends.max()) - 3 * EARLY) // metre.ticks + 1
    check_size(0, bars)
    tempos = {max(tick + shift, 0) * bool(tick): qpm for tick, qpm in piece.tempos}
    pedals = ((max(down + shift, 0), up + shift) for down, up in piece.pedals)
    return Piece(
        edited(notes, length=ends.clip(max=bars * metre.ticks) - notes["onset"]),
        (metre,) * bars,
        tuple(Tempo(*change) for change in tempos.items()),
        piece.stated_key,
        tuple((down, up) for down, up in pedals if up > down),
    )
