"""What a composer can ask for. Every interface builds these, and they check themselves."""

import secrets
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, cycle, islice
from typing import ClassVar

import numpy as np

from core.errors import InputError
from core.generate.checks import check_choice, check_minutes, check_range
from core.generate.endings import ENDINGS
from core.generate.form import PHRASE_BARS, Leg, Phrase, leg_bars, phrases_of, section_bars
from core.generate.length import Length, at_any_tempo, at_tempo
from core.generate.techniques import TECHNIQUES
from core.limits import (
    MAX_QPM,
    MAX_TAKE_BARS,
    MAX_TAKE_MINUTES,
    MAX_TAKE_QUARTERS,
    MAX_TAKES,
    MIN_QPM,
)
from core.music.keys import Key
from core.music.melody import lead
from core.music.metre import COMMON_TIME, QUARTER, Metre
from core.music.piece import Piece, counted
from core.music.quantise import quantised
from core.music.rebar import rebarred
from core.music.symbols import Bars, check_room, key_of, parse_chords
from core.music.theme import Theme

DEFAULT_BARS = 16
DEFAULT_CLOSENESS = 0.65
"""Here takes are about as like their theme as people's variations are, by fingerprint."""
DEFAULT_TAKES = 4
KEEPABLE = ("melody", "bass", "harmony")
TECHNIQUE_NAMES = (*TECHNIQUES, "minor", "major")
"""A metre, such as 3/4, is a technique too."""
MAX_SEED = 2**53 - 1
"""The largest whole number that a browser holds exactly."""


def fresh_seed() -> int:
    return secrets.randbelow(1_000_000)


@dataclass(frozen=True, kw_only=True)
class Request(ABC):
    style: str | None = None
    """Which styles there are is for the model to say."""
    qpm: float | None = None
    ending: str | None = None
    takes: int = DEFAULT_TAKES
    seed: int = field(default_factory=fresh_seed)

    def __post_init__(self) -> None:
        if self.qpm is not None:
            check_range("the tempo", self.qpm, MIN_QPM, MAX_QPM)
        if self.ending is not None:
            check_choice("ending", self.ending, tuple(ENDINGS))
        check_range("the number of takes", self.takes, 1, MAX_TAKES, whole=True)
        check_range("the seed", self.seed, 0, MAX_SEED, whole=True)

    @property
    @abstractmethod
    def stem(self) -> str:
        """What its takes' files are named after."""

    @property
    def styles(self) -> tuple[str, ...]:
        return () if self.style is None else (self.style,)

    @property
    def shown_behind(self) -> Piece | None:
        """The user's music that lines up with its takes."""
        return None

    @property
    def source(self) -> Piece | None:
        """The user's music that its takes may quote."""
        return self.shown_behind

    @property
    def entry(self) -> int:
        """The tick in a take at which the bars that the model writes begin."""
        return 0

    def finished(self, written: Piece) -> Piece:
        """The take, given the bars that the model wrote."""
        return written


@dataclass(frozen=True, kw_only=True)
class Fresh(Request):
    """New music of some length."""

    bars: int | None = None
    seconds: float | None = None
    chords: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bars is not None and self.seconds is not None:
            raise InputError("give the length in bars or in seconds, and not both")
        if self.bars is not None:
            check_range("the number of bars", self.bars, 1, MAX_TAKE_BARS, whole=True)
        if self.seconds is not None:
            check_range("the number of seconds", self.seconds, 0.5, 60 * MAX_TAKE_MINUTES)

    @cached_property
    def progression(self) -> Bars:
        if not isinstance(self.chords, str | None):
            raise InputError("write the chords as one string, like 'Am | F | C G | Am'")
        return [] if self.chords is None else parse_chords(self.chords)

    def chords_for(self, bars: int, sections: int = 1) -> Bars:
        """The progression, repeated to fill each section."""
        if bars // sections < len(self.progression):
            raise InputError(
                f"the chords need {len(self.progression) * sections} bars, and the length gives "
                f"{bars}; ask for more, or leave the length out"
            )
        return list(islice(cycle(self.progression), bars // sections)) * sections

    @staticmethod
    def most_bars(metre: Metre) -> int:
        return min(MAX_TAKE_BARS, MAX_TAKE_QUARTERS * QUARTER // metre.ticks)


@dataclass(frozen=True, kw_only=True)
class Compose(Fresh):
    key: Key | None = None
    metre: Metre = COMMON_TIME
    form: str | None = None
    path: tuple[Leg, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.style is None) == (not self.path):
            raise InputError(
                "give either a style, as in --style sad, or a path like calm:8,tense:8"
            )
        if self.form and self.path:
            raise InputError("a path makes its own sections, so leave the form out")
        check_room(self.progression or [[]], self.metre)
        bars = self.length(self.qpm or 100).bars
        self.outline(bars)
        self.chords_for(bars, len(self.form or "A"))

    @property
    def stem(self) -> str:
        return "-".join(self.styles)

    @property
    def styles(self) -> tuple[str, ...]:
        return super().styles or tuple(dict.fromkeys(leg.style for leg in self.path))

    @cached_property
    def asked_key(self) -> Key | None:
        return self.key or (key_of(self.progression) if self.progression else None)

    def length(self, usual_qpm: float) -> Length:
        most, step = self.most_bars(self.metre), len(self.form or "A")
        least = sum(leg.bars or 1 for leg in self.path) or step
        exact = bool(self.path) and all(leg.bars for leg in self.path)
        if self.seconds is None:
            usual = sum(leg.bars or PHRASE_BARS for leg in self.path)
            usual = usual or len(self.progression) * step or len(self.form or "") * PHRASE_BARS
            bars = self.bars or usual or DEFAULT_BARS
            check_range("the number of bars", bars, 1, most, whole=True)
            if self.qpm:
                check_minutes(bars * self.metre.ticks / QUARTER / self.qpm)
            return Length(bars, self.qpm, bars * self.metre.ticks)
        if self.progression and not (self.path or self.qpm):
            least = step = step * len(self.progression)
        check_range("the number of bars", least, 1, most, whole=True)
        choices = range(least, (least if exact else most) + 1, step)
        if self.qpm is None:
            return at_any_tempo(self.seconds, self.metre, usual_qpm, choices)
        return at_tempo(self.seconds, self.metre, self.qpm, choices, whole=self.ending == "loop")

    def outline(self, bars: int) -> tuple[list[Phrase], list[tuple[int, str]]]:
        """Its phrases, and the first bar and the name of each section."""
        if self.form:
            sizes = [section_bars(self.form, bars)] * len(self.form)
            parts = [(self.style, letter, letter) for letter in self.form]
        elif self.path:
            sizes, parts = (
                leg_bars(self.path, bars),
                [(leg.style, "", leg.style) for leg in self.path],
            )
        else:
            phrases = list(phrases_of(0, bars, self.style))
            return phrases, [
                (phrase.start, phrase.letters) for phrase in phrases if bars > DEFAULT_BARS
            ]
        laid = list(zip(accumulate(sizes, initial=0), sizes, parts, strict=False))
        phrases = [
            p for start, n, (style, letter, _) in laid for p in phrases_of(start, n, style, letter)
        ]
        return phrases, [(start, name) for start, _, (_, _, name) in laid]


@dataclass(frozen=True, kw_only=True)
class Vary(Request):
    theme: Theme
    closeness: float = DEFAULT_CLOSENESS
    bars: tuple[int, int] | None = None
    """The first and last bar to use, counted from 1."""
    keep: tuple[str, ...] = ()
    melody: str | None = None
    """The name or number of the track that has the melody."""
    technique: str | None = None
    in_place: ClassVar[bool] = False
    """Whether it has to fit with other music, so that a style changes neither mode nor tempo."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("closeness", self.closeness, 0, 1)
        for part in self.keep:
            check_choice("part to keep", part, KEEPABLE)
        if self.technique is not None and not self._new_metre:
            check_choice("technique", self.technique, TECHNIQUE_NAMES)
        if self.technique == "bass" and {"melody", "bass"} & set(self.keep):
            raise InputError("the technique bass moves the melody there, so neither can be kept")
        if self.bars is not None and [type(bar) for bar in np.ravel(self.bars).tolist()] != [
            int,
            int,
        ]:
            raise InputError(f"{self.bars!r} is not a range of bars: write it like '5-8' or (5, 8)")
        name, total = self.theme.name, self.theme.piece.bars
        first, last = self.bars or (1, total)
        if not 1 <= first <= last <= total:
            raise InputError(
                f"{name}: it has {counted(total, 'bar')}, so bars {first}-{last} cannot be used; "
                f"choose from 1-{total}"
            )
        if not len(self._chosen_bars.notes):
            raise InputError(f"{name}: bars {first}-{last} have no notes")
        if self.melody is not None and not len(lead(self._chosen_bars.notes)):
            raise InputError(f"{name}: the track {self.melody} has no notes in bars {first}-{last}")
        if last - first >= MAX_TAKE_BARS or self.passage.end > (MAX_TAKE_QUARTERS + 32) * QUARTER:
            raise InputError(
                f"{name}: it is too long to vary at once: a take has at most {MAX_TAKE_BARS} bars, "
                "so choose some of its bars, such as 1-64"
            )

    @property
    def stem(self) -> str:
        return self.theme.stem

    @property
    def shown_behind(self) -> Piece:
        return self.passage

    @cached_property
    def passage(self) -> Piece:
        """The music to vary: quantised, in the takes' metre and with their ending."""
        metre = self._new_metre
        passage = rebarred(self._chosen_bars, metre) if metre else self._chosen_bars
        return ENDINGS[self.ending](replace(passage, loops=False)) if self.ending else passage

    @property
    def surroundings(self) -> tuple[Piece | None, Piece | None]:
        """The bars before the passage, and the bar after it."""
        first = self.passage.first_bar
        return None, self.passage.excerpt(first, first + 1) if self.passage.loops else None

    @property
    def _new_metre(self) -> Metre | None:
        return Metre.parse(self.technique) if self.technique and "/" in self.technique else None

    @cached_property
    def _whole(self) -> Piece:
        return quantised(self.theme.with_lead(self.melody))

    @property
    def _range(self) -> tuple[int, int]:
        """As indices. From bar 1, the bars keep the pickup and their place in the file."""
        first, last = self.bars or (1, self.theme.piece.bars)
        before = self.theme.piece.first_bar
        return before + first - 1 if first > 1 else 0, before + last

    @cached_property
    def _chosen_bars(self) -> Piece:
        return self._whole if self.bars is None else self._whole.excerpt(*self._range)
