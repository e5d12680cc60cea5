"""Variation by technique. Each roughs out the variation and sets the rules that make it one.

The model then takes the rough version for its theme. All pitches are in C major or A minor.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from core.generate.rules import Rules, subdivisions
from core.music.harmony import chord_tones
from core.music.melody import bass_line, legato, top_line
from core.music.metre import QUARTER, Grid, Ints
from core.music.notes import Notes, edited, make_notes, moved, places, tops, without_doubles
from core.music.piece import DEFAULT_QPM, Piece

FASTEST_RUN = 10
FASTEST_ORNAMENT = 14
"""Notes a second."""
CROWDED = 0.7
"""A melody that strikes this share of a pulse leaves no room for anything new."""
TENOR = 48


class Rough(NamedTuple):
    notes: Notes
    rules: Rules


def ornamented(theme: Piece, rules: Rules, rng: np.random.Generator) -> Rough:
    """The whole melody, with turns and passing notes leading into about half of its notes."""
    line = legato(top_line(theme.notes))
    unit = _running_unit(theme)
    ends = line["onset"][1:]
    gaps = ends - line["onset"][:-1]
    quick = 2 * QUARTER / unit * (theme.qpm or DEFAULT_QPM) / 60
    if (gaps <= unit).sum() > CROWDED * len(gaps) and quick <= FASTEST_ORNAMENT:
        unit //= 2
    fits = (gaps == line["length"][:-1]) & (ends % unit == 0)
    counts = np.minimum(rng.choice([1, 2, 3, 3], len(gaps)), gaps // unit - 1) * fits
    counts *= (rng.random(len(gaps)) < 0.65) | (gaps == gaps.max(initial=0))
    ticks = [
        end - unit * (back + 1) for end, n in zip(ends, counts, strict=True) for back in range(n)
    ]
    return _filled_in(theme, line, np.array(ticks, np.int64), rules)


def running(theme: Piece, rules: Rules, rng: np.random.Generator) -> Rough:
    """Unbroken sixteenths, or eighths at a fast tempo, that pass through the melody."""
    return _in_even_notes(theme, subdivisions(theme.grid, _running_unit(theme)), rules)


def triplets(theme: Piece, rules: Rules, rng: np.random.Generator) -> Rough:
    """Triplet eighths, or triplet sixteenths where the beat is not a quarter."""
    simple = np.array([metre.unit <= 4 for metre in theme.metres])
    eighths, sixteenths = (subdivisions(theme.grid, QUARTER // parts) for parts in (3, 6))
    pulse = np.union1d(eighths, sixteenths[~simple[theme.grid.bar_at(sixteenths)]])
    return _in_even_notes(theme, pulse, rules)


def simpler(theme: Piece, rules: Rules, rng: np.random.Generator) -> Rough:
    """Two or three notes at a time, on the beats; on strong beats if the theme is that plain."""
    grid, onsets = theme.grid, np.unique(theme.notes["onset"])
    busy = np.isin(onsets, grid.beats, invert=True).mean() > 0.2
    weak = np.full(len(grid.beats), busy)
    if rules.max_chord == 1:  # the model has nothing to choose, so the takes would all be one
        weak ^= rng.random(len(weak)) < 0.25
    pulse = np.union1d(grid.beats[grid.strong | weak][:-1], rules.strikes)
    line = legato(_sampled(top_line(theme.notes), pulse))
    notes = without_doubles(np.r_[line, _sampled(theme.notes, pulse)])
    voices = min(rules.max_chord, 3 if len(notes) > 2.5 * tops(notes).sum() else 2)
    return Rough(notes, replace(rules, onsets=pulse, melody=line, max_chord=voices))


def in_the_bass(theme: Piece, rules: Rules, rng: np.random.Generator) -> Rough:
    """The melody in the left hand, under the theme's chords."""
    line, grid = legato(top_line(theme.notes)), theme.grid
    pitches = line["pitch"] + 12 * round((TENOR - float(np.median(line["pitch"]))) / 12)
    line = edited(line, pitch=np.where(pitches < 28, pitches % 12 + 36, pitches))
    chords = rules.harmony
    lowest = min(max(int(line["pitch"].max()) + 3, 60), 88)
    beats = grid.beats[(grid.beats >= line["onset"][0]) & (grid.beats <= line["onset"][-1])]
    beats = beats[beats >= chords["onset"][0]] if len(chords) else beats[:0]
    beat, tone = chord_tones(chords)[chords["onset"].searchsorted(beats, "right") - 1].nonzero()
    above = make_notes(beats[beat], _beat_lengths(grid, beats)[beat], lowest + (tone - lowest) % 12)
    rules = replace(rules, melody=make_notes(), bass=line, max_chord=5)
    return Rough(without_doubles(np.r_[line, above]), rules)


TECHNIQUES: dict[str, Callable[[Piece, Rules, np.random.Generator], Rough]] = {
    "ornamented": ornamented,
    "triplets": triplets,
    "running": running,
    "simpler": simpler,
    "bass": in_the_bass,
}


def _running_unit(theme: Piece) -> int:
    return QUARTER // (4 if 4 * (theme.qpm or DEFAULT_QPM) / 60 <= FASTEST_RUN else 2)


def _beat_lengths(grid: Grid, beats: Ints) -> Ints:
    return np.diff(grid.beats)[grid.beat_at(beats)]


def _sampled(notes: Notes, pulse: Ints) -> Notes:
    """The notes on the pulse. One that is held across the next pulse is moved there."""
    following = pulse[pulse.searchsorted(notes["onset"]).clip(max=len(pulse) - 1)]
    held = (following >= notes["onset"]) & (following < notes["onset"] + notes["length"])
    held &= (following == notes["onset"]) | ~np.isin(following, notes["onset"])
    return moved(notes[held], following[held])


def _in_even_notes(theme: Piece, pulse: Ints, rules: Rules) -> Rough:
    """The top line moves on every pulse, from its first note to its last, except in a pickup.

    One that does so already keeps only its notes on beats, and finds new ways between them.
    """
    opening, struck = theme.grid.barlines[theme.first_bar], theme.notes["onset"]
    pulse = np.union1d(struck[struck < opening], pulse[pulse >= opening])
    nearest = pulse[((pulse[:-1] + pulse[1:]) / 2).searchsorted(theme.notes["onset"], "right")]
    theme = theme.with_notes(moved(theme.notes, nearest))
    line = top_line(theme.notes)
    ticks = pulse[(pulse > line["onset"][0]) & (pulse < line["onset"][-1])]
    ticks = ticks[np.isin(ticks, rules.onsets)]
    if np.isin(ticks, line["onset"]).sum() > CROWDED * len(ticks):
        passing = np.isin(line["onset"], np.setdiff1d(ticks[ticks > opening], theme.grid.beats))
        theme = theme.with_notes(theme.notes[~np.isin(places(theme.notes), places(line[passing]))])
        line = line[~passing]
    line = legato(line)
    onsets = np.intersect1d(pulse, rules.onsets)
    rules = replace(rules, onsets=onsets, bass=bass_line(theme.notes)[-1:][: len(rules.bass)])
    strikes = np.intersect1d(rules.strikes, pulse)
    rules = replace(rules, strikes=np.union1d(strikes, theme.notes["onset"][:1]))
    return _filled_in(theme, line, np.setdiff1d(ticks, line["onset"]), rules)


def _filled_in(theme: Piece, line: Notes, ticks: Ints, rules: Rules) -> Rough:
    """Ornaments at these ticks, on the straight path from each note of the line to the next."""
    pitches = np.interp(ticks, line["onset"], line["pitch"]).round()
    whole = legato(
        without_doubles(np.r_[line, make_notes(ticks, np.full(len(ticks), QUARTER // 4), pitches)])
    )
    added = np.isin(whole["onset"], ticks)
    rest = theme.notes[~np.isin(places(theme.notes), places(line))]
    return Rough(
        without_doubles(np.r_[whole[~added], rest]),
        replace(rules, melody=whole[~added], ornaments=whole[added]),
    )
