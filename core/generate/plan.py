"""Everything about a take that is settled before its notes."""

from dataclasses import dataclass, field
from typing import NamedTuple

from core.generate.heat import Heat
from core.generate.rules import Rules
from core.measure.originality import Hashes, figures_of
from core.models.brief import Brief
from core.music.metre import Floats
from core.music.notes import Notes, make_notes
from core.music.piece import Piece


class Return(NamedTuple):
    """From `start` to `stop`, the take varies what it wrote from `source` on. All are ticks."""

    source: int
    start: int
    stop: int


@dataclass(frozen=True, eq=False)
class Plan:
    frame: Piece
    """Its bars, tempo map and key."""
    brief: Brief
    rules: Rules
    heat: Heat
    """For pitches."""
    levels: Floats
    """Each bar's mean velocity."""
    pedalled: bool
    release: int
    """The tick until which the last chord is held."""
    returns: tuple[Return, ...] = ()
    turns: dict[int, str] = field(default_factory=lambda: {0: ""})
    """The ticks at which a style begins, and its name."""
    origin: int = 0
    """Where the frame begins in the brief, which may take in bars on either side."""
    past: Notes = field(default_factory=make_notes)
    """What leads up to the frame, at ticks below zero."""
    own: Hashes = field(default_factory=lambda: figures_of(make_notes()))
    """The figures of the user's music, which it is free to quote."""
    tune: Notes = field(default_factory=make_notes)
    """The notes to bring out, where they are not the top line."""
    varied: Notes = field(default_factory=make_notes)
    closeness: float = 1
    """The share of notes in common with `varied`, if there are any, that it should not exceed."""
    emphasis: float = 1
    """How many times as hard as usual guidance presses."""
