"""What a suite keeps of its files and recorded answers."""

import sqlalchemy as sa
from alembic import op

from arena.store.columns import Money

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("suites", sa.Column("max_cost", Money))
    op.add_column("turns", sa.Column("retired", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("responses", sa.Column("replaced", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("responses", sa.Column("dropped", sa.Text))
