"""Where studies are kept: the database, and its copy in a bucket if there is one."""

import os
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

from sqlalchemy import URL, bindparam, delete, exc, insert, make_url, select, update

from core.errors import InputError
from core.learn.library import styles_folder
from webapp.study.bucket import Bucket, study_folder
from webapp.study.database import FAILURES, Database
from webapp.study.restore import reconcile
from webapp.study.study import NAME, Content, Study, check_name, digest_of
from webapp.study.tables import sounds, studies, take_ratings

_SOUND = select(sounds.c.mp3).filter_by(study=bindparam("study"), digest=bindparam("digest"))
_OPENING = Lock()


class UnknownError(InputError):
    """There is no such study or listener."""


@dataclass(frozen=True)
class Place:
    url: URL
    bucket: Path | None = None

    @classmethod
    def configured(cls) -> "Place":
        bucket, given = os.environ.get("RITORNELLO_BUCKET"), os.environ.get("RITORNELLO_DATABASE")
        if os.environ.get("SPACE_ID") and not bucket:
            raise InputError(
                "a Space's disk is wiped, so studies need a mounted bucket: "
                "attach one, and set RITORNELLO_BUCKET to its path"
            )
        if bucket and not Path(bucket).is_dir():
            raise OSError(f"RITORNELLO_BUCKET: there is no folder at {bucket}; is it mounted?")
        file = styles_folder().with_name("studies") / "studies.sqlite"
        url = _parsed(given) if given else URL.create("sqlite", database=str(file))
        return cls(url, Path(bucket) if bucket else None)

    def describe(self) -> str:
        where = "a PostgreSQL database that the study's server uses"
        if self.url.get_backend_name() == "sqlite":
            where = "an SQLite database on the study's server"
        return where + (", with a copy in a storage bucket" if self.bucket else "")


def _parsed(text: str) -> URL:
    try:
        url = make_url(text.replace("postgres://", "postgresql://", 1))
        if url.get_backend_name() in ("postgresql", "sqlite") and url.database:
            return url
    except (exc.ArgumentError, ValueError):
        pass
    raise InputError("RITORNELLO_DATABASE: write it like postgresql://user:password@host/database")


class Store:
    def __init__(self, place: Place) -> None:
        if place.url.get_backend_name() == "sqlite":
            Path(str(place.url.database)).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.place, self.database = place, Database(place.url)
        self.bucket = Bucket(place.bucket) if place.bucket else None
        self.by_id = lru_cache(maxsize=256)(self._load)
        self._naming = Lock()

    def _load(self, id: str) -> Study:
        query = select(*(studies.c[name] for name in Study.__annotations__)).filter_by(id=id)
        return Study(**self.database.rows(query)[0]._asdict())

    def find(self, name: str) -> Study | None:
        query = select(studies.c.id).filter_by(name=name)
        found = self.database.rows(query) if NAME.fullmatch(name) else []
        return self.by_id(found[0].id) if found else None

    def study(self, name: str) -> Study:
        if study := self.find(name):
            return study
        raise UnknownError(f"there is no study called {name!r}")

    def studies(self) -> list[Study]:
        query = select(studies.c.id).order_by(studies.c.created.desc())
        return [self.by_id(id) for (id,) in self.database.rows(query)]

    def check_free(self, name: str) -> None:
        check_name(name)
        if self.find(name):
            raise InputError(f"there is already a study called {name}; choose another name")

    def launch(self, name: str, content: Content, mp3s: Mapping[str, bytes]) -> Study:
        """Freeze a study and open it. Nothing can change it afterwards."""
        frozen = content.model_dump_json()
        id, preview = secrets.token_hex(8), secrets.token_hex(16)
        study = Study(id, name, frozen, digest_of(frozen.encode()), time.time(), preview)
        with self._naming, self.undoing(study_folder(id)):
            self.check_free(name)
            for digest, mp3 in mp3s.items():
                self.copy(f"{study_folder(id)}/sounds/{digest}.mp3", mp3)
            with self.database.writing() as connection:
                connection.execute(insert(studies), _row(study, open=True))
                rows = [{"study": id, "digest": key, "mp3": mp3} for key, mp3 in mp3s.items()]
                connection.execute(insert(sounds), rows)
                self.copy(f"{study_folder(id)}/study.json", _row(study, open=True))
        return study

    def sound(self, study: Study, digest: str) -> bytes:
        mp3 = bytes(self.database.rows(_SOUND, study=study.id, digest=digest)[0].mp3)
        if digest_of(mp3) != digest:
            raise InputError(f"a sound of the study {study.name} was altered after its launch")
        return mp3

    def is_open(self, study: Study) -> bool:
        return bool(self.database.rows(select(studies.c.open).filter_by(id=study.id))[0].open)

    def set_open(self, study: Study, open: bool) -> None:
        with self.database.writing() as connection:
            connection.execute(update(studies).filter_by(id=study.id).values(open=open))
            self.copy(f"{study_folder(study.id)}/study.json", _row(study, open))

    def delete(self, study: Study) -> None:
        self.copy(f"deleted/{study.id}", b"")
        self.erase(study_folder(study.id))
        with self.database.writing() as connection:
            connection.execute(delete(studies).filter_by(id=study.id))
        self.database.scrub()

    def rate_take(self, id: str, visitor: str, rating: int | None, details: dict[str, Any]) -> None:
        row = {
            "id": id,
            "visitor": visitor,
            "rating": rating,
            "at": time.time(),
            "details": details,
        }
        with self.database.writing() as connection:
            connection.execute(delete(take_ratings).filter_by(id=id))
            if rating is None:
                self.erase(f"takes/{id}.json")
            else:
                connection.execute(insert(take_ratings), row)
                self.copy(f"takes/{id}.json", row)

    @contextmanager
    def undoing(self, folder: str) -> Iterator[None]:
        """Take a new folder out of the bucket if the database fails, or a retry would double it."""
        try:
            yield
        except FAILURES:
            self.erase(folder)
            raise

    def copy(self, path: str, record: Mapping[str, Any] | bytes) -> None:
        if self.bucket:
            self.bucket.put(path, record)

    def erase(self, path: str) -> None:
        if self.bucket:
            self.bucket.erase(path)


def _row(study: Study, open: bool) -> dict[str, Any]:
    return {name: getattr(study, name) for name in Study.__annotations__} | {"open": open}


def open_store() -> Store:
    """The store that the environment names, with whatever its bucket holds brought back."""
    place = Place.configured()
    with _OPENING:
        return _opened(place)


@cache
def _opened(place: Place) -> Store:
    store = Store(place)
    if store.bucket:
        reconcile(store.database, store.bucket)
    return store
