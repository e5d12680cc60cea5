"""From a draft to a theme: leave out what a piano would not play, and find the bars and key."""

from dataclasses import replace
from itertools import islice, pairwise

import numpy as np

from core.errors import InputError
from core.limits import MAX_BARS
from core.music.keys import MAJOR_SCALE, Key, find_key
from core.music.metre import QUARTER, Metre, bars_until
from core.music.notes import HIGHEST, LOWEST, MAX_TRACKS, Notes, between, edited, without_doubles
from core.music.piece import DEFAULT_QPM, EARLY, SLOWEST_QPM, Piece, Section, Tempo, counted
from core.music.quantise import quantised
from core.music.read.draft import TOO_MANY_BARS, Draft, check_size
from core.music.read.freehand import on_own_beat
from core.music.read.midi import LOOP_MARKERS
from core.music.theme import Theme

DOUBLE_TICKS = QUARTER // 24
KEYSWITCH_CEILING = 36
MAX_NAME = 80
FASTEST_QPM = 6e7
"""A MIDI file cannot say more."""
MAX_HELD_BARS = 3
"""How many bars a last chord may add by being held."""


def tidied(draft: Draft, name: str) -> Theme:
    notes, remarks = _playable(draft)
    piece = Piece(notes, _bars(notes, draft), _tempo_map(notes, draft), pedals=tuple(draft.pedals))
    check_size(0, piece.bars + 1)
    if not draft.is_score and (found := on_own_beat(piece)):
        piece, draft = found, replace(draft, markers=())
        remarks.append(
            f"The notes do not follow the file's tempo, so the beat was found from the playing: "
            f"about {piece.qpm:.0f} quarter notes a minute."
        )
    elif piece.qpm is None:
        remarks.append(f"The file gives no tempo, so {DEFAULT_QPM:.0f} is used unless you set one.")
    if piece.bars > MAX_BARS:
        raise InputError(TOO_MANY_BARS)
    notes = piece.notes
    notes = edited(notes, length=np.minimum(notes["length"], piece.end - notes["onset"]))
    piece = replace(piece, notes=notes, stated_key=find_key(notes, draft.sharps))
    piece = _marked(piece, draft)
    tracks = tuple(" ".join(track.split()) for track in draft.tracks[:MAX_TRACKS])
    return Theme(name, piece, (*draft.remarks, *remarks), tracks)


def _marked(piece: Piece, draft: Draft) -> Piece:
    """Markers on barlines open sections, which have keys of their own if the signature changes."""
    bars = {tick: bar for bar, tick in enumerate(piece.grid.barlines[:-1].tolist())}
    named = {
        tick: " ".join(text.split())[:MAX_NAME]
        for tick, text in sorted(draft.markers)
        if tick in bars and text.strip() and text not in LOOP_MARKERS
    }
    sections, changes = [], len({key for _, key in draft.signatures}) > 1
    for start, stop in pairwise([*named, piece.end]):
        notes = between(piece.notes, start, stop)
        signed = [key for tick, key in draft.signatures if tick <= start]
        key = _key(notes, signed[-1], draft) if changes and signed and len(notes) else None
        sections.append(Section(bars[start], named[start], key))
    if draft.is_take and draft.signatures:
        piece = replace(piece, stated_key=_key(piece.notes, draft.signatures[-1][1], draft))
    ticks = piece.grid.barlines[[piece.first_bar, -1]].tolist()
    loops = set(zip(ticks, LOOP_MARKERS, strict=True)) <= set(draft.markers)
    return replace(piece, sections=tuple(sections), loops=loops)


def _key(notes: Notes, signed: Key, draft: Draft) -> Key:
    """A take's own key holds, unless its notes have since been moved out of it."""
    fits = np.isin((notes["pitch"] + signed.to_white_keys) % 12, MAJOR_SCALE).mean() > 0.7
    return signed if draft.is_take and fits else find_key(notes, signed.sharps)


def _playable(draft: Draft) -> tuple[Notes, list[str]]:
    sounding = draft.notes[draft.notes["length"] > 0]
    sounding = edited(sounding, onset=sounding["onset"].clip(0))  # a score may back up too far
    music = sounding if draft.is_score or draft.is_take else _without_keyswitches(sounding)
    music = music[(music["pitch"] >= LOWEST) & (music["pitch"] <= HIGHEST)]
    notes = without_doubles(music, DOUBLE_TICKS)
    if not len(notes):
        if draft.drum_notes:
            raise InputError("it has only drums; a theme needs pitched notes")
        raise InputError("it has no notes" + (" that a piano can play" if len(draft.notes) else ""))
    low = "{} outside the piano's range" if draft.is_score else "{} (keyswitches, or out of range)"
    left_out = [
        (draft.drum_notes, "drum note", "{}"),
        (len(sounding) - len(music), "note", low),
        (len(music) - len(notes), "doubled note", "{}"),
        (len(draft.notes) - len(sounding), "note", "{} of no length"),
    ]
    return notes, [f"Left out {text.format(counted(n, noun))}." for n, noun, text in left_out if n]


def _without_keyswitches(notes: Notes) -> Notes:
    """Drop the lowest keys if they lie an octave or more under the music, and act as no bass does.

    Sample libraries put their switches from C1 up, or lower. A bass seldom goes under E1, and then
    neither taps nor stays there.
    """
    pitches = np.unique(notes["pitch"])
    apart = pitches[:-1][(np.diff(pitches) >= 12) & (pitches[:-1] < KEYSWITCH_CEILING)]
    is_low = notes["pitch"] <= apart.max(initial=-1)
    low = notes[is_low]
    if not 0 < len(low) <= len(notes) / 2:
        return notes
    unheard = ((low["velocity"] <= 10) | (low["length"] <= QUARTER // 8)).all()
    tapped = np.median(low["length"]) <= QUARTER // 2
    huddled = low["pitch"].min() < low["pitch"].max() < 31
    return notes[~is_low] if unheard or (pitches[0] < 28 and (tapped or huddled)) else notes


def _bars(notes: Notes, draft: Draft) -> tuple[Metre, ...]:
    """Every bar up to the last that is struck, or that a note is held well into."""

    def until(end: int, most: int = 2 * MAX_BARS) -> tuple[Metre, ...]:
        return tuple(islice(bars_until(end, draft.metres), most))

    roomy = until(int(notes["onset"][-1]) + QUARTER)
    if len(roomy) == 2 * MAX_BARS:
        raise InputError(f"{TOO_MANY_BARS}; look for a stray note long after the rest")
    struck = int(quantised(Piece(notes, roomy)).notes["onset"][-1]) + 1  # it may be played early
    held = int((notes["onset"] + notes["length"]).max()) - QUARTER * 3 // 4
    return until(max(struck, held), len(until(struck)) + MAX_HELD_BARS)


def _tempo_map(notes: Notes, draft: Draft) -> tuple[Tempo, ...]:
    """Changes only. The tempo at the first note also holds for the silence before it."""
    end = (notes["onset"] + notes["length"]).max()
    latest = {
        tick: qpm
        for tick, qpm in draft.tempos
        if 0 <= tick < end and SLOWEST_QPM <= qpm <= FASTEST_QPM
    }
    changes: list[Tempo] = []
    for tick, qpm in sorted(latest.items()):
        if not changes and tick > notes["onset"][0] + EARLY:
            changes.append(Tempo(0, DEFAULT_QPM))
        if not changes or qpm != changes[-1].qpm:
            changes.append(Tempo(tick if changes else 0, qpm))
    return tuple(changes)
