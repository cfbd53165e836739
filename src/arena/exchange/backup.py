"""The lossless export: every row of every table, driven by the schema so that it follows new columns."""

from collections.abc import Iterator
from typing import IO, Any

import msgspec
from sqlalchemy import Column, ColumnElement, Connection, Integer, Table, Text, select
from sqlalchemy.schema import sort_tables

from arena.exchange.batches import BATCH_SIZE
from arena.store.tables import entries, metadata, votes

VERSION_KEY, VERSION = "arena_backup", 2
_NOTE = "A full backup. It holds every prompt and answer, and the names behind turns that are still hidden."

Values = dict[str, Any]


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
    for found in connection.execute(select(table).order_by(*order).execution_options(yield_per=BATCH_SIZE)):
        row = dict(zip(names, found, strict=True))
        for name, renumbering in links.items():
            row[name] = None if row[name] is None else renumbering[row[name]]
        if serial is not None:
            row[serial.name] = numbers[table].setdefault(row[serial.name], len(numbers[table]) + 1)
        yield row


def _in_byte_order(connection: Connection, column: Column[Any]) -> ColumnElement[Any]:
    by_language = connection.dialect.name == "postgresql" and isinstance(column.type, Text)
    return column.collate("C") if by_language else column
