"""A user's file, once read."""

from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from core.music.piece import Piece


@dataclass(frozen=True)
class Theme:
    name: str
    piece: Piece
    remarks: tuple[str, ...] = ()
    """What was left out or guessed, in sentences for the user."""

    @property
    def stem(self) -> str:
        return PurePath(self.name).stem

    def summary(self) -> dict[str, Any]:
        piece = self.piece
        metres = piece.metres[piece.first_bar :]
        return {
            "file": self.name,
            "key": str(piece.key),
            "bars": piece.bars,
            "metres": [
                {"bar": index + 1, "metre": str(metre)}
                for index, metre in enumerate(metres)
                if index == 0 or metre != metres[index - 1]
            ],
            "tempo": piece.qpm and round(piece.qpm, 2),
            "notes": len(piece.notes),
            "pickup_quarters": piece.pickup_quarters,
            "remarks": list(self.remarks),
        }
