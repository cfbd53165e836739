"""Reads the lines of a backup, checking each value against its column."""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from sqlalchemy import JSON, BigInteger, Column, DefaultClause, Integer, Table, Text, true

from arena.errors import InvalidInputError
from arena.exchange.backup import VERSION, VERSION_KEY, Values, backed_up_tables
from arena.exchange.incoming import OnProgress
from arena.store.columns import Moment, Money

MAX_LINE_BYTES = 100_000_000
_LINES_BETWEEN_PROGRESS = 5_000
# The first that fits counts.
_KINDS: dict[type, Any] = {
    Moment: Annotated[datetime, Meta(tz=True)],
    Money: Decimal,
    JSON: Any,
    BigInteger: Annotated[int, Meta(ge=-(2**63), lt=2**63)],
    Integer: Annotated[int, Meta(ge=-(2**31), lt=2**31)],
    Text: Annotated[str, Meta(pattern=r"\A[^\0]*\Z")],
}


class _Line(Struct):
    table: str | None = None
    values: msgspec.Raw = msgspec.Raw(b"{}")
    rows: int | None = None
    version: int | None = msgspec.field(default=None, name=VERSION_KEY)


def backup_rows(path: Path, progress: OnProgress) -> Iterator[tuple[Table, Values]]:
    """A column that an older backup lacks gets its default, and `backfill` does the rest."""
    tables = {table.name: table for table in backed_up_tables()}
    count, promised = 0, None
    for number, text in _lines(path, progress):
        try:
            line = msgspec.json.decode(text, type=_Line)
            if line.version is not None and line.version > VERSION:
                raise InvalidInputError("This backup was written by a newer Arena. Upgrade Arena to read it.")
            if line.table is None:
                promised = line.rows
                continue
            if line.table not in tables:
                raise ValueError(f'there is no table "{line.table[:40]}"')
            values = msgspec.structs.asdict(_decoder(tables[line.table]).decode(line.values))
        except (ValueError, RecursionError) as error:
            raise InvalidInputError(
                f"Line {number}: the backup is damaged, or is from a newer Arena ({str(error)[:200]})."
            ) from None
        count += 1
        yield tables[line.table], values
    if count != promised:
        raise InvalidInputError("The backup is cut short: it lacks rows, or the last line that counts them.")


def _lines(path: Path, progress: OnProgress) -> Iterator[tuple[int, bytes]]:
    size = path.stat().st_size
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 1):
            if number % _LINES_BETWEEN_PROGRESS == 0:
                progress(file.tell(), size)
            if text := line.removeprefix("\N{BYTE ORDER MARK}".encode()).strip():
                yield number, text
    progress(size, size)


@cache
def _decoder(table: Table) -> msgspec.json.Decoder[Struct]:
    fields = [_field(column) for column in table.c]
    return msgspec.json.Decoder(
        msgspec.defstruct(str(table.name), fields, kw_only=True, forbid_unknown_fields=True)
    )


def _field(column: Column[Any]) -> Any:
    known = (kind for stored, kind in _KINDS.items() if isinstance(column.type, stored))
    name, kind = str(column.name), next(known, None) or column.type.python_type
    if column.nullable:
        return name, kind | None, None
    if not isinstance(column.server_default, DefaultClause):
        return name, kind
    default = column.server_default.arg
    return name, kind, default if isinstance(default, str) else default is true()
