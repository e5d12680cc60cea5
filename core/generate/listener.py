"""Follow a request while it is being answered."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from core.generate.request import Request
from core.generate.take import Take
from core.music.piece import Piece


class Draft(NamedTuple):
    """A take so far. It can be played, and may yet be written again."""

    piece: Piece
    ready: int
    """The tick up to which it has its notes."""


def _ignore(*_: object) -> None:
    pass


@dataclass(frozen=True)
class Listener:
    """Stands in for an `on_progress` callback, and hears more. Any of these may raise to stop.

    A slot is a take's index among the request's takes.
    """

    on_progress: Callable[[float], None] = _ignore
    on_request: Callable[[Request], None] = _ignore
    """Called once the request is known to be sound, before any work."""
    on_draft: Callable[[int, Draft], None] | None = None
    on_take: Callable[[int, Take], None] = _ignore

    def __call__(self, share: float) -> None:
        self.on_progress(share)
