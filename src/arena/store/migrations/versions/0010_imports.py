"""Imports that can be undone, and running totals of the ledger."""

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    pass
