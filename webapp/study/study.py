"""A study as it is frozen at launch: its design, and the digest of every sound."""

import hashlib
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from core.errors import InputError
from webapp.study.design import Design, Part

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")
TONE_ORDERS = ("nqa", "naq", "qna", "qan", "anq", "aqn")
"""The headphone screen's trials. The listener has to find `q`, the quiet tone."""


class Sound(Part):
    digest: str
    seconds: float
    origin: str = ""
    """Such as a file's name, or a model and its seed. It never reaches a listener."""


class Group(Part):
    """One piece from each system: variations of one theme, or pieces of one style or name."""

    name: str
    data_set: str = ""
    style: str = ""
    theme: Sound | None = None
    pieces: dict[str, Sound]


class Content(Part):
    design: Design
    groups: tuple[Group, ...]
    volume: Sound
    examples: tuple[tuple[Sound, Sound], ...] = ()
    practice: tuple[Sound, ...] = ()
    """A theme and two variations."""
    tones: tuple[Sound, ...] = ()
    """One for each trial of the headphone screen, in the order of `TONE_ORDERS`."""
    remarks: tuple[str, ...] = ()

    @property
    def groups_each(self) -> int:
        return self.design.groups_each or len(self.groups)

    @property
    def trials_each(self) -> int:
        return self.groups_each * len(self.design.trials_in_group)

    @property
    def sounds(self) -> list[Sound]:
        rated = [sound for group in self.groups for sound in (group.theme, *group.pieces.values())]
        examples = [sound for pair in self.examples for sound in pair]
        return [*filter(None, rated), self.volume, *examples, *self.practice, *self.tones]


@dataclass(frozen=True)
class Study:
    id: str
    name: str
    frozen: str
    """The content as JSON. The text is kept as written, so its digest holds in later releases."""
    digest: str
    created: float
    preview: str
    """The secret in the link that lets a researcher try it without being counted."""

    @cached_property
    def content(self) -> Content:
        if digest_of(self.frozen.encode()) != self.digest:
            raise InputError(f"the study {self.name} was altered after its launch")
        return Content.model_validate_json(self.frozen)

    @property
    def design(self) -> Design:
        return self.content.design

    @property
    def path(self) -> str:
        return f"/study/{self.name}"

    @property
    def launched(self) -> str:
        return datetime.fromtimestamp(self.created, UTC).date().isoformat()

    @property
    def kept_until(self) -> str:
        """The month by whose end listeners are promised that their data is deleted."""
        day = datetime.fromtimestamp(self.created, UTC)
        years, month = divmod(day.month - 1 + self.design.keep_months, 12)
        return datetime(day.year + years, month + 1, 1).strftime("%B %Y")


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def check_name(name: str) -> None:
    if not NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot name a study: use up to 40 letters, digits, - and _")
