"""Time signatures, and the bars and beats that they lay out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError

Ints = NDArray[np.int64]
Floats = NDArray[np.floating]

QUARTER = 480
"""Ticks in a quarter note. Every musical time is in ticks unless its name says otherwise."""
UNITS = (1, 2, 4, 8, 16, 32)
MAX_BAR_QUARTERS = 32


@dataclass(frozen=True, slots=True)
class Metre:
    count: int
    unit: int

    def __post_init__(self) -> None:
        if self.unit not in UNITS or not 0 < self.count * 4 <= MAX_BAR_QUARTERS * self.unit:
            raise InputError(
                f"the metre {self} cannot be used: the lower number must be 1, 2, 4, 8, 16 or 32, "
                f"and a bar holds at most {MAX_BAR_QUARTERS} quarter notes"
            )

    def __str__(self) -> str:
        return f"{self.count}/{self.unit}"

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"\s*(\d{1,3})\s*/\s*(\d{1,3})\s*", text)
        if not match:
            raise InputError(f"{text!r} is not a metre: write it like 3/4 or 6/8")
        return cls(int(match[1]), int(match[2]))

    @classmethod
    def holding(cls, ticks: int) -> Self:
        """The plainest metre whose bar lasts this long, to the nearest 32nd note."""
        count, unit = max(round(ticks * 8 / QUARTER), 1), 32
        while unit > 4 and count % 2 == 0:
            count, unit = count // 2, unit // 2
        return cls(count, unit)

    @property
    def ticks(self) -> int:
        return self.count * 4 * QUARTER // self.unit

    @property
    def beat_ticks(self) -> tuple[int, ...]:
        """Each beat's length: quarters in 2/2 and 3/4, dotted beats in 6/8, 2+2+3 in 7/8."""
        if self.unit <= 4:
            return (QUARTER,) * (self.ticks // QUARTER)
        return tuple(size * 4 * QUARTER // self.unit for size in _groups(self.count))

    @property
    def strong_beats(self) -> tuple[int, ...]:
        """The beats, counted from 0, on which harmony tends to change."""
        beats = len(self.beat_ticks)
        if self.unit > 4:
            return tuple(range(beats))
        sizes = _groups(beats) if self.unit == 4 else (2,) * (beats // 2)
        return tuple(accumulate(sizes[:-1], initial=0))


COMMON_TIME = Metre(4, 4)


def _groups(count: int) -> tuple[int, ...]:
    if count % 3 == 0:
        return (3,) * (count // 3)
    if count == 1:
        return (1,)
    if count == 5:
        return (3, 2)
    return (2,) * (count // 2 - 1) + (2 + count % 2,)


class Grid(NamedTuple):
    """Where the bars and beats lie. `barlines` and `beats` both include the closing barline."""

    barlines: Ints
    beats: Ints
    downbeats: Ints
    """The index in `beats` of each barline."""
    strong: NDArray[np.bool_]

    def bar_at(self, ticks: Ints) -> Ints:
        return np.searchsorted(self.barlines[1:-1], ticks, side="right")

    def offset_at(self, ticks: Ints) -> Ints:
        """Ticks since the barline."""
        return ticks - self.barlines[self.bar_at(ticks)]

    def beat_at(self, ticks: Ints) -> Ints:
        return np.searchsorted(self.beats[1:-1], ticks, side="right")


@lru_cache(maxsize=256)
def lay_out(metres: tuple[Metre, ...]) -> Grid:
    """Lay bars of these metres end to end from time zero."""
    shapes = {metre: (metre.beat_ticks, metre.strong_beats) for metre in set(metres)}
    lengths: list[int] = []
    downbeats, strong = [], []
    for metre in metres:
        beat_ticks, strong_beats = shapes[metre]
        downbeats.append(len(lengths))
        strong += [len(lengths) + beat for beat in strong_beats]
        lengths += beat_ticks
    beats = np.cumsum([0, *lengths])
    bars = np.array([*downbeats, len(lengths)])
    return Grid(beats[bars], beats, bars, np.isin(np.arange(len(beats)), [*strong, len(lengths)]))


def bars_until(end: int, changes: Iterable[tuple[int, Metre]]) -> Iterable[Metre]:
    """Yield each bar's metre up to tick `end`. A change in mid-bar cuts that bar short."""
    pending = sorted(changes, key=lambda change: change[0])[::-1]
    slack = QUARTER // 16
    now, metre = 0, COMMON_TIME
    while now < end:
        while pending and pending[-1][0] <= now + slack:
            metre = pending.pop()[1]
        while pending and pending[-1][1] == metre and (pending[-1][0] - now) % metre.ticks == 0:
            pending.pop()
        cut = bool(pending) and pending[-1][0] < now + metre.ticks - slack
        bar = Metre.holding(pending[-1][0] - now) if cut else metre
        yield bar
        now += bar.ticks
