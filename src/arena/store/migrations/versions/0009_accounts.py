"""Which token a credential stems from, and released bookings."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("credentials", sa.Column("made_with", sa.Text))
    op.add_column("calls", sa.Column("released_cost", sa.BigInteger))
    op.add_column("calls", sa.Column("released_at", sa.DateTime))
    op.add_column("calls", sa.Column("released_by", sa.Text))
