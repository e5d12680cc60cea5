"""What a workspace stores. These also arrive in users' files, so they check themselves."""

import secrets
import time
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, ValidationError, model_validator

from core.limits import MAX_BARS, MAX_NOTES, MAX_STYLE_PIECES, MAX_TAKE_BARS
from core.music.keys import Key
from core.music.metre import Metre
from core.music.notes import HIGHEST, LOWEST, MAX_TRACKS, NOTE, ordered
from core.music.piece import DEFAULT_QPM, Piece, Section, Tempo

FORMAT = 1
"""The version of a workspace's folder and of its saved file."""

Id = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]
Word = Annotated[str, Field(max_length=100)]
Text = Annotated[str, Field(max_length=20_000)]
Words = Annotated[list[Word], Field(max_length=MAX_TAKE_BARS)]
Tick = Annotated[int, Field(ge=0, lt=2**27)]
Note = tuple[
    Tick,
    Tick,
    Annotated[int, Field(ge=LOWEST, le=HIGHEST)],
    Annotated[int, Field(ge=0, le=127)],
    Annotated[int, Field(ge=0, lt=2**63)],
]


def new_id() -> str:
    return secrets.token_hex(8)


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    place = [str(part) for part in fault["loc"] if part not in ("body", "order", "int")]
    if place and fault["type"].startswith(("int_", "float_", "finite_")):
        return f"the {place[0]} must be a {'whole ' * fault['type'].startswith('int_')}number"
    return ": ".join([*place[:1], fault["msg"]])


class Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Music(Record):
    """A `Piece`."""

    notes: list[Note] = Field(min_length=1, max_length=4 * MAX_NOTES)
    metres: list[Word] = Field(min_length=1, max_length=4 * MAX_BARS)
    tempos: list[tuple[Tick, Annotated[float, Field(ge=4, le=1e8)]]]
    key: Word
    pedals: list[tuple[Tick, Tick]]
    sections: list[tuple[Tick, Text, Word | None]]
    loops: bool

    @classmethod
    def of(cls, piece: Piece) -> Self:
        return cls(
            notes=piece.notes.tolist(),
            metres=list(map(str, piece.metres)),
            tempos=list(piece.tempos),
            key=str(piece.key),
            pedals=list(piece.pedals),
            sections=[(bar, name, str(key) if key else None) for bar, name, key in piece.sections],
            loops=piece.loops,
        )

    def piece(self) -> Piece:
        return Piece(
            ordered(np.array(self.notes, NOTE)),
            tuple(map(Metre.parse, self.metres)),
            tuple(Tempo(*change) for change in sorted(self.tempos)),
            Key.parse(self.key),
            tuple(sorted(self.pedals)),
            tuple(
                Section(bar, name, Key.parse(key) if key else None)
                for bar, name, key in self.sections
            ),
            self.loops,
        )

    @model_validator(mode="after")
    def _within_its_bars(self) -> Self:
        piece = self.piece()
        late = piece.notes["onset"][-1] >= piece.end
        if late or any(section.bar >= len(piece.metres) for section in piece.sections):
            raise ValueError("the music goes on past its last bar")
        return self


class Sheet(Record):
    """A card's notes, and those of the theme that lines up with them."""

    music: Music
    behind: Music | None = None

    @classmethod
    def dump(cls, piece: Piece, behind: Piece | None = None) -> bytes:
        sheet = cls(music=Music.of(piece), behind=Music.of(behind) if behind else None)
        return sheet.model_dump_json().encode()


class Order(Record):
    """A command and its options, named as in the Python API, which checks their values."""

    command: Literal["compose", "vary", "redo", "continue", "suite", "layers"]
    style: Word | None = None
    bars: int | Word | None = None
    seconds: float | None = None
    key: Word | None = None
    tempo: float | None = None
    metre: Word | None = None
    form: Text | None = None
    chords: Text | None = None
    path: Text | None = None
    ending: Word | None = None
    closeness: float | None = None
    keep: Words | None = None
    melody: Word | None = None
    technique: Word | None = None
    variations: Words | None = None
    styles: Words | None = None
    takes: int | None = None
    seed: int | None = None
    model: Word | None = None

    def options(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)


class Reading(Record):
    """A user's corrections to an upload. What is left out stays as the file has it."""

    tracks: list[Annotated[int, Field(ge=1, le=MAX_TRACKS)]] | None = None
    key: Word | None = None
    tempo: float | None = None
    metre: Word | None = None
    pickup: float | None = Field(default=None, ge=0, le=32)


class Facts(Record):
    key: Word
    tempo: float
    metre: Word
    bars: int
    pickup: float
    seconds: float
    loops: bool
    closeness: float | None = None
    borrowed: tuple[int, int] | None = None
    """The first bar that it has in common with the training music, and how many in a row."""

    @classmethod
    def of(cls, piece: Piece) -> Self:
        lap = piece.seconds_at([piece.grid.barlines[piece.first_bar], piece.end])
        return cls(
            key=str(piece.key),
            tempo=piece.qpm or DEFAULT_QPM,
            metre=str(piece.metres[piece.first_bar]),
            bars=piece.bars,
            pickup=piece.pickup_quarters,
            seconds=lap[1] - lap[0] if piece.loops else piece.seconds,
            loops=piece.loops,
        )


class Marks(Record):
    """All that can change about a card."""

    starred: bool = False
    removed: bool = False
    rating: Annotated[int, Field(ge=1, le=5)] | None = None


class Card(Marks):
    """A take or a theme, without its notes."""

    id: Id = Field(default_factory=new_id)
    made: float = Field(default_factory=time.time)
    kind: Literal["take", "theme"]
    title: Annotated[str, Field(max_length=300)]
    """The name of the music that it began from."""
    what: Text = ""
    """What was done, such as "Variation, triplets"."""
    facts: Facts
    source: Id | None = None
    """The card that it was made from. For a corrected theme, the upload."""

    number: int = Field(default=0, ge=0, le=10**9)
    batch: Id = Field(default_factory=new_id)
    """Shared by the takes of one request, or by one set of layers."""
    order: Order | None = None
    style: Word | None = None

    tracks: Annotated[list[Text], Field(max_length=MAX_TRACKS)] = []
    remarks: Annotated[list[Text], Field(max_length=100)] = []
    reading: Reading = Reading()

    @property
    def name(self) -> str:
        return f"Take {self.number}" if self.kind == "take" else self.title


class Lesson(Record):
    name: Word
    pieces: list[Id] = Field(max_length=MAX_STYLE_PIECES)


class Heading(Record):
    """The first line of a saved workspace."""

    styles: dict[Word, Annotated[list[Base64Bytes], Field(max_length=MAX_STYLE_PIECES)]] = {}
    """The MIDI files that each of the user's own styles was learned from."""


Entry = tuple[Card, bytes]
"""With its `Sheet`, as JSON."""
