"""The pool that a turn's contestants were picked from, and the request to abort a run."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("turns", sa.Column("pool", sa.JSON))
    op.add_column("turns", sa.Column("pool_cost", sa.BigInteger))
    op.add_column("turns", sa.Column("pool_call_cost", sa.BigInteger))
    op.add_column(
        "suites", sa.Column("abort_requested", sa.Boolean, nullable=False, server_default=sa.false())
    )
