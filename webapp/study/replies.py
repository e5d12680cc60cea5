"""What a listener's browser sends, and whether it answers the screen."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field, StrictInt

from core.errors import InputError
from webapp.study.design import Part, Question
from webapp.study.screens import Screen

MAX_COMMENT = 5_000
SLACK_SECONDS = 0.3
"""Browsers' clocks, and their ideas of an MP3's length, differ by less than this."""

Span = tuple[float, float]
Identifier = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.@-]+$", max_length=100)]


class Consent(Part):
    ticked: list[str] = Field(max_length=100)
    """The statements that were agreed to, word for word."""
    prolific_pid: Identifier | None = None
    prolific_study: Identifier | None = None
    prolific_session: Identifier | None = None
    preview: Identifier | None = None


class Reply(Part):
    step: int = Field(ge=0)
    given: dict[str, StrictInt | Annotated[str, Field(max_length=MAX_COMMENT)]] = Field(default={})
    played: list[Annotated[list[Span], Field(max_length=100)]] = Field(default=[], max_length=3)
    """For each of the screen's sounds, the spans of it that were played, in seconds."""


def check_reply(screen: Screen, reply: Reply, must_listen: bool) -> None:
    if reply.given.keys() - {question.name for question in screen.questions}:
        raise InputError("This answer belongs to another page. Please reload.")
    for question in screen.questions:
        value = reply.given.get(question.name)
        if not (question.optional if value is None else _fits(question, value)):
            raise InputError(f"Please answer this: {question.text}")
    played = [*reply.played, *([] for _ in screen.players)]
    for (label, sound, required), spans in zip(screen.players, played, strict=False):
        if must_listen and required and heard(spans, sound.seconds) < sound.seconds - SLACK_SECONDS:
            raise InputError(f"Please play this to its end: {label}")


def _fits(question: Question, value: int | str) -> bool:
    match question.kind:
        case "scale":
            return value in range(1, question.points + 1)
        case "number":
            return isinstance(value, int) and question.least <= value <= question.most
        case "choice":
            return value in question.options
    return isinstance(value, str) and bool(value or question.optional)


def heard(spans: Iterable[Span], seconds: float) -> float:
    """How much of a sound the spans cover. What is skipped does not count, nor a repeat twice."""
    total = reached = 0.0
    for start, stop in sorted(spans):
        start, stop = max(start, reached), min(stop, seconds)
        if stop > start:
            total, reached = total + stop - start, stop
    return total
