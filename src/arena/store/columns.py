"""Column types that behave the same on both engines."""

import secrets
from datetime import UTC, datetime
from decimal import ROUND_CEILING, Decimal

from sqlalchemy import BigInteger, DateTime, Dialect, TypeDecorator

_MONEY_PLACES = 12

# The time of an imported vote that came without one. It lies before every period.
UNDATED = datetime(1970, 1, 1, tzinfo=UTC)


def new_id() -> str:
    """Random, so that an id tells nothing about order or origin."""
    return secrets.token_hex(12)


def now() -> datetime:
    return datetime.now(UTC)


class Moment(TypeDecorator[datetime]):
    """Stored as UTC without a zone, since SQLite has none."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Money(TypeDecorator[Decimal]):
    """Dollars, stored as whole trillionths and rounded up, so that the database sums them exactly."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: Decimal | None, dialect: Dialect) -> int | None:
        return None if value is None else int(value.scaleb(_MONEY_PLACES).to_integral_value(ROUND_CEILING))

    def process_result_value(self, value: int | None, dialect: Dialect) -> Decimal | None:
        return None if value is None else Decimal(value) / 10**_MONEY_PLACES
