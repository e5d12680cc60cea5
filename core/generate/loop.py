"""The sampling loop, which every model shares."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable

OnProgress = Callable[[float], None]


class Span(ABC):
    """A stretch of several takes that is written side by side, from one cache."""

    @abstractmethod
    def unfinished(self) -> list[bool]:
        """For each take that it still holds."""

    @abstractmethod
    def keep(self, going: list[bool]) -> None:
        """Let go of the other takes."""

    @abstractmethod
    def step(self) -> None:
        """Write one more word of each take."""


def sample(spans: Iterable[Span]) -> None:
    for span in spans:
        while any(going := span.unfinished()):
            if not all(going):
                span.keep(going)
            span.step()
