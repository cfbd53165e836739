"""Inserts rows by the thousand, where SQLAlchemy's work for each row would cost more than the database's."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from operator import itemgetter
from typing import Any

from sqlalchemy import Boolean, Column, Connection, LargeBinary, Row, Table

from arena.store.columns import Moment

_ROWS_A_STATEMENT = 250


def insert_rows(
    connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]], returning: Sequence[str] = ()
) -> list[Row[*tuple[Any, ...]]]:
    """All rows have the same keys. What it returns is in no order, and as the driver gives it."""
    if not rows:
        return []
    quote = connection.dialect.identifier_preparer.quote
    given = {table.c[name]: list(map(itemgetter(name), rows)) for name in rows[0]}
    # NULL is the slowest value for SQLite's driver to bind.
    columns = [
        column
        for column, its_values in given.items()
        if column.server_default is not None or its_values.count(None) < len(rows)
    ]
    values = list(
        chain.from_iterable(
            zip(*(_bound(connection, column, given[column]) for column in columns), strict=True)
        )
    )
    start = f"INSERT INTO {quote(table.name)} ({', '.join(quote(column.name) for column in columns)}) VALUES "
    end = f" RETURNING {', '.join(map(quote, returning))}" if returning else ""
    marks = f"({', '.join(['?' if connection.dialect.name == 'sqlite' else '%s'] * len(columns))})"
    holds_files = any(isinstance(column.type, LargeBinary) for column in columns)
    step = len(columns) * (1 if holds_files else _ROWS_A_STATEMENT)
    returned: list[Row[*tuple[Any, ...]]] = []
    for at in range(0, len(values), step):
        some = tuple(values[at : at + step])
        result = connection.exec_driver_sql(
            start + ", ".join([marks] * (len(some) // len(columns))) + end, some
        )
        if returning:
            returned += result.all()
    return returned


def _bound(connection: Connection, column: Column[Any], values: list[Any]) -> Iterable[Any]:
    convert = column.type.dialect_impl(connection.dialect).bind_processor(connection.dialect)
    if convert is None:
        return values
    return map(cache(convert) if isinstance(column.type, Moment | Boolean) else convert, values)
