"""One visitor's workspace: a folder with two small files for each card.

Every file is written whole and then closed, which suits a mounted bucket as well as a disk.
"""

import json
import os
import time
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import RLock

from core.errors import InputError
from core.music.theme import Theme
from webapp.records import FORMAT, Card, Entry, Marks, Sheet

UNDO_SECONDS = 7 * 24 * 3600
"""How long a removed card is kept, unless its room is needed."""
DAMAGED = "this workspace's file is damaged or cut short"
_WRITING = RLock()


@dataclass(frozen=True)
class Workspace:
    folder: Path
    home: Path
    """What `RITORNELLO_HOME` is for this visitor, and so where their styles are."""
    most_bytes: int

    def cards(self) -> list[Card]:
        """Oldest first. A card whose file is damaged does not hide the others."""
        cards = []
        for path in self.folder.glob("*.card"):
            with suppress(OSError, ValueError):
                cards.append(Card.model_validate_json(path.read_bytes()))
        return sorted(cards, key=lambda card: (card.made, card.number))

    def card(self, id: str) -> Card:
        return Card.model_validate_json(self._read(f"{id}.card"))

    def entry(self, id: str) -> Entry:
        return self.card(id), self._read(f"{id}.sheet")

    def entries(self, ids: Iterable[str]) -> list[Entry]:
        """An id may come twice, but no more is read than a workspace can hold."""
        entries, size = [], 0
        for id in ids:
            entries.append(self.entry(id))
            if (size := size + len(entries[-1][1])) > self.most_bytes:
                raise InputError("that is too much music at once; choose fewer takes")
        return entries

    def styles(self) -> dict[str, list[Path]]:
        """The pieces of each of the visitor's own styles."""
        styles: dict[str, list[Path]] = {}
        for path in sorted(self.home.glob("styles/*/*.mid")):
            styles.setdefault(path.parent.name, []).append(path)
        return styles

    def add(self, entries: Iterable[Entry]) -> None:
        """Call `make_room` first."""
        self.next_numbers(0)  # which writes the file that states the format
        for card, sheet in entries:
            self.write(f"{card.id}.sheet", sheet)
            self._write_card(card)

    def mark(self, changes: Mapping[str, Marks]) -> None:
        with _WRITING:
            for id, marks in changes.items():
                self._write_card(
                    self.card(id).model_copy(update=marks.model_dump(exclude_unset=True))
                )

    def next_numbers(self, count: int, after: int = 0) -> range:
        """Take numbers are never used twice, so that an exported file's name stays true."""
        with _WRITING:
            path = self.folder / "workspace.json"
            try:
                last = json.loads(path.read_bytes())["takes"]
            except (FileNotFoundError, ValueError):  # a power cut can leave a file empty
                last = max((card.number for card in self.cards()), default=0)
            last = max(last, after)
            self.write(path.name, json.dumps({"format": FORMAT, "takes": last + count}).encode())
        return range(last + 1, last + count + 1)

    def merge(self, entries: list[Entry]) -> None:
        """Add what is missing. Takes keep their numbers unless one of those is in use."""
        with _WRITING:
            cards = {card.id: card for card in self.cards()}
            new = list({e[0].id: e for e in entries if e[0].id not in cards}.values())
            self.make_room(sum(len(card.model_dump_json()) + len(sheet) for card, sheet in new))
            takes = [card for card, _ in new if card.kind == "take"]
            wanted = {card.number for card in takes}
            if wanted & {card.number for card in cards.values()} or len(wanted) < len(takes):
                for card, number in zip(takes, self.next_numbers(len(takes)), strict=True):
                    card.number = number
            else:
                self.next_numbers(0, max(wanted, default=0))
            self.add(new)
            self.add(e for e in entries if e[0].id in cards and cards[e[0].id].removed)

    def kept(self, undoable_since: float = float("inf")) -> list[Card]:
        """The cards that have not been removed, and those that they were made from."""
        cards = {card.id: card for card in self.cards()}
        needed: set[str] = set()
        for card in cards.values():
            if not card.removed or self._path(card).stat().st_mtime >= undoable_since:
                id: str | None = card.id
                while id in cards and id not in needed:
                    needed.add(id)
                    id = cards[id].source
        return [card for card in cards.values() if card.id in needed]

    def sweep(self, undo_seconds: float = UNDO_SECONDS) -> list[Card]:
        """Delete what was removed this long ago. Returns the rest."""
        with _WRITING:
            kept = self.kept(time.time() - undo_seconds)
            ids = {card.id for card in kept}
            for card in self.cards():
                if card.id not in ids:
                    self._path(card).unlink()
                    self._path(card).with_suffix(".sheet").unlink(missing_ok=True)
        return kept

    def make_room(self, size: int = 0) -> None:
        if self._used() + size >= self.most_bytes:
            self.sweep(0)
            if self._used() + size >= self.most_bytes:
                raise InputError(
                    f"the workspace is full: it holds {self.most_bytes / 1e6:g} MB; "
                    "save it to a file, and remove the takes that you no longer need"
                )

    def saved(self) -> Iterator[bytes]:
        """The lines of its file: a `Heading`, and then each card and its sheet.

        A card that has lost its sheet is left out, or none of the file would open.
        """
        styles = {
            name: [b64encode(path.read_bytes()).decode() for path in paths]
            for name, paths in self.styles().items()
        }
        yield json.dumps({"ritornello_workspace": FORMAT, "styles": styles}).encode() + b"\n"
        for card in self.kept():
            with suppress(InputError):
                if sheet := self._read(f"{card.id}.sheet"):
                    yield b"%b\n%b\n" % (card.model_dump_json().encode(), sheet)

    def write(self, name: str, data: bytes) -> None:
        partial = self.folder / f"{name}.partial"
        try:
            with _WRITING:
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                partial.write_bytes(data)
                partial.replace(self.folder / name)
        except OSError as error:
            raise InputError(f"the workspace cannot be written: {error.strerror}") from error

    def note_visit(self) -> None:
        with suppress(FileNotFoundError):
            os.utime(self.folder)

    def _used(self) -> int:
        with _WRITING:
            return sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())

    def _path(self, card: Card) -> Path:
        return self.folder / f"{card.id}.card"

    def _read(self, name: str) -> bytes:
        try:
            return (self.folder / name).read_bytes()
        except FileNotFoundError as error:
            raise InputError("that take or theme is no longer in this workspace") from error

    def _write_card(self, card: Card) -> None:
        self.write(self._path(card).name, card.model_dump_json(exclude_none=True).encode())


def theme_of(entry: Entry) -> Theme:
    card, sheet = entry
    piece = Sheet.model_validate_json(sheet).music.piece()
    return Theme(card.name, piece, tracks=tuple(card.tracks))


def read_saved(data: bytes) -> list[Entry]:
    """The entries of a workspace's file, all checked."""
    heading, *lines = [line for line in data.splitlines() if line.strip()] or [b""]
    try:
        newer = json.loads(heading)["ritornello_workspace"] > FORMAT
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError("this is not a saved Ritornello workspace") from error
    if newer:
        raise InputError("this workspace was saved by a newer Ritornello; upgrade to open it")
    try:
        return [
            (
                Card.model_validate_json(card),
                Sheet.model_validate_json(sheet).model_dump_json().encode(),
            )
            for card, sheet in zip(lines[::2], lines[1::2], strict=True)
        ]
    except ValueError as error:
        raise InputError(DAMAGED) from error
