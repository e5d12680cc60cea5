"""Cut the studio model's three tasks out of songs.

- `compose`: a passage, from its controls and usually its chords.
- `vary`: a passage, from a similar one elsewhere in its song.
- `arrange`: a passage, from its top line and usually its chords.
"""

from itertools import compress
from typing import NamedTuple

import numpy as np

from core.learn import augment
from core.learn.song import Song
from core.models import words as note_words
from core.models.brief import Brief, Cues
from core.models.controls import Controls, Guide, measure_closeness, measure_texture, name_style
from core.models.profile import NO_PROFILE, PARTS, measure_profile, read_profile
from core.music.harmony import find_chords
from core.music.keys import find_key
from core.music.melody import is_single_line
from core.music.metre import COMMON_TIME, QUARTER, Floats, Ints
from core.music.notes import between
from core.music.piece import Piece

MAX_WORDS = 448
MIN_NOTES = 8
QUARTERS = {"compose": (32, 48, 64, 64), "vary": (16, 16, 32, 32, 64), "arrange": (16, 32, 32, 64)}
"""The lengths of passage to draw from, for each task."""
GIVEN = {
    "style": 0.8,
    "family": 0.88,
    "minor": 0.9,
    "qpm": 0.9,
    "mean_density": 0.6,
    "mean_pitch": 0.6,
    "mean_pace": 0.5,
    "mean_length": 0.5,
    "peak": 0.45,
    "floor": 0.4,
    "density": 0.35,
    "pace": 0.15,
    "melody_pace": 0.2,
    "triplets": 0.25,
    "phrase_bar": 0.7,
    "bars_left": 0.75,
    "closeness": 0.95,
    "melody_closeness": 0.6,
    "rhythm_closeness": 0.6,
}
"""How often a control is shown. The rest always are. A style is never shown without its family."""
PARTS_GIVEN = (0, 0.6, 0.9, 1)
"""One of these is drawn, and each part of the profile is then shown that often."""


class Example(NamedTuple):
    words: Ints
    velocities: Floats
    """Relative to the song's mean; NaN for rests and for songs that no pianist played."""
    cues: Cues[np.ndarray]


def cut_example(song: Song, task: str, rng: np.random.Generator) -> Example | None:
    """A random example, or None if the passage drawn does not suit the task."""
    start, stop = _draw_bars(song, task, rng)
    passages = [song.piece.excerpt(start, stop)]
    if task == "vary" and rng.random() > 0.12:
        other = _draw_relative(song.piece, start, stop, rng)
        if other is None:
            return None
        passages.append(song.piece.excerpt(other, other + stop - start))
    if min(len(passage.notes) for passage in passages) < MIN_NOTES:
        return None

    # The key is the passage's own, so that a song that modulates is still written on white keys.
    around = song.piece.grid.barlines[[max(start - 4, 0), min(stop + 4, len(song.piece.metres))]]
    key = find_key(between(song.piece.notes, *around))
    passages = _augmented([passage.transposed(key.to_white_keys) for passage in passages], rng)
    if min(len(passage.notes) for passage in passages) < MIN_NOTES:
        return None
    target = passages[0]
    if task == "compose":
        brief = _composing(target, rng)
    elif task == "vary":
        brief = _varying(target, passages[1] if passages[1:] else augment.plainer(target, rng), rng)
    else:
        brief = _arranging(target, rng)

    known = brief.controls | measure_texture(target.notes, target.grid) | _place(song, start, stop)
    known |= {"minor": key.minor, "qpm": (target.qpm or np.nan) * rng.uniform(0.94, 1.06)}
    shown = {name: value for name, value in known.items() if rng.random() < GIVEN.get(name, 1)}
    if "family" not in shown:
        shown.pop("style", None)
    parts = list(compress(PARTS, rng.random(len(PARTS)) < rng.choice(PARTS_GIVEN)))
    profile = (
        read_profile(measure_profile(target.notes, target.grid), parts) if parts else NO_PROFILE
    )
    words = note_words.encode(target.notes, 0, target.end)
    velocities = np.full(len(words), np.nan)
    if song.played:
        level = song.piece.notes["velocity"].mean()
        velocities[words[:, note_words.PITCH] != note_words.REST] = target.notes["velocity"] - level
    steps = note_words.onset_steps(words)[:MAX_WORDS]
    cues = Brief(target.grid, shown, brief.guide, brief.chords, profile).cues(steps)
    return Example(words[:MAX_WORDS], velocities[:MAX_WORDS], cues)


def _draw_bars(song: Song, task: str, rng: np.random.Generator) -> tuple[int, int]:
    piece, total = song.piece, len(song.piece.metres)
    by_time = rng.choice(QUARTERS[task]) * QUARTER * total / piece.end
    bars = int(np.clip(min(by_time, 0.9 * MAX_WORDS * total / len(piece.notes)), 1, total))
    openings = [start for start, _ in song.phrases if 0 <= start <= total - bars]
    luck = rng.random()
    if luck < 0.1 and song.ends and task != "vary":
        start = total - bars
    elif luck > 0.85 or (luck > 0.5 and len(openings) > 1):
        start = int(rng.choice(openings or [0]))
    else:
        start = int(rng.integers(total - bars + 1))
    return start, start + bars


def _place(song: Song, start: int, stop: int) -> Controls:
    """What the song says about a passage: its style, and where in the form it lies."""
    bars = np.arange(start, stop)
    phrase_bar = np.full(len(bars), np.nan)
    for first, length in song.phrases:
        inside = (bars >= first) & (bars < first + length)
        phrase_bar[inside] = (bars[inside] - first) % 4
    return name_style(song.style) | {
        "unsure_bars": 0 if song.unsure_bars else np.nan,
        "phrase_bar": phrase_bar,
        "bars_left": len(song.piece.metres) - 1.0 - bars if song.ends else np.inf,
    }


def _draw_relative(piece: Piece, start: int, stop: int, rng: np.random.Generator) -> int | None:
    """The first bar of another passage that shares many of this one's notes, or its harmony."""
    notes, barlines, total, bars = piece.notes, piece.grid.barlines, len(piece.metres), stop - start
    bar = piece.grid.bar_at(notes["onset"])
    codes = (notes["onset"] - barlines[bar]) // note_words.STEP * 128 + notes["pitch"]
    mine = (bar >= start) & (bar < stop)
    present = np.zeros((bars, codes.max() + 1), bool)
    present[bar[mine] - start, codes[mine]] = True
    shared = np.array([np.bincount(bar, row, total) for row in present[:, codes]])  # [bars, total]

    chroma = np.sqrt(np.bincount(bar * 12 + notes["pitch"] % 12, minlength=total * 12))
    chroma = chroma.reshape(total, 12) - chroma.reshape(total, 12).mean(0) / 2
    chroma /= np.linalg.norm(chroma, axis=1, keepdims=True).clip(1e-9)
    counts, lengths = np.bincount(bar, minlength=total), np.diff(barlines)
    firsts = np.arange(total - bars + 1)
    theirs = firsts[:, None] + np.arange(bars)  # [passages, bars]
    dice = 2 * shared[np.arange(bars), theirs] / (counts[theirs] + counts[start:stop]).clip(1)
    harmony = (chroma[theirs] * chroma[start:stop]).sum(-1).mean(1)
    overlap = dice.mean(1)
    related = (overlap > 0.27) | ((harmony > 0.75) & (overlap > 0.08))
    alike = (lengths[theirs] == lengths[start:stop]).all(1)
    usable = np.flatnonzero(related & alike & (overlap < 0.92) & (np.abs(firsts - start) >= bars))
    if not len(usable):
        return None
    weights = overlap[usable] ** 1.5  # distant relatives far outnumber close ones
    return int(rng.choice(usable, p=weights / weights.sum()))


def _augmented(passages: list[Piece], rng: np.random.Generator) -> list[Piece]:
    luck = rng.random()
    if luck < 0.1:
        thin = augment.melody_alone if luck < 0.07 else augment.melody_and_bass
        passages = [thin(passage) for passage in passages]
    straight = all((passage.notes["onset"] % (QUARTER // 8) == 0).all() for passage in passages)
    if rng.random() < 0.25 and straight and set(passages[0].metres) == {COMMON_TIME}:
        metre, eighths = augment.RECUTS[rng.integers(len(augment.RECUTS))]
        passages = [augment.recut(passage, metre, eighths) for passage in passages]
    return passages


def _composing(target: Piece, rng: np.random.Generator) -> Brief:
    """Mostly over given chords. Now and then only the end is given, which teaches leading to it."""
    luck, grid, last = rng.random(), target.grid, len(target.metres) - 1
    if luck < 0.07:
        whole = Brief(grid, {"guide": Guide.THEME, "closeness": 1}, target.notes)
        return _guided_only_in(whole, last, last + 1)
    if luck > 0.7:
        return Brief(grid, {})
    first = max(last - int(rng.integers(3)), 0) if luck < 0.14 else 0
    chords = find_chords(target)
    controls: Controls = {"exact_chords": np.where(np.arange(last + 1) >= first, 1, np.nan)}
    return Brief(grid, controls, chords=chords[chords["onset"] >= grid.barlines[first]])


def _varying(target: Piece, theme: Piece, rng: np.random.Generator) -> Brief:
    grid, bars = target.grid, len(target.metres)
    controls = measure_closeness(theme.notes, target.notes, grid) | {"guide": Guide.THEME}
    luck = rng.random()
    if luck < 0.1 or is_single_line(theme.notes):
        return Brief(grid, controls, theme.notes)
    exact = luck < 0.85
    chords = find_chords(target if exact else theme)
    brief = Brief(grid, controls | {"exact_chords": exact}, theme.notes, chords)
    if bars < 6 or rng.random() > 0.3:
        return brief
    # A return inside a piece has new music before it, after it or both.
    return _guided_only_in(brief, int(rng.integers(bars // 2 + 1)), bars - int(rng.integers(3)))


def _guided_only_in(brief: Brief, start: int, stop: int) -> Brief:
    bars = np.arange(len(brief.grid.barlines) - 1)
    inside = np.where((bars >= start) & (bars < stop), 1, np.nan)
    controls = {
        name: value if name == "exact_chords" else value * inside
        for name, value in brief.controls.items()
    }
    guide = between(brief.guide, *brief.grid.barlines[[start, stop]])
    return Brief(brief.grid, controls, guide, brief.chords)


def _arranging(target: Piece, rng: np.random.Generator) -> Brief:
    melody, outline = augment.melody_alone(target), rng.random() < 0.25
    guide = (augment.plainer(melody, rng) if outline else melody).notes
    controls: Controls = {"guide": Guide.OUTLINE if outline else Guide.MELODY}
    if rng.random() < 0.35:
        return Brief(target.grid, controls, guide)
    return Brief(target.grid, controls | {"exact_chords": 1}, guide, find_chords(target))
