"""Checks and decisions."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def _part_of(name: str, target: str, **options: bool) -> sa.Column[str]:
    link = sa.ForeignKey(target, ondelete="CASCADE")
    return sa.Column(name, sa.Text, link, nullable=False, **options)  # type: ignore[arg-type]


def upgrade() -> None:
    op.create_table(
        "decisions",
        _part_of("suite_id", "suites.id", primary_key=True),
        sa.Column("checks", sa.JSON),
        sa.Column("question", sa.JSON),
    )
    op.create_table(
        "attempts",
        _part_of("suite_id", "suites.id", primary_key=True),
        sa.Column("subject", sa.Text, primary_key=True),
        sa.Column("evidence", sa.Text, primary_key=True),
        sa.Column("last_position", sa.Integer, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
    )
    op.create_table(
        "grades",
        _part_of("response_id", "responses.id", primary_key=True),
        sa.Column("check_key", sa.Text, primary_key=True),
        sa.Column("passed", sa.Boolean),
        sa.Column("reason", sa.Text, nullable=False),
    )
    op.create_table(
        "check_results",
        _part_of("response_id", "responses.id", unique=True),
        sa.Column("passed", sa.Boolean, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
    )
    for table, name in (("showings", "names_read"), ("judgements", "cut_off")):
        op.add_column(table, sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false()))
