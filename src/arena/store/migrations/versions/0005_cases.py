"""Whole cases and outputs, variants, recorded contestants and attachments."""

import sqlalchemy as sa
from alembic import op

from arena.store.migrations.backfills import backfill
from arena.store.migrations.rules import altering, refuse

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    _widen_contestants()
    _hold_cases()
    _hold_outputs()
    # In place, since a rebuild would forget the highest id that a vote ever had.
    op.execute("ALTER TABLE votes ADD COLUMN judge_id TEXT REFERENCES judges (id)")
    backfill(op.get_bind())


def _widen_contestants() -> None:
    with altering("contestants") as table:
        table.add_column(sa.Column("variant_key", sa.Text, nullable=False, server_default=""))
        table.add_column(sa.Column("variant", sa.JSON))
        table.add_column(sa.Column("suite_id", sa.Text, nullable=False, server_default=""))
        table.drop_constraint("one_contestant", type_="unique")
        table.create_unique_constraint(
            "one_contestant", ["provider", "model_id", "effort", "variant_key", "suite_id"]
        )


def _hold_cases() -> None:
    for name in ("request", "annotations"):
        op.add_column("turns", sa.Column(name, sa.JSON))
    op.add_column("turns", sa.Column("case_key", sa.Text))
    op.add_column("turns", sa.Column("fitted_tokens", sa.Integer))
    op.create_table(
        "attachments",
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("media_type", sa.Text, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "turn_attachments",
        sa.Column("turn_id", sa.Text, sa.ForeignKey("turns.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("hash", sa.Text, sa.ForeignKey("attachments.hash"), primary_key=True, index=True),
    )


def _hold_outputs() -> None:
    with altering("responses") as table:
        for name in ("tool_calls", "sources"):
            table.add_column(sa.Column(name, sa.JSON))
        table.drop_constraint("completed_has_text", type_="check")
        table.create_check_constraint(
            "completed_has_output", "status != 'completed' OR trim(content) != '' OR tool_calls IS NOT NULL"
        )
    refuse(
        "completed_tool_calls_are_final",
        on="UPDATE OF tool_calls",
        table="responses",
        when="OLD.status = 'completed'",
    )
