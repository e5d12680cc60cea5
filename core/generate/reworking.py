"""Requests that build on a theme in other ways than one variation of it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from core.errors import InputError
from core.generate.checks import check_minutes, check_range
from core.generate.length import Length, at_tempo
from core.generate.request import TECHNIQUE_NAMES, Fresh, Request, Vary
from core.limits import MAX_BARS, MAX_LAYERS, MAX_TAKE_BARS
from core.music.joining import joined, spliced
from core.music.metre import QUARTER, Metre
from core.music.piece import Piece
from core.music.quantise import quantised
from core.music.symbols import check_room
from core.music.theme import Theme

REDO_CLOSENESS = 0.2
CONTINUED_BARS = 8
CONTEXT_BARS = 8


@dataclass(frozen=True, kw_only=True)
class Redo(Vary):
    """A variation of some bars, set back among the rest."""

    bars: tuple[int, int]
    closeness: float = REDO_CLOSENESS
    in_place: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.bars is None:
            raise InputError("say which bars to redo, such as 5-6")
        if self._new_metre:
            raise InputError("bars that are redone keep their metre; use vary for a new one")
        super().__post_init__()

    @property
    def shown_behind(self) -> Piece:
        return self.theme.piece

    @property
    def _range(self) -> tuple[int, int]:
        before = self.theme.piece.first_bar
        return before + self.bars[0] - 1, before + self.bars[1]

    @property
    def surroundings(self) -> tuple[Piece | None, Piece | None]:
        whole, (start, stop) = self._whole, self._range
        past = whole.excerpt(max(start - CONTEXT_BARS, 0), start) if start else None
        following = stop if stop < len(whole.metres) else whole.first_bar if whole.loops else None
        return past, None if following is None else whole.excerpt(following, following + 1)

    @property
    def entry(self) -> int:
        return int(self.theme.piece.grid.barlines[self._range[0]])

    def finished(self, written: Piece) -> Piece:
        return spliced(self.theme.piece, written, self._range[0])


@dataclass(frozen=True, kw_only=True)
class Continue(Fresh):
    """More bars after a theme's last, in its key, metre and tempo."""

    theme: Theme

    def __post_init__(self) -> None:
        super().__post_init__()
        piece = self.theme.piece
        check_room(self.progression or [[]], self.metre)
        if piece.bars + (self.bars or 1) > MAX_BARS:
            raise InputError(
                f"{self.theme.name}: a piece has at most {MAX_BARS:,} bars, and it has {piece.bars}"
            )

    @property
    def stem(self) -> str:
        return self.theme.stem

    @property
    def shown_behind(self) -> Piece:
        return self.theme.piece

    @property
    def metre(self) -> Metre:
        """The last bar's, unless that is only a short bar that makes up for a pickup."""
        piece = self.theme.piece
        *earlier, last = piece.metres[piece.first_bar :]
        short = bool(earlier) and last not in earlier and last.ticks < earlier[-1].ticks
        return earlier[-1] if short else last

    @cached_property
    def passage(self) -> Piece:
        return quantised(self.theme.piece)

    def length(self, qpm: float) -> Length:
        """Of what is added. `seconds` is that of the whole."""
        piece = self.theme.piece
        metre, so_far = self.metre, float(piece.seconds_at(piece.end))
        most = min(self.most_bars(metre), MAX_BARS - piece.bars)
        if self.seconds is None:
            bars = self.bars or len(self.progression) or min(CONTINUED_BARS, most)
            check_range("the number of bars", bars, 1, most, whole=True)
            check_minutes((so_far + bars * metre.ticks / QUARTER * 60 / qpm) / 60)
            return Length(bars, qpm, bars * metre.ticks)
        least = so_far + 60 / qpm
        if self.seconds < least:
            raise InputError(
                f"{self.theme.name}: it already lasts {so_far:.1f} seconds; "
                f"ask for {np.ceil(least):.0f} or more in all"
            )
        return at_tempo(self.seconds - so_far, metre, qpm, range(1, most + 1), whole=False)

    @property
    def entry(self) -> int:
        return self.theme.piece.end

    def finished(self, written: Piece) -> Piece:
        return spliced(self.theme.piece, written, len(self.theme.piece.metres))


@dataclass(frozen=True, kw_only=True)
class Layer(Vary):
    """The theme in one mood, on the bars, tempo and chords that its other layers have."""

    keep: tuple[str, ...] = ("melody", "harmony")
    in_place: ClassVar[bool] = True

    @property
    def stem(self) -> str:
        return f"{self.theme.stem}-{self.style}"


@dataclass(frozen=True, kw_only=True)
class Several(Request):
    """Several variations of one passage, which belong together."""

    like: Vary
    """What they have in common."""
    names: tuple[str, ...]

    @property
    def stem(self) -> str:
        return self.like.stem

    def _part(self, kind: type[Vary], index: int, **changes: Any) -> Vary:
        shared = {field.name: getattr(self.like, field.name) for field in fields(self.like)}
        seed = int(np.random.default_rng([self.seed, index]).integers(2**40))
        return kind(**{**shared, "takes": self.takes, "seed": seed, **changes})


@dataclass(frozen=True, kw_only=True)
class Layers(Several):
    """`names` are styles."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= len(set(self.names)) == len(self.names) <= MAX_LAYERS:
            raise InputError(
                f"layers need from 1 to {MAX_LAYERS} different styles, like calm,tense"
            )

    @cached_property
    def parts(self) -> list[Vary]:
        keep = tuple({*self.like.keep, *Layer.keep})
        return [self._part(Layer, n, style=name, keep=keep) for n, name in enumerate(self.names)]


@dataclass(frozen=True, kw_only=True)
class Suite(Several):
    """A theme and its variations as one piece. Each name is a technique, a style, both with a plus
    between them, or "free"."""

    def __post_init__(self) -> None:
        super().__post_init__()
        bars = self.like.passage.bars
        most = MAX_TAKE_BARS // (bars + self.like.passage.first_bar) - 1
        if not self.names:
            raise InputError("name each variation's technique or style, like ornamented,minor,sad")
        if len(self.names) > most:
            raise InputError(
                f"a take has at most {MAX_TAKE_BARS} bars, which is room for {max(most, 0)} "
                f"variations of these {bars}; ask for fewer, or choose some of the theme's bars"
            )

    @property
    def shown_behind(self) -> None:
        return None

    @property
    def source(self) -> Piece:
        return self.like.theme.piece

    def whole(self, variations: Sequence[Piece]) -> Piece:
        """The theme and these, which may be only the first few."""
        named = (name.replace("+", ", ") for name in self.names[: len(variations)])
        headings = ["Theme", *(f"Variation {n}: {name}" for n, name in enumerate(named, 1))]
        return joined([self.like.passage.at_tempo(self.like.qpm), *variations], headings)

    @cached_property
    def parts(self) -> list[Vary]:
        return [self._part(Vary, n, **self._read(name)) for n, name in enumerate(self.names)]

    @staticmethod
    def _read(name: str) -> dict[str, str]:
        words = [word.strip() for word in name.split("+") if word.strip() != "free"]
        found = {"technique" if w in TECHNIQUE_NAMES or "/" in w else "style": w for w in words}
        if len(found) < len(words):
            raise InputError(f"{name}: a variation has at most one technique and one style")
        return found
