"""Rough out a new ending for a quantised theme, and hold its variations to it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from core.generate.rules import Rules
from core.music.harmony import CHORD, Chords
from core.music.joining import later
from core.music.keys import Key
from core.music.melody import is_single_line, lead, top_line
from core.music.metre import Ints
from core.music.notes import HIGHEST, LEAD, LOWEST, Notes, between, edited, make_notes, ordered
from core.music.piece import Piece


def with_cadence(theme: Piece) -> Piece:
    """Dominant to tonic into its last bar, unless the tonic is already in the bass at its end."""
    notes, grid, key = theme.notes, theme.grid, theme.key
    bare, line = is_single_line(notes), top_line(notes)
    last = max(int(grid.barlines[grid.bar_at(notes["onset"][-1:])[0]]), int(notes["onset"][0]))
    final = notes[-1:] if bare else _sounding_after(notes, notes["onset"][-1])
    broken = final if bare else _closing_triad(_sounding_after(notes, last), key)
    if any(len(chord) and chord["pitch"].min() % 12 == key.tonic for chord in (final, broken)):
        return theme

    def near(pitch: int, degree: int) -> int:
        moved = pitch + (key.tonic + degree - pitch + 6) % 12 - 6
        return moved + 12 * (moved < 28) - 12 * (moved > 100)

    top = near(int(line["pitch"][line["onset"].searchsorted(last, "right") - 1]), 0)
    low = min(near(int(final["pitch"].min()), 0), top - 12) if top >= 45 else top
    chords = [(last, theme.end, [top, top - 8 - key.minor, low])]
    strong = grid.beats[grid.strong]
    for start in strong[(strong < last) & (strong > notes["onset"][0])][-1:].tolist():
        chords.insert(0, (start, last, [top + 2, top - 1, low - 5]))
    parts = [_until(notes, chords[0][0])]
    for start, stop, pitches in chords:
        pitches = pitches[:1] if bare or low == top else pitches
        chord = make_notes(
            [start] * len(pitches), [stop - start] * len(pitches), pitches, notes["velocity"].mean()
        )
        chord["tracks"][0] = LEAD * bool(len(lead(notes)))
        parts.append(chord)
    return theme.with_notes(ordered(np.concatenate(parts)))


def ending_on_tonic(chords: Chords, melody: Piece) -> Chords:
    """A bare melody's chords with the tonic's under its last note, which others may suit too."""
    key, last = melody.key, int(melody.notes["onset"][-1])
    chords = chords[chords["onset"] <= last]
    if chords["root"][-1] == key.tonic:
        return chords
    tonic = np.array([(last, key.tonic, int(key.minor), key.tonic)], CHORD)
    return np.r_[chords[chords["onset"] < last], tonic]


def closing_on_tonic(rules: Rules, theme: Piece) -> Rules:
    """The rules with the tonic lowest in the last chord. `theme` is in its real key.

    A technique, a kept part or an added bass may each have lost the theme's own close.
    """
    shift, end = theme.key.to_white_keys, theme.end
    keys = np.arange(LOWEST, HIGHEST + 1)
    tonics = keys[keys % 12 == theme.key.tonic] + shift
    upper = np.r_[rules.melody, rules.ornaments, rules.inner]
    onsets = rules.onsets[rules.onsets <= theme.notes["onset"][-1]]
    last = int(np.r_[onsets, rules.strikes, upper["onset"], rules.bass["onset"]].max())
    rules = replace(rules, onsets=onsets)

    def tonic_near(line: Notes, among: Ints) -> Notes:
        pitch = line["pitch"][-1] if len(line) else theme.notes["pitch"].min() + shift
        return make_notes([last], [end - last], among[np.abs(among - pitch).argmin()])

    if rules.max_chord == 1:
        final = tonic_near(rules.melody, tonics)
        return replace(rules, melody=np.r_[_until(rules.melody, last), final])
    for onset, length, pitch, *_ in rules.bass[-1:].tolist():
        over = _sounding_after(np.r_[upper, rules.bass[:-1]], onset)
        if pitch in tonics and onset + length > last and (over["pitch"] > pitch).all():
            return rules
    ceiling = _sounding_after(upper, last)["pitch"].min(initial=tonics[-1])
    final = tonic_near(rules.bass, tonics[: max(int(tonics.searchsorted(ceiling)), 1)])
    melody, inner = (_clear_of(part, final) for part in (rules.melody, rules.inner))
    return replace(rules, melody=melody, inner=inner, bass=np.r_[_until(rules.bass, last), final])


def looped(theme: Piece) -> Piece:
    """Its pickup, if it has one, also closes its last bar, and so leads back to bar 1."""
    opening = int(theme.grid.barlines[theme.first_bar])
    pickup = later(_until(theme.notes, opening), theme.end - opening)
    pickup = pickup[pickup["onset"] > theme.notes["onset"][len(pickup)]]
    body = _until(theme.notes, pickup["onset"][0] if len(pickup) else theme.end)
    return replace(theme, notes=np.r_[body, pickup], loops=True)


def _until(notes: Notes, tick: int) -> Notes:
    notes = between(notes, 0, tick)
    return edited(notes, length=np.minimum(notes["length"], tick - notes["onset"]))


def _sounding_after(notes: Notes, tick: int) -> Notes:
    return notes[notes["onset"] + notes["length"] > tick]


def _closing_triad(notes: Notes, key: Key) -> Notes:
    """The notes that are struck after the last one that lies outside the tonic chord."""
    foreign = ~np.isin((notes["pitch"] - key.tonic) % 12, (0, 4 - key.minor, 7))
    return notes[notes["onset"] > notes["onset"][foreign].max(initial=-1)]


def _clear_of(notes: Notes, bass: Notes) -> Notes:
    """With nothing that is lower than this one note left to sound once it is struck."""
    lower = notes["pitch"] < bass["pitch"][0]
    return ordered(np.r_[notes[~lower], _until(notes[lower], bass["onset"][0])])


ENDINGS: dict[str, Callable[[Piece], Piece]] = {"cadence": with_cadence, "loop": looped}
