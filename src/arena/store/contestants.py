"""Contestants as rows."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import msgspec
from sqlalchemy import Connection, Row, bindparam, select, update

from arena.core import Contestant, Variant
from arena.core.case import digest_of
from arena.store.database import upsert
from arena.store.tables import contestants

CONTESTANT_COLUMNS = tuple(
    contestants.c["provider", "model_id", "effort", "name", "variant", "suite_id", "rated", "variant_key"]
)

_FIND = select(contestants.c.id, contestants.c.name, contestants.c.rated).where(
    *(
        contestants.c[name] == bindparam(name)
        for name in ("provider", "model_id", "effort", "variant_key", "suite_id")
    )
)


def contestant_from(row: Row[*tuple[Any, ...]]) -> Contestant:
    """Reads a row that has CONTESTANT_COLUMNS."""
    variant = row.variant and msgspec.convert(row.variant, Variant)
    identity = row.provider, row.model_id, row.effort or None, row.name, variant, row.suite_id or None
    return Contestant(*identity, row.rated, recording=row.variant_key if row.suite_id else "")


def contestant_id(connection: Connection, contestant: Contestant) -> int:
    """Adds the contestant if it is new, and keeps its name current."""
    values = {
        "provider": contestant.provider,
        "model_id": contestant.model_id,
        "effort": contestant.effort or "",
        "name": contestant.name,
        "variant": msgspec.to_builtins(contestant.variant),
        "variant_key": digest_of(contestant.variant) if contestant.variant else contestant.recording,
        "suite_id": contestant.suite_id or "",
        "rated": contestant.rated,
    }
    row = connection.execute(_FIND, values).first()
    if row is None:
        connection.execute(upsert(connection, contestants).on_conflict_do_nothing(), values)
        row = connection.execute(_FIND, values).one()
    if row.name != contestant.name:
        connection.execute(update(contestants).where(contestants.c.id == row.id).values(name=contestant.name))
    if row.rated and not contestant.rated:
        connection.execute(update(contestants).where(contestants.c.id == row.id).values(rated=False))
    return int(row.id)


def contestant_ids(connection: Connection, wanted: Iterable[Contestant]) -> dict[Contestant, int]:
    """Adds them in one order, or two transactions that add the same ones could wait for each other."""
    return {
        contestant: contestant_id(connection, contestant)
        for contestant in sorted(wanted, key=lambda contestant: contestant.full_id)
    }


def all_contestants(connection: Connection) -> dict[int, Contestant]:
    """Every contestant by its id. Versions are numbered in the order in which they were stored."""
    found, versions = {}, Counter[str]()
    for row in connection.execute(select(contestants.c.id, *CONTESTANT_COLUMNS).order_by(contestants.c.id)):
        found[row.id] = contestant = contestant_from(row)
        if contestant.has_versions:
            versions[contestant.lineage] += 1
            found[row.id] = replace(contestant, version=versions[contestant.lineage])
    return found
