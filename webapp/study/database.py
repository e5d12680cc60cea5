"""A migrated SQLite or PostgreSQL database, whose commits are durable and whose deletes erase."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Executable, Row, create_engine, event, exc

from core.errors import InputError

FAILURES = (exc.DBAPIError, exc.TimeoutError, OSError)
"""What a full disk, a lost bucket or a database that is down raises."""
_PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")
_PERSONAL = ("answers", "slots", "listeners")
_SCHEMA_LOCK = 0x52_49_54_4F
_MIGRATING = Lock()
"""Alembic keeps its context in globals."""


class Database:
    def __init__(self, url: URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = create_engine(
            url,
            hide_parameters=True,  # or a failure would copy an answer into the log
            pool_pre_ping=not self.is_sqlite,
            pool_size=10,
            connect_args={"timeout": 20} if self.is_sqlite else {"connect_timeout": 5},
        )
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
        self._writer = Lock()
        self._migrate()

    def rows(self, query: Executable, **values: Any) -> list[Row[*tuple[Any, ...]]]:
        with self.engine.connect() as connection:
            return list(connection.execute(query, values))

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction. Writers queue here, since SQLite would have them sleep and try again."""
        with self._writer, self.engine.begin() as connection:
            yield connection

    def scrub(self) -> None:
        """Remove deleted listeners from the database's own files, where they would linger."""
        connection = self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        with connection, self._writer:
            if not self.is_sqlite:
                connection.exec_driver_sql(f"VACUUM FULL {', '.join(_PERSONAL)}")
            elif connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                raise OSError("another program holds the database")

    def _migrate(self) -> None:
        config = Config()
        folder = str(Path(__file__).with_name("migrations"))
        config.set_main_option("script_location", folder.replace("%", "%%"))
        with _MIGRATING, self.engine.begin() as connection:
            # Two programs may start together, and one may be killed half way.
            lock = f"SELECT pg_advisory_xact_lock({_SCHEMA_LOCK})"
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else lock)
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise InputError("the study database is from a newer Ritornello") from error


def _configure_sqlite(connection: Any, _: object) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def cause_of(failure: BaseException) -> str:
    """One line, without the statement that failed."""
    cause = getattr(failure, "orig", None) or getattr(failure, "strerror", None) or failure
    return str(cause).strip().partition("\n")[0]
