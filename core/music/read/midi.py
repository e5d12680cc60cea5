"""Standard MIDI files, through symusic, after mending what it would refuse or lose."""

import json
import re
import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import symusic
from numpy.typing import ArrayLike

from core.errors import InputError
from core.limits import MAX_BARS
from core.music.keys import Key
from core.music.metre import QUARTER, Floats, Metre
from core.music.notes import make_notes
from core.music.piece import DEFAULT_QPM, EARLY, Tempo, counted
from core.music.read.draft import TOO_MANY_BARS, Draft, check_size
from core.notice import NOTICE

FRAME_RATES = {24: 24.0, 25: 25.0, 29: 29.97, 30: 30.0}
SUSTAIN = 64
LOOP_MARKERS = ("loopStart", "loopEnd")
SETTINGS_TAG = b"Ritornello settings 1: "
"""Opens a text event, which goes on in JSON. The number is the format's version."""
FIRST_UNPITCHED_PROGRAM = 115
_DRUM_NAME = re.compile(
    r"(?<![a-z])(drum(kit)?|perc(ussion)?|kick|snare|hi-?hat|clap|click|metronome)s?(?![a-z])", re.I
)
_PITCHED_NAME = re.compile(r"steel|organ|lead|piano|melod", re.I)
_END_OF_TRACK = b"\xff\x2f\0"
# symusic drops a note that is never released. So every track is made to end by releasing all keys,
# after a wait that marks those notes out.
_NEVER = 2**28 - 1
_RELEASE_ALL = b"\xff\1\0\xff\xff\xff\x7f" + b"".join(
    bytes([0x80 + channel, pitch, 0, 0]) for channel in range(16) for pitch in range(128)
)
_DATA_AFTER_SYSEX = re.compile(rb"\xf7[\x80-\xff]{0,3}[\0-\x7f]{2}")
_EVENT = re.compile(
    rb"([\x80-\xff]{0,3}[\0-\x7f])"  # the time since the last event
    rb"(?:(\xff.|\xf0|\xf7)([\x80-\xff]{0,3}[\0-\x7f])|([\x80-\xef])?)",
    re.S,
)
_MAX_TRACKS = 1024
_CUT_SHORT = "the MIDI file is cut short; export or download it again"


def read_midi(data: bytes) -> Draft:
    return replace(draft_of(*open_score(data)), is_take=NOTICE.encode() in data)


def settings_in(data: bytes) -> dict[str, Any] | None:
    """What a take's file says it was made with. Nothing about them has been checked."""
    text = data.partition(SETTINGS_TAG)[2].decode("latin-1")
    with suppress(ValueError, RecursionError):
        settings, _ = json.JSONDecoder().raw_decode(text)
        return settings if isinstance(settings, dict) else None
    return None


def open_score(data: bytes) -> tuple[Any, Callable[[ArrayLike], Floats]]:
    """A symusic score, and the function that turns its times into our ticks."""
    if len(data) < 14:
        raise InputError(_CUT_SHORT)
    header_size, _, count, division = struct.unpack_from(">IHHH", data, 4)
    tracks = _tracks(data, 8 + header_size, count)
    rate = FRAME_RATES.get(256 - (division >> 8), 0) * (division & 0xFF)
    if not (rate if division & 0x8000 else division):
        raise InputError("the MIDI file is damaged: its time unit or frame rate is impossible")
    header = struct.pack(">4sIHHH", b"MThd", 6, 1, len(tracks), division & 0x7FFF)
    try:
        score = symusic.Score.from_midi(header + b"".join(tracks), sanitize_data=True)
    except (RuntimeError, ValueError, IndexError, MemoryError) as error:
        raise InputError("the MIDI file is damaged: one of its events cannot be read") from error
    if not division & 0x8000:
        return score, lambda times: np.asarray(times, float) * QUARTER / division

    # SMPTE times are in frames, so the tempo map says where the beats are.
    tempos = [(0, DEFAULT_QPM), *((t.time, t.qpm) for t in score.tempos if t.mspq > 0)]
    starts, qpms = np.array([*tempos, (2**32, 1)]).T
    ticks = np.r_[0, np.cumsum(np.diff(starts) / rate * qpms[:-1] / 60 * QUARTER)]
    return score, lambda times: np.interp(np.asarray(times, float), starts, ticks)


def _tracks(data: bytes, offset: int, count: int) -> list[bytes]:
    """The track chunks, skipping chunks of other kinds and whatever follows the last."""
    if count > _MAX_TRACKS:
        raise InputError(f"the MIDI file has too many tracks: the limit is {_MAX_TRACKS:,}")
    tracks: list[bytes] = []
    while len(tracks) < count:
        kind, size = data[offset : offset + 4], int.from_bytes(data[offset + 4 : offset + 8])
        body = data[offset + 8 : offset + 8 + size]
        offset += 8 + size
        if offset > len(data):
            raise InputError(_CUT_SHORT)
        if kind == b"MTrk":
            if _DATA_AFTER_SYSEX.search(body):
                body = _without_sysex(body)
            if body.endswith(_END_OF_TRACK):
                body = body.removesuffix(_END_OF_TRACK) + _RELEASE_ALL + _END_OF_TRACK
            tracks.append(kind + len(body).to_bytes(4) + body)
    return tracks


def _without_sysex(track: bytes) -> bytes:
    """Turn system-exclusive events into empty text: symusic loses running status after them."""
    parts, offset, done, status = [], 0, 0, 0x90
    last = track.rfind(b"\xf7")
    while offset < last and (event := _EVENT.match(track, offset)):
        if event[2]:
            size = reduce(lambda total, byte: total << 7 | byte & 0x7F, event[3], 0)
        else:
            status = event[4][0] if event[4] else status
            size = 1 if 0xC0 <= status < 0xE0 else 2
        offset = event.end() + size
        if event[2] in (b"\xf0", b"\xf7"):
            parts += [track[done : event.end(1)], b"\xff\x01\0"]
            done = offset
    return b"".join([*parts, track[done:]])


def draft_of(score: Any, to_ticks: Callable[[ArrayLike], Floats]) -> Draft:
    tracks = [track for track in score.tracks if not track.is_drum and len(track.notes)]
    tracks = [track for track in tracks if not _seems_unpitched(track)] or tracks
    total = sum(len(track.notes) for track in tracks)
    check_size(total)
    columns = [track.notes.numpy() for track in tracks]
    for column in columns:
        _pair_lost_releases(column)
    time, duration, pitch, velocity = (
        np.concatenate([[], *(column[name] for column in columns)])
        for name in ("time", "duration", "pitch", "velocity")
    )
    if (time < 0).any() or (duration < 0).any():  # past what symusic's 32 bits can count
        raise InputError(TOO_MANY_BARS)
    onsets, stuck = to_ticks(time), duration >= _NEVER
    ends = to_ticks(time + duration * ~stuck)
    strikes = np.r_[np.sort(onsets), max(ends.max(initial=0), onsets.max(initial=0) + QUARTER)]
    ends[stuck] = strikes[strikes.searchsorted(onsets[stuck] + EARLY)]
    metres = []
    for event in score.time_signatures:
        with suppress(InputError):  # an impossible signature is ignored, as players ignore it
            metres.append(
                (round(float(to_ticks(event.time))), Metre(event.numerator, event.denominator))
            )
    tempos = score.tempos.numpy()
    usable = tempos["mspq"] > 0
    ticks = np.rint(to_ticks(tempos["time"][usable])).astype(int).tolist()
    # Sequencers write C major when nobody chose a key, so only another signature is evidence.
    sharps = [event.key for event in score.key_signatures[:1] if 0 < abs(event.key) <= 7]
    numbers = np.repeat(np.arange(len(tracks)) + 1, [len(track.notes) for track in tracks])
    return Draft(
        make_notes(onsets, ends - onsets, pitch, velocity, numbers),
        metres,
        list(map(Tempo, ticks, (6e7 / tempos["mspq"][usable]).round(3).tolist())),
        sharps=sharps[0] if sharps else None,
        pedals=_pedals(tracks, to_ticks, round(ends.max(initial=0))),
        markers=[
            (round(float(to_ticks(mark.time))), mark.text) for mark in score.markers[:MAX_BARS]
        ],
        signatures=[
            (round(float(to_ticks(sign.time))), Key.of_signature(sign.key, bool(sign.tonality)))
            for sign in score.key_signatures[:MAX_BARS]
        ],
        tracks=[track.name for track in tracks],
        drum_notes=score.note_num() - total,
        remarks=[f"Cut short {counted(stuck.sum(), 'stuck note')}."] if stuck.any() else [],
    )


def _pair_lost_releases(notes: dict[str, np.ndarray]) -> None:
    """After a lost release, symusic gives each strike of that key the release of the next."""
    time, duration = notes["time"], notes["duration"]
    for pitch in np.unique(notes["pitch"][duration >= _NEVER]):
        strikes = np.flatnonzero(notes["pitch"] == pitch)
        for later, earlier in pairwise(strikes[np.argsort(time[strikes])][::-1]):
            overlap = time[earlier] + duration[earlier] - time[later]
            if duration[later] >= _NEVER > duration[earlier] and overlap > 0:
                duration[earlier], duration[later] = _NEVER, overlap


def _seems_unpitched(track: Any) -> bool:
    """DAWs export drums on any channel."""
    named = _DRUM_NAME.search(track.name) and not _PITCHED_NAME.search(track.name)
    return track.program >= FIRST_UNPITCHED_PROGRAM or bool(named)


def _pedals(
    tracks: list[Any], to_ticks: Callable[[ArrayLike], Floats], end: int
) -> list[tuple[int, int]]:
    """The pedalling of the first track that has any."""
    for track in tracks:
        controls = track.controls.numpy()
        sustain = controls["number"] == SUSTAIN
        down = np.r_[False, controls["value"][sustain] >= 64, False]
        times = np.r_[controls["time"][sustain], 2**31 - 1][np.diff(down)]
        if len(times):
            spans = np.rint(to_ticks(times).clip(max=end)).astype(int).reshape(-1, 2)
            return [(start, stop) for start, stop in spans.tolist() if stop > start]
    return []
