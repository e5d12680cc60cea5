"""Turn written notes into playing: two hands, dynamics, pedal and a held last chord."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from core.generate.plan import Plan
from core.generate.rules import KEYS
from core.music.hands import playable
from core.music.harmony import Chords, chord_tones, find_chords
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


def performed(notes: Notes, plan: Plan, rng: np.random.Generator) -> Piece:
    """`notes` come from a writer, so their velocities are relative."""
    piece = replace(
        plan.frame, notes=playable(notes, _among(notes, plan.rules.inner, plan)), pedals=()
    )
    notes, bound = piece.notes, len(plan.rules.harmony) and not plan.rules.free_beats
    chords = _in_real_key(plan.rules.harmony, plan) if bound else find_chords(piece, passing=True)
    notes = edited(
        notes, length=_lengths(notes, chords, plan), velocity=_velocities(notes, plan, rng)
    )
    metres = piece.metres + piece.metres[-1:] * (plan.release > piece.end)
    piece = replace(piece, notes=without_overlaps(notes), metres=metres)
    if not plan.pedalled or is_single_line(notes):
        return piece
    return replace(piece, pedals=_pedalling(piece, chords, plan.rules.bass))


def _in_real_key(chords: Chords, plan: Plan) -> Chords:
    shift = plan.frame.key.to_white_keys
    return edited(chords, root=(chords["root"] - shift) % 12, bass=(chords["bass"] - shift) % 12)


def _among(notes: Notes, white: Notes, plan: Plan) -> np.ndarray:
    return np.isin(places(notes), places(white) - plan.frame.key.to_white_keys)


def _lengths(notes: Notes, chords: Chords, plan: Plan) -> Ints:
    """Let go of a note that the rules do not hold when a foreign harmony comes, or sooner."""
    onsets, lengths, rules = notes["onset"], notes["length"], plan.rules
    written = np.r_[rules.melody[: 0 if rules.lingers else None], rules.inner, rules.bass]
    free = ~_among(notes, written, plan)
    lengths = np.where(free, _clear_of_lines(notes, plan), lengths)
    if rules.max_chord == 1:
        lengths = np.minimum(lengths, np.diff(onsets, append=plan.frame.end))
    elif len(chords):
        following = chords["onset"].searchsorted(onsets, "right").clip(max=len(chords) - 1)
        room = chords["onset"][following] - onsets
        foreign = (room > 0) & ~chord_tones(chords)[following, notes["pitch"] % 12]
        lengths = np.where(foreign & free, np.minimum(lengths, room), lengths)
    if plan.release <= onsets[-1]:
        return lengths
    return np.where(
        onsets == onsets[-1], plan.release - onsets, lengths.clip(max=plan.release - onsets)
    )


def _clear_of_lines(notes: Notes, plan: Plan) -> Ints:
    """Lengths that end where the rules strike a higher bass, which the note would displace, or a
    melody note a semitone away, which it would grate on."""
    rules, lengths = plan.rules, notes["length"].copy()
    pitches = notes["pitch"] + plan.frame.key.to_white_keys
    for line, below, above in ((rules.bass, len(KEYS), -1), (rules.melody, 1, 1)):
        for onset, pitch in line[["onset", "pitch"]].tolist():
            room = onset - notes["onset"]
            in_the_way = (pitches >= pitch - below) & (pitches <= pitch + above)
            np.minimum(lengths, room, out=lengths, where=(room > 0) & in_the_way)
    return lengths


def _velocities(notes: Notes, plan: Plan, rng: np.random.Generator) -> Ints:
    barlines = plan.frame.grid.barlines
    levels = np.interp(notes["onset"], (barlines[:-1] + barlines[1:]) / 2, plan.levels)
    if len(plan.tune):
        lift = 3 * MELODY_LIFT * _among(notes, plan.tune, plan)
    else:
        lift = MELODY_LIFT * np.isin(places(notes), places(top_line(notes)))
    touch = EXPRESSION * notes["velocity"] + lift + rng.normal(0, UNEVENNESS, len(notes))
    return np.rint(levels + touch - touch.mean()).clip(16, 124).astype(np.int64)


def _pedalling(piece: Piece, chords: Chords, bass: Notes) -> tuple[tuple[int, int], ...]:
    """Change the pedal at every barline and every new chord, and with the closing bass."""
    changes = np.r_[chords["onset"], piece.grid.barlines, bass["onset"][-1:]]
    first, last = piece.notes["onset"][0], (piece.notes["onset"] + piece.notes["length"]).max()
    spans = pairwise(np.unique(changes.clip(first, last)).tolist())
    return tuple((down + PEDAL_DELAY, up) for down, up in spans if up - down > 2 * PEDAL_DELAY)
