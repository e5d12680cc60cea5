"""From a draft to a theme: leave out what a piano would not play, and find the bars and key."""

from dataclasses import replace
from itertools import islice

import numpy as np

from core.errors import InputError
from core.limits import MAX_BARS, MAX_TAKE_MINUTES
from core.music.keys import find_key
from core.music.metre import COMMON_TIME, QUARTER, Metre, bars_until
from core.music.notes import HIGHEST, LOWEST, Notes, edited, without_doubles
from core.music.piece import DEFAULT_QPM, EARLY, Piece, Tempo, counted
from core.music.pulse import FREE, find_pulse, on_pulse
from core.music.read.draft import TOO_MANY_BARS, Draft
from core.music.theme import Theme

DOUBLE_TICKS = QUARTER // 24
KEYSWITCH_CEILING = 36
MAX_HELD_BARS = 3
"""How many bars a last chord may add by being held. Beyond that it was never released."""
MIN_FREE_STRIKES = 10


def tidied(draft: Draft, name: str) -> Theme:
    notes, remarks = _playable(draft)
    piece = Piece(notes, _bars(notes, draft), _tempo_map(notes, draft), pedals=tuple(draft.pedals))
    if not draft.is_score and _ignores_grid(piece):
        piece = _on_own_beat(piece)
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
    return Theme(name, piece, (*draft.remarks, *remarks))


def _playable(draft: Draft) -> tuple[Notes, list[str]]:
    sounding = draft.notes[draft.notes["length"] > 0]
    keys = sounding[(sounding["pitch"] >= LOWEST) & (sounding["pitch"] <= HIGHEST)]
    music = keys if draft.is_score else _without_keyswitches(keys)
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
    """Drop taps on the lowest keys that lie an octave or more below all the music."""
    pitches = np.unique(notes["pitch"])
    apart = pitches[:-1][(np.diff(pitches) >= 12) & (pitches[:-1] < KEYSWITCH_CEILING)]
    low = notes["pitch"] <= apart.max(initial=0)
    taps = (notes["length"] <= QUARTER // 4) | (notes["velocity"] <= 10)
    return notes[~low] if taps[low].all() and low.sum() < len(notes) / 4 else notes


def _bars(notes: Notes, draft: Draft) -> tuple[Metre, ...]:
    """Every bar up to the last that is struck, or that a note is held well into."""
    last_onset = int(notes["onset"][-1])
    struck = len(tuple(islice(bars_until(last_onset + EARLY // 2, draft.metres), 2 * MAX_BARS)))
    if struck == 2 * MAX_BARS:
        raise InputError(f"{TOO_MANY_BARS}; look for a stray note long after the rest")
    held = int((notes["onset"] + notes["length"]).max()) - QUARTER // 2 + 1
    end = max(last_onset + EARLY // 2, held)
    return tuple(islice(bars_until(end, draft.metres), struck + MAX_HELD_BARS))


def _tempo_map(notes: Notes, draft: Draft) -> tuple[Tempo, ...]:
    """Changes only. The tempo at the first note also holds for the silence before it."""
    end = (notes["onset"] + notes["length"]).max()
    latest = {tick: qpm for tick, qpm in draft.tempos if 0 <= tick < end and 4 <= qpm < np.inf}
    changes: list[Tempo] = []
    for tick, qpm in sorted(latest.items()):
        if not changes and tick > notes["onset"][0] + EARLY:
            changes.append(Tempo(0, DEFAULT_QPM))
        if not changes or qpm != changes[-1].qpm:
            changes.append(Tempo(tick if changes else 0, qpm))
    return tuple(changes)


def _ignores_grid(piece: Piece) -> bool:
    """Whether the onsets gather at no subdivision of the file's beats more than chance allows."""
    onsets = piece.notes["onset"]
    onsets = onsets[np.diff(onsets, prepend=-QUARTER) > EARLY // 2]
    offsets = onsets - piece.grid.barlines[piece.grid.bar_at(onsets)]
    phases = 2 * np.pi * offsets[:, None] * np.array([1, 2, 3, 4, 6, 8, 12]) / QUARTER
    chance = np.clip(2.2 / np.sqrt(len(onsets)), 0.2, 0.55)
    return len(onsets) >= MIN_FREE_STRIKES and bool(np.cos(phases).mean(0).max() < chance)


def _on_own_beat(piece: Piece) -> Piece:
    """4/4 is what a recorder writes when nobody chose, so then three beats a bar are tried too."""
    if piece.seconds > 60 * MAX_TAKE_MINUTES:
        raise InputError(f"the performance is too long: the limit is {MAX_TAKE_MINUTES} minutes")
    metre = piece.metres[piece.first_bar]
    beats = metre.beat_ticks
    if metre == COMMON_TIME or set(beats) not in ({QUARTER}, {QUARTER * 3 // 2}) or beats[7:]:
        return on_pulse(piece, find_pulse(piece, (4, 3), FREE))
    return on_pulse(piece, find_pulse(piece, (len(beats),), FREE), beats[0])
