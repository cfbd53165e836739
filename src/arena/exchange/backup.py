"""The lossless export, written and read. The schema drives both, so they follow new columns."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import IO, Annotated, Any

import msgspec
from msgspec import Meta, Struct
from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    DefaultClause,
    Integer,
    Table,
    Text,
    exists,
    select,
    true,
)
from sqlalchemy.schema import sort_tables

from arena.errors import InvalidInputError
from arena.exchange.imports import UNFINISHED
from arena.exchange.incoming import BATCH_SIZE, OnProgress
from arena.store.columns import Moment, Money
from arena.store.migrations.backfills import question_with_checks
from arena.store.tables import (
    comparisons,
    decisions,
    entries,
    imports,
    metadata,
    placings,
    responses,
    suites,
    turns,
    votes,
)
from arena.voting import IS_PUBLISHED_VOTE

VERSION_KEY, VERSION = "arena_backup", 3
_NOTE = "A full backup. It holds every prompt and answer, and the names behind turns that are still hidden."

Values = dict[str, Any]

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


def backed_up_tables() -> list[Table]:
    """Each after those that it refers to. A table with no key holds only this database's own bookkeeping."""
    # The rules for votes read the entries, though no foreign key says so.
    ordered = sort_tables(metadata.sorted_tables, extra_dependencies=[(entries, votes)])
    return [table for table in ordered if table.primary_key]


def serial_of(table: Table) -> Column[Any] | None:
    """The column that the database numbers. Its values mean nothing in another database."""
    column = table.autoincrement_column
    return column if column is not None and isinstance(column.type, Integer) else None


def links_of(table: Table) -> dict[str, Table]:
    return {key.parent.name: key.column.table for key in table.foreign_keys}


def unrevealed_answers(connection: Connection) -> Sequence[str]:
    """The ids of the answers that a backup names and that could still get a blind vote."""
    is_in_suite = turns.c.thread_id.in_(select(suites.c.id))
    is_hidden = turns.c.id.in_(select(comparisons.c.turn_id).where(comparisons.c.hidden))
    return (
        connection.execute(select(responses.c.id).join(turns).where(is_in_suite | is_hidden)).scalars().all()
    )


def write_backup(connection: Connection, file: IO[bytes]) -> int:
    """Gives the number of votes. Equal content gives equal bytes, on either engine."""
    encode = msgspec.json.Encoder(order="deterministic").encode
    file.write(encode({VERSION_KEY: VERSION, "note": _NOTE}) + b"\n")
    numbers: dict[Table, dict[int, int]] = {}
    count = 0
    for table in backed_up_tables():
        for row in _renumbered(connection, table, numbers):
            file.write(encode({"table": str(table.name), "values": row}) + b"\n")
            count += 1
    file.write(encode({"rows": count}) + b"\n")
    return len(numbers[votes])


def _renumbered(
    connection: Connection, table: Table, numbers: dict[Table, dict[int, int]]
) -> Iterator[Values]:
    links = {name: numbers[target] for name, target in links_of(table).items() if target in numbers}
    serial = serial_of(table)
    if serial is not None:
        numbers[table] = {}
    order = (_in_byte_order(connection, column) for column in table.primary_key)
    names = [str(column.name) for column in table.c]
    wanted = select(table).where(_without_unfinished_imports(connection, table))
    for found in connection.execute(wanted.order_by(*order).execution_options(yield_per=BATCH_SIZE)):
        row = dict(zip(names, found, strict=True))
        for name, renumbering in links.items():
            row[name] = None if row[name] is None else renumbering[row[name]]
        if serial is not None:
            row[serial.name] = numbers[table].setdefault(row[serial.name], len(numbers[table]) + 1)
        yield row


def _without_unfinished_imports(connection: Connection, table: Table) -> ColumnElement[bool]:
    is_unfinished = comparisons.c.import_id.in_(UNFINISHED)
    conditions = {
        imports: imports.c.is_whole,
        comparisons: comparisons.c.import_id.is_(None) | ~is_unfinished,
        entries: ~exists().where(comparisons.c.id == entries.c.comparison_id, is_unfinished),
        votes: IS_PUBLISHED_VOTE,
        placings: exists().where(votes.c.id == placings.c.vote_id, IS_PUBLISHED_VOTE),
    }
    return conditions[table] if table in conditions and connection.execute(UNFINISHED).first() else true()


def _in_byte_order(connection: Connection, column: Column[Any]) -> ColumnElement[Any]:
    by_language = connection.dialect.name == "postgresql" and isinstance(column.type, Text)
    return column.collate("C") if by_language else column


class _Line(Struct):
    table: str | None = None
    values: msgspec.Raw = msgspec.Raw(b"{}")
    rows: int | None = None
    version: int | None = msgspec.field(default=None, name=VERSION_KEY)


def backup_rows(path: Path, progress: OnProgress) -> Iterator[tuple[Table, Values]]:
    """Reads a backup's rows. A column that an older one lacks gets its default, and backfills do the rest."""
    tables = {table.name: table for table in backed_up_tables()}
    count, promised, older = 0, None, None
    for number, text in _lines(path, progress):
        try:
            line = msgspec.json.decode(text, type=_Line)
            if line.version is not None and line.version > VERSION:
                raise InvalidInputError("This backup was written by a newer Arena. Upgrade Arena to read it.")
            if line.table is None:
                promised, older = line.rows, _OlderQuestions() if line.version in (1, 2) else older
                continue
            count += 1
            if (given := older.take(line.table, line.values) if older else line.values) is None:
                continue
            if line.table not in tables:
                raise ValueError(f'there is no table "{line.table[:40]}"')
            values = _values(tables[line.table], given)
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise InvalidInputError(
                f"Line {number}: the backup is damaged, or is from a newer Arena ({str(error)[:200]})."
            ) from None
        yield tables[line.table], values
    if count != promised:
        raise InvalidInputError("The backup is cut short: it lacks rows, or the last line that counts them.")
    for row in older.rows.values() if older else ():
        yield decisions, _values(decisions, msgspec.json.encode(row))


class _OlderQuestions:
    """Rewrites what backups before version 3 held of a suite's question, as the migration to 0011 does."""

    def __init__(self) -> None:
        self.rows: dict[str, Values] = {}  # of the table `decisions`, by suite
        self._contestants: dict[int, Values] = {}
        self._auditions: dict[str, list[Values]] = {}

    def take(self, table: str, raw: msgspec.Raw) -> msgspec.Raw | bytes | None:
        """Gives the row as it is stored now, or None if it comes later or not at all."""
        if table not in ("contestants", "suites", "decisions"):
            return None if table == "attempts" else raw
        row = msgspec.json.decode(raw, type=dict)
        if table == "contestants":
            self._contestants[row["id"]] = row
            return raw
        if table == "decisions":
            self._note(row["suite_id"], row.get("checks"), row.get("question"))
            return None
        ids = [row.pop(name, None) for name in ("current_id", "candidate_id")]
        if all(ids):
            self._auditions[row["id"]] = [self._contestants[key] for key in ids]
            self._note(row["id"], None, None)
        return msgspec.json.encode(row)

    def _note(self, suite_id: str, checks: Values | None, question: Values | None) -> None:
        question = question_with_checks(checks, question, self._auditions.get(suite_id, ()))
        self.rows[suite_id] = {"suite_id": suite_id, "checks": checks, "question": question}


def _values(table: Table, given: msgspec.Raw | bytes) -> Values:
    return msgspec.structs.asdict(_decoder(table).decode(given))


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
