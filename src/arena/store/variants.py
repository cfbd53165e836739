"""Variants that were made on the page, and which contestants a person may not see."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from sqlalchemy import ColumnElement, Connection, exists, func, select, update

from arena.core import Contestant, Variant
from arena.store import now
from arena.store.contestants import CONTESTANT_COLUMNS, contestant_from, contestant_id
from arena.store.database import upsert
from arena.store.ownership import is_looked_after_by
from arena.store.tables import contestants, threads, users, variants


@dataclass(frozen=True)
class SavedVariant:
    id: int  # its contestant's, so an edit changes it
    contestant: Contestant
    owner_id: str
    owner_name: str
    shared: bool

    @property
    def variant(self) -> Variant:
        assert self.contestant.variant
        return self.contestant.variant

    @property
    def model(self) -> str:
        """As `provider:id@effort`."""
        return replace(self.contestant, variant=None).full_id


def current_variants(connection: Connection, *conditions: ColumnElement[bool]) -> list[SavedVariant]:
    """Everybody's, oldest first."""
    rows = connection.execute(
        select(variants, users.c.name.label("owner_name"), *CONTESTANT_COLUMNS)
        .select_from(variants.join(contestants).join(users))
        .where(variants.c.retired_at.is_(None), *conditions)
        .order_by(variants.c.contestant_id)
    )
    return [
        SavedVariant(row.contestant_id, contestant_from(row), row.owner_id, row.owner_name, row.shared)
        for row in rows
    ]


def variants_for_suite(connection: Connection, suite_id: str) -> list[SavedVariant]:
    """The current ones that are shared, or whose maker looks after this suite."""
    is_at_home = exists().where(threads.c.id == suite_id, is_looked_after_by(variants.c.owner_id))
    return current_variants(connection, variants.c.shared | is_at_home)


def store_variant(connection: Connection, contestant: Contestant, owner_id: str, shared: bool) -> int:
    """An edit that is taken back finds the earlier contestant again, with its votes."""
    key, state = contestant_id(connection, contestant), {"shared": shared, "retired_at": None}
    statement = upsert(connection, variants).values(contestant_id=key, owner_id=owner_id, **state)
    connection.execute(statement.on_conflict_do_update(index_elements=["contestant_id"], set_=state))
    return key


def retire_variant(connection: Connection, key: int) -> None:
    connection.execute(update(variants).where(variants.c.contestant_id == key).values(retired_at=now()))


def private_variants(connection: Connection, viewer_id: str | None) -> frozenset[int]:
    """The ids of other people's unshared variants. Making one private covers its earlier versions too."""
    later, its_name = variants.alias(), contestants.alias()
    was_withdrawn = exists().where(
        ~later.c.shared,
        later.c.owner_id == variants.c.owner_id,
        later.c.retired_at.is_(None) | (later.c.retired_at > variants.c.retired_at),
        its_name.c.id == later.c.contestant_id,
        func.lower(its_name.c.name) == func.lower(contestants.c.name),
    )
    query = select(variants.c.contestant_id).join(contestants).where(variants.c.owner_id != viewer_id)
    return frozenset(connection.execute(query.where(~variants.c.shared | was_withdrawn)).scalars())


def private_among(
    connection: Connection, some: Collection[Contestant], viewer_id: str | None
) -> set[Contestant]:
    """Those of some contestants that are other people's unshared variants."""
    if not any(each.variant for each in some):
        return set()
    private = select(*CONTESTANT_COLUMNS).where(contestants.c.id.in_(private_variants(connection, viewer_id)))
    return set(map(contestant_from, connection.execute(private))).intersection(some)


def sole_callers(connection: Connection, some: Collection[Contestant]) -> dict[Contestant, str]:
    """For those of some variants that are private or no longer shared, the one person who may call each."""
    rows = connection.execute(select(variants, *CONTESTANT_COLUMNS).join_from(variants, contestants))
    stored = {contestant_from(row): row for row in rows}
    in_use = {each.lineage for each, row in stored.items() if row.shared and row.retired_at is None}
    return {
        each: row.owner_id
        for each in some
        if (row := stored.get(each)) and not (row.shared and each.lineage in in_use)
    }


def private_contestants(connection: Connection, viewer_id: str) -> frozenset[int]:
    """On a team server: other people's unshared variants, and the recorded contestants of their suites."""
    own_suites = select(threads.c.id).where(is_looked_after_by(viewer_id))
    recorded = select(contestants.c.id).where(
        contestants.c.suite_id != "", contestants.c.suite_id.not_in(own_suites)
    )
    return private_variants(connection, viewer_id).union(connection.execute(recorded).scalars())
