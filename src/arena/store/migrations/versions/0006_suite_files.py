"""What a suite keeps of its files and recorded answers."""

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    pass
