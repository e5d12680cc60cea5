"""Write a piece as a standard MIDI file."""

import json
from collections.abc import Mapping
from typing import Any

import symusic

from core.music.melody import is_single_line
from core.music.metre import QUARTER
from core.music.notes import PLAYED, Notes, without_overlaps
from core.music.piece import Piece
from core.music.read.midi import LOOP_MARKERS, SETTINGS_TAG, SUSTAIN
from core.notice import NOTICE
from core.score.staves import right_hand

TEXT, COPYRIGHT = 1, 2


def to_midi(piece: Piece) -> bytes:
    """One piano track, with the tempo map, metres, keys, sections and pedal."""
    return _written(piece, {"Piano": without_overlaps(piece.notes)})


def take_midi(piece: Piece, settings: Mapping[str, Any] | None) -> bytes:
    """The same with a track for each hand, the rights notice, and the settings that made it."""
    notes = without_overlaps(piece.notes)
    right = right_hand(notes, piece.grid) | is_single_line(notes)
    data = _written(piece, {"Right hand": notes[right], "Left hand": notes[~right]})
    # symusic can write neither event, and a copyright has to open the first track.
    events = _meta_event(COPYRIGHT, NOTICE.encode())
    if settings:
        events += _meta_event(TEXT, SETTINGS_TAG + json.dumps(settings).encode())
    size = int.from_bytes(data[18:22]) + len(events)
    return data[:18] + size.to_bytes(4) + events + data[22:]


def _meta_event(kind: int, text: bytes) -> bytes:
    shifts = range((len(text).bit_length() - 1) // 7 * 7, -1, -7)
    length = [len(text) >> shift & 0x7F | 0x80 * bool(shift) for shift in shifts]
    return bytes([0, 0xFF, kind, *length]) + text


def _written(piece: Piece, tracks: Mapping[str, Notes]) -> bytes:
    score = symusic.Score(QUARTER)
    for name, notes in tracks.items():
        if len(notes):
            track = symusic.Track(name)
            track.notes = [symusic.Note(*note) for note in notes[PLAYED].tolist()]
            track.controls = [
                symusic.ControlChange(tick, SUSTAIN, value)
                for pedal in piece.pedals
                for tick, value in zip(pedal, (127, 0), strict=True)
            ]
            score.tracks.append(track)
    score.tempos = [symusic.Tempo(tick, mspq=round(6e7 / qpm)) for tick, qpm in piece.tempos]
    score.time_signatures = [
        symusic.TimeSignature(int(piece.grid.barlines[bar]), metre.count, metre.unit)
        for bar, metre in enumerate(piece.metres)
        if bar == 0 or metre != piece.metres[bar - 1]
    ]
    keys = {0: piece.key_at(piece.first_bar)}
    for bar, name, key in piece.sections:
        score.markers.append(symusic.TextMeta(int(piece.grid.barlines[bar]), name))
        if key and key != [*keys.values()][-1]:
            keys[int(piece.grid.barlines[bar])] = key
    if piece.loops:
        ticks = int(piece.grid.barlines[piece.first_bar]), piece.end
        score.markers.extend(list(map(symusic.TextMeta, ticks, LOOP_MARKERS)))
    score.key_signatures = [
        symusic.KeySignature(t, k.sharps, int(k.minor)) for t, k in keys.items()
    ]
    return bytes(score.dumps_midi())
