"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(**kinds: type[sa.types.TypeEngine]) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]


def _belongs(column: str, parent: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [f"{parent}.id"], ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "studies",
        *_required(id=sa.Text, name=sa.Text, digest=sa.Text, created=sa.Double, preview=sa.Text),
        *_required(open=sa.Boolean, frozen=sa.Text),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
    )
    op.create_table(
        "sounds",
        *_required(study=sa.Text, digest=sa.Text, mp3=sa.LargeBinary),
        sa.PrimaryKeyConstraint("study", "digest"),
        _belongs("study", "studies"),
    )
    op.create_table(
        "listeners",
        *_required(id=sa.Text, study=sa.Text, kind=sa.Text, token=sa.Text, step=sa.Integer),
        *_required(seen=sa.Double, outcome=sa.Text, consented=sa.Double, consent_version=sa.Text),
        *(sa.Column(f"prolific_{part}", sa.Text) for part in ("pid", "study", "session")),
        *_required(plan=sa.JSON),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("token"),
        sa.UniqueConstraint("study", "kind", "prolific_pid"),
        _belongs("study", "studies"),
    )
    if op.get_bind().dialect.name == "postgresql":
        # The planner's samples of a column would outlive a listener's withdrawal.
        for column in ("token", "prolific_pid", "prolific_study", "prolific_session"):
            op.execute(f"ALTER TABLE listeners ALTER {column} SET STATISTICS 0")
    op.create_table(
        "slots",
        *_required(listener=sa.Text, group=sa.Integer, order=sa.Integer),
        sa.PrimaryKeyConstraint("listener", "group"),
        _belongs("listener", "listeners"),
    )
    op.create_table(
        "answers",
        *_required(listener=sa.Text, step=sa.Integer, given=sa.JSON, played=sa.JSON),
        *_required(at=sa.Double, seconds=sa.Double, outcome=sa.Text),
        sa.Column("passed", sa.Boolean),
        sa.PrimaryKeyConstraint("listener", "step"),
        _belongs("listener", "listeners"),
    )
    op.create_table(
        "withdrawals",
        *_required(study=sa.Text, listener=sa.Text),
        sa.PrimaryKeyConstraint("study", "listener"),
        _belongs("study", "studies"),
    )
    op.create_table(
        "take_ratings",
        *_required(id=sa.Text, visitor=sa.Text, rating=sa.Integer, at=sa.Double, details=sa.JSON),
        sa.PrimaryKeyConstraint("id"),
    )
