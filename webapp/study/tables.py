"""The database's tables. A change here needs a migration. Times are seconds since 1970, in UTC."""

from enum import StrEnum

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)


class Kind(StrEnum):
    """Listeners of one kind are allocated, counted and analysed apart from all others."""

    REAL = "real"
    PREVIEW = "preview"
    SIMULATED = "simulated"


class Outcome(StrEnum):
    UNDER_WAY = "under_way"
    FINISHED = "finished"
    FAILED_CHECKS = "failed_checks"
    SCREENED_OUT = "screened_out"


def _owner(name: str, key: bool = True) -> Column[str]:
    parent = ForeignKey(
        {"study": "studies.id", "listener": "listeners.id"}[name], ondelete="CASCADE"
    )
    return Column(name, Text, parent, primary_key=key, nullable=False)


metadata = MetaData()
studies = Table(
    "studies",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("digest", Text, nullable=False),
    Column("created", Double, nullable=False),
    Column("preview", Text, nullable=False),
    Column("open", Boolean, nullable=False),
    Column("frozen", Text, nullable=False),
)
sounds = Table(
    "sounds",
    metadata,
    _owner("study"),
    Column("digest", Text, primary_key=True),
    Column("mp3", LargeBinary, nullable=False),
)
listeners = Table(
    "listeners",
    metadata,
    Column("id", Text, primary_key=True),
    _owner("study", key=False),
    Column("kind", Text, nullable=False),
    Column("token", Text, nullable=False, unique=True),
    Column("step", Integer, nullable=False),
    Column("seen", Double, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("consented", Double, nullable=False),
    Column("consent_version", Text, nullable=False),
    Column("prolific_pid", Text),
    Column("prolific_study", Text),
    Column("prolific_session", Text),
    Column("plan", JSON, nullable=False),
    UniqueConstraint("study", "kind", "prolific_pid"),
)
slots = Table(
    "slots",
    metadata,
    _owner("listener"),
    Column("group", Integer, primary_key=True),
    Column("order", Integer, nullable=False),
)
answers = Table(
    "answers",
    metadata,
    _owner("listener"),
    Column("step", Integer, primary_key=True),
    Column("given", JSON, nullable=False),
    Column("played", JSON, nullable=False),
    Column("at", Double, nullable=False),
    Column("seconds", Double, nullable=False),
    Column("passed", Boolean),
    Column("outcome", Text, nullable=False),
)
withdrawals = Table(
    "withdrawals", metadata, _owner("study"), Column("listener", Text, primary_key=True)
)
take_ratings = Table(
    "take_ratings",
    metadata,
    Column("id", Text, primary_key=True),
    Column("visitor", Text, nullable=False),
    Column("rating", Integer, nullable=False),
    Column("at", Double, nullable=False),
    Column("details", JSON, nullable=False),
)
