"""A second copy of everything, in a folder that outlives the disk: on a Space, a mounted bucket.

Object storage uploads a file when it is closed, and a database file does not survive there. So
each record is a small file of its own, written before the database is:

    studies/ID/study.json                    written last: without it, the folder is ignored
    studies/ID/sounds/DIGEST.mp3
    studies/ID/listeners/ID/listener.json    as at consent
    studies/ID/listeners/ID/answers/STEP.json
    studies/ID/withdrawn/ID                  empty
    deleted/ID                               empty: a study that no other database may bring back
    takes/ID.json
"""

import json
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.errors import InputError

FORMAT = 1
_PARTIAL = ".partial"


@dataclass(frozen=True)
class Bucket:
    root: Path

    def put(self, path: str, record: Mapping[str, Any] | bytes) -> None:
        if not isinstance(record, bytes):
            record = json.dumps({"format": FORMAT, "record": dict(record)}).encode()
        target = self.root / path
        # One level at a time, so that a bucket which is no longer mounted is an error.
        for folder in reversed(Path(path).parents[:-1]):
            (self.root / folder).mkdir(mode=0o700, exist_ok=True)
        partial = target.with_name(target.name + _PARTIAL)
        with partial.open("wb") as file:
            file.write(record)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)

    def get(self, path: str) -> dict[str, Any]:
        try:
            stored = json.loads((self.root / path).read_bytes())
            if stored["format"] <= FORMAT:
                return dict(stored["record"])
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.root / path}: it is damaged") from error
        raise InputError(f"{self.root / path}: it is from a newer Ritornello")

    def has(self, path: str) -> bool:
        return (self.root / path).exists()

    def names(self, folder: str) -> set[str]:
        """What a folder holds, without suffixes."""
        paths = (self.root / folder).glob("[!.]*")
        return {path.stem for path in paths if path.suffix != _PARTIAL}

    def erase(self, path: str) -> None:
        self.root.stat()  # in a bucket that is not mounted, everything would seem erased
        target = self.root / path
        if target.is_dir():
            shutil.rmtree(target)
        else:
            target.unlink(missing_ok=True)


def study_folder(study: str) -> str:
    return f"studies/{study}"


def listener_folder(study: str, listener: str) -> str:
    return f"studies/{study}/listeners/{listener}"
