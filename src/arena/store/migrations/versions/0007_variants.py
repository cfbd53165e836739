"""Variants that were made on the page, and answers that had no fair chance."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "variants",
        sa.Column("contestant_id", sa.Integer, sa.ForeignKey("contestants.id"), primary_key=True),
        sa.Column("owner_id", sa.Text, sa.ForeignKey("users.id"), nullable=False),
        sa.Column("shared", sa.Boolean, nullable=False),
        sa.Column("retired_at", sa.DateTime),
    )
    op.add_column(
        "responses", sa.Column("lacks_history", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("responses", sa.Column("max_tokens", sa.Integer))
    op.add_column("placings", sa.Column("rated", sa.Boolean, nullable=False, server_default=sa.true()))
