"""Who is asking, and what on this machine is theirs."""

import hashlib
import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from core.errors import InputError
from core.limits import MAX_VISITOR_BYTES, MAX_VISITORS, MAX_WORKSPACE_BYTES
from core.render.audio import PIANO
from webapp.store import Workspace

KEY_HEADER = "x-ritornello-key"
LOOPBACK = ("127.0.0.1", "localhost", "::1")
_PROXIED = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


@dataclass(frozen=True)
class Visitor:
    key: str
    workspace: Workspace
    local: bool
    """Whether this is the machine's own user, whose styles the command line shares."""


@dataclass(frozen=True)
class Host:
    home: Path
    shared: bool

    @classmethod
    def listening_on(cls, address: str, home: Path) -> "Host":
        return cls(home, address not in LOOPBACK or "SPACE_ID" in os.environ)

    def visitor(self, headers: Mapping[str, str]) -> Visitor:
        """A browser makes up a secret key, and its workspace is named by the key's hash."""
        key = headers.get(KEY_HEADER, "")
        if not re.fullmatch("[0-9a-f]{32}", key):
            raise InputError("this request names no workspace; reload the page")
        name = hashlib.sha256(key.encode()).hexdigest()[:32]
        if self._is_local(headers):
            folder = self.home / "workspaces" / name
            return Visitor(key, Workspace(folder, self.home, MAX_WORKSPACE_BYTES), local=True)
        folder = self.home / "visitors" / name
        return Visitor(key, Workspace(folder, folder, MAX_VISITOR_BYTES), local=False)

    def _is_local(self, headers: Mapping[str, str]) -> bool:
        """A proxy in front of a loopback address makes a shared host of it."""
        proxied = any(name in headers for name in _PROXIED)
        named = urlsplit(f"//{headers.get('host', '')}").hostname
        return not self.shared and not proxied and named in LOOPBACK

    def make_room(self, visitor: Visitor, size: int = 0) -> None:
        """On a full host, a newcomer takes the place of whoever has been away longest."""
        folder = visitor.workspace.folder
        if not (visitor.local or folder.exists()):
            for stale in _latest_first(folder.parent)[MAX_VISITORS - 1 :]:
                shutil.rmtree(stale, ignore_errors=True)
        visitor.workspace.make_room(size)
        if visitor.local:
            visitor.workspace.write("key", visitor.key.encode())

    def last_key(self) -> str:
        """Lets a local browser that has forgotten its key find its workspace again."""
        keys = (folder / "key" for folder in _latest_first(self.home / "workspaces"))
        return next((key.read_text() for key in keys if key.is_file()), "")

    @property
    def fonts(self) -> Path:
        """Holds the user's own SoundFont, if they have chosen one."""
        return self.home / "soundfont"

    def font(self, visitor: Visitor) -> Path:
        return next(self.fonts.glob("*.sf2"), PIANO) if visitor.local else PIANO


def _latest_first(parent: Path) -> list[Path]:
    return sorted(parent.glob("*"), key=lambda path: -path.stat().st_mtime)
