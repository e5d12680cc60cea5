"""Draw a piano roll as SVG."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from core.music.metre import QUARTER
from core.music.notes import Notes
from core.music.piece import Piece

LEFT, TOP = 30, 18
"""Margins in pixels, for the names of octaves and the numbers of bars."""
KEYS_HEIGHT, VELOCITY_HEIGHT = 190, 28
MIN_WIDTH, MIN_QUARTER_WIDTH = 880, 11
BLACK_KEYS = (1, 3, 6, 8, 10)
INK, THEME_INK = "#2563eb", "#f59e0b"


@dataclass(frozen=True)
class _Frame:
    low: int
    high: int
    tick_width: float

    @property
    def row(self) -> float:
        return KEYS_HEIGHT / (self.high - self.low + 1)

    def x(self, tick: int) -> float:
        return LEFT + tick * self.tick_width

    def y(self, pitch: int) -> float:
        return TOP + (self.high - pitch) * self.row


def draw_roll(piece: Piece, theme: Piece | None = None) -> str:
    """Louder notes are darker, and a lane below shows each velocity. The theme lies behind.

    Lines and labels take the page's text colour, so the roll suits light and dark pages.
    """
    pitches = np.concatenate([shown.notes["pitch"] for shown in (piece, theme) if shown])
    spare = max(30 - int(np.ptp(pitches)), 2) // 2
    width = max(MIN_WIDTH, piece.end * MIN_QUARTER_WIDTH // QUARTER)
    frame = _Frame(int(pitches.min()) - spare, int(pitches.max()) + spare, width / piece.end)
    height = TOP + KEYS_HEIGHT + VELOCITY_HEIGHT + 4
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {LEFT + width + 2} {height}" '
        f'role="img" aria-label="Piano roll: {piece.describe()}" font-family="sans-serif" '
        'font-size="10" fill="currentColor">',
        *_keys(frame, width),
        *_bars(piece, frame, height),
        f'<g class="theme" fill="{THEME_INK}" opacity="0.45">',
        *(_notes(theme.notes, frame, 1.2) if theme else ()),
        f'</g><g class="notes" fill="{INK}">',
        *_notes(piece.notes, frame, 0),
        "</g>",
        _velocities(piece.notes, frame, height),
        "</svg>",
    ]
    return "".join(parts)


def _keys(frame: _Frame, width: int) -> Iterator[str]:
    for pitch in range(frame.low, frame.high + 1):
        y = frame.y(pitch)
        if pitch % 12 in BLACK_KEYS:
            size = f'width="{width}" height="{frame.row:.1f}"'
            yield f'<rect x="{LEFT}" y="{y:.1f}" {size} opacity="0.05"/>'
        elif pitch % 12 == 0:
            baseline = y + frame.row / 2 + 3
            yield f'<text x="4" y="{baseline:.1f}" opacity="0.7">C{pitch // 12 - 1}</text>'


def _bars(piece: Piece, frame: _Frame, height: int) -> Iterator[str]:
    for name, ticks, top, opacity in (
        ("beats", piece.grid.beats, TOP, 0.07),
        ("barlines", piece.grid.barlines, 4, 0.35),
    ):
        path = "".join(f"M{frame.x(tick):.1f} {top}V{height}" for tick in ticks.tolist())
        yield f'<path class="{name}" d="{path}" stroke="currentColor" opacity="{opacity}"/>'
    for bar in range(piece.first_bar, len(piece.metres)):
        x, label = frame.x(int(piece.grid.barlines[bar])) + 3, str(bar - piece.first_bar + 1)
        if bar > piece.first_bar and piece.metres[bar] != piece.metres[bar - 1]:
            label += f" ({piece.metres[bar]})"
        yield f'<text class="bar" x="{x:.1f}" y="13" opacity="0.7">{label}</text>'


def _notes(notes: Notes, frame: _Frame, halo: float) -> Iterator[str]:
    """A theme is drawn with a halo, so that it still shows behind a note that was kept."""
    for onset, length, pitch, velocity, _ in notes.tolist():
        shade = "" if halo else f' opacity="{np.interp(velocity, [30, 100], [0.5, 1]):.2f}"'
        yield (
            f'<rect x="{frame.x(onset):.1f}" y="{frame.y(pitch) - halo:.1f}" '
            f'width="{max(length * frame.tick_width - 0.8, 1.2):.1f}" '
            f'height="{frame.row + 2 * halo:.1f}" rx="1"{shade}/>'
        )


def _velocities(notes: Notes, frame: _Frame, height: int) -> str:
    path = "".join(
        f"M{frame.x(onset) + 1:.1f} {height}v{-velocity * VELOCITY_HEIGHT / 127:.1f}"
        for onset, velocity in notes[["onset", "velocity"]].tolist()
    )
    return f'<path class="velocities" d="{path}" stroke="{INK}" stroke-width="1.5" opacity="0.6"/>'
