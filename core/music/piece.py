"""The one type for music, whether read from a file or written by a model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from core.music.keys import Key, find_key
from core.music.metre import QUARTER, Floats, Grid, Metre, lay_out
from core.music.notes import Notes, between, edited

DEFAULT_QPM = 120.0
"""What a MIDI player assumes when a file gives no tempo."""
SLOWEST_QPM = 4.0
"""A MIDI file cannot say much less."""
EARLY = QUARTER // 8
"""A note played this little before a barline still belongs to the bar after it."""


class Tempo(NamedTuple):
    tick: int
    qpm: float


class Section(NamedTuple):
    bar: int
    """An index into the piece's `metres`."""
    name: str
    key: Key | None = None
    """Where it may differ from the piece's."""


@dataclass(frozen=True, eq=False)
class Piece:
    """Piano notes on a grid of bars.

    Time zero is the start of the file, so that a piece lines up with its source in a DAW. Empty
    bars and a pickup may therefore come before what a musician calls bar 1.
    """

    notes: Notes
    metres: tuple[Metre, ...]
    """One for every bar from time zero."""
    tempos: tuple[Tempo, ...] = ()
    """Empty when the source gives no tempo."""
    stated_key: Key | None = None
    pedals: tuple[tuple[int, int], ...] = ()
    """The ticks at which the sustain pedal goes down and comes up."""
    sections: tuple[Section, ...] = ()
    loops: bool = False
    """Whether its closing barline leads back to bar 1."""

    def __post_init__(self) -> None:
        self.notes.flags.writeable = False

    @cached_property
    def grid(self) -> Grid:
        return lay_out(self.metres)

    @cached_property
    def key(self) -> Key:
        return self.stated_key or find_key(self.notes)

    def key_at(self, bar: int) -> Key:
        keys = [section.key for section in self.sections if section.bar <= bar]
        return (keys[-1] if keys else None) or self.key

    @property
    def end(self) -> int:
        """The closing barline."""
        return int(self.grid.barlines[-1])

    @cached_property
    def first_bar(self) -> int:
        """The index in `metres` of bar 1, which follows any empty bars and pickup.

        A pickup is a bar that opens with a beat or more of silence, or a first bar that is under
        half as long as the next, or shorter than it and in a metre that does not come back.
        """
        early = min(EARLY, np.diff(self.grid.barlines).max() // 2)
        onset = self.notes["onset"][:1] + early
        bar = int(self.grid.bar_at(onset)[0])
        if self.grid.bar_at(self.notes["onset"][-1:] + early)[0] == bar:
            return bar
        metre = self.metres[bar]
        beat = 4 * QUARTER // min(max(metre.unit, 4), 16)
        late = onset[0] - self.grid.barlines[bar] >= beat
        comes_back = metre in self.metres[bar + 1 : -1]
        short = metre.ticks * (1 + comes_back) < self.metres[bar + 1].ticks
        return bar + bool(late or short)

    @property
    def bars(self) -> int:
        """Bars of music, not counting empty bars before it or a pickup."""
        return len(self.metres) - self.first_bar

    @property
    def pickup_quarters(self) -> float:
        """The length of the pickup, to the nearest 16th or triplet eighth."""
        ticks = int(self.grid.barlines[self.first_bar] - self.notes["onset"][0])
        if ticks <= EARLY // 2:
            return 0.0
        nearest = (round(ticks * parts / QUARTER) / parts for parts in (4, 3))
        return min(nearest, key=lambda quarters: abs(quarters * QUARTER - ticks))

    @property
    def qpm(self) -> float | None:
        """Quarter notes a minute at the first note, or None when no tempo is given."""
        begun = [qpm for tick, qpm in self.tempos if tick <= self.notes["onset"][0] + EARLY]
        return begun[-1] if begun else None

    def seconds_at(self, ticks: ArrayLike) -> Floats:
        starts, qpms = np.array([(0, DEFAULT_QPM), *self.tempos]).T
        rates = 60 / (qpms * QUARTER)
        elapsed = np.r_[0, np.cumsum(np.diff(starts) * rates[:-1])]
        index = (np.searchsorted(starts, np.asarray(ticks), side="right") - 1).clip(0)
        return elapsed[index] + (np.asarray(ticks) - starts[index]) * rates[index]

    @property
    def seconds(self) -> float:
        """The time of the last note's end."""
        return float(self.seconds_at((self.notes["onset"] + self.notes["length"]).max()))

    def with_notes(self, notes: Notes) -> Self:
        return replace(self, notes=notes)

    def at_tempo(self, qpm: float | None) -> Self:
        """Opening at this tempo, if one is given, with its changes of tempo in proportion."""
        if qpm is None:
            return self
        if (own := self.qpm) is None:
            return replace(self, tempos=(Tempo(0, qpm),))
        scaled = (Tempo(tick, max(old * qpm / own, SLOWEST_QPM)) for tick, old in self.tempos)
        return replace(self, tempos=tuple(scaled))

    def transposed(self, semitones: int) -> Self:
        key = self.stated_key and self.key.transposed(semitones)
        notes = edited(self.notes, pitch=self.notes["pitch"] + semitones)
        sections = tuple(
            s._replace(key=s.key and s.key.transposed(semitones)) for s in self.sections
        )
        return replace(self, notes=notes, stated_key=key, sections=sections)

    def excerpt(self, start: int, stop: int, early: int = 0) -> Self:
        """Bars `start` up to `stop`, as indices into `metres`, moved to time zero.

        Notes played up to `early` ticks ahead of a barline count as on it.
        """
        first, last = self.grid.barlines[[start, stop]].tolist()
        notes = between(self.notes, first - early, last - early)
        opening = [Tempo(0, qpm) for tick, qpm in self.tempos if tick <= first][-1:]
        inside = [Tempo(tick - first, qpm) for tick, qpm in self.tempos if first < tick < last]
        return replace(
            self,
            notes=edited(notes, onset=(notes["onset"] - first).clip(0)),
            metres=self.metres[start:stop],
            tempos=(*opening, *inside),
            pedals=tuple(
                (max(down, first) - first, min(up, last) - first)
                for down, up in self.pedals
                if down < last and up > first
            ),
            stated_key=self.key_at(start) if self.sections else self.stated_key,
            sections=tuple(
                s._replace(bar=s.bar - start) for s in self.sections if start <= s.bar < stop
            ),
            loops=False,
        )

    def describe(self) -> str:
        """A line such as "8 bars and a pickup, 3/4, G major, 96 qpm, 56 notes"."""
        bars = counted(self.bars, "bar") + (" and a pickup" if self.pickup_quarters else "")
        metres = " and ".join(dict.fromkeys(map(str, self.metres[self.first_bar :])))
        tempo = f"{self.qpm:.0f} qpm" if self.qpm else "no tempo"
        return f"{bars}, {metres}, {self.key}, {tempo}, {counted(len(self.notes), 'note')}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
