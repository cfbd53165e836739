"""Variants that were made on the page, and which contestants a person may not see."""

from dataclasses import dataclass, replace

from sqlalchemy import Connection, exists, select, update

from arena.core import Contestant, Variant
from arena.store import LOCAL_USER, now
from arena.store.contestants import CONTESTANT_COLUMNS, contestant_from, contestant_id
from arena.store.database import upsert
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


def current_variants(connection: Connection) -> list[SavedVariant]:
    """Everybody's, oldest first."""
    rows = connection.execute(
        select(variants, users.c.name.label("owner_name"), *CONTESTANT_COLUMNS)
        .select_from(variants.join(contestants).join(users))
        .where(variants.c.retired_at.is_(None))
        .order_by(variants.c.contestant_id)
    )
    return [
        SavedVariant(row.contestant_id, contestant_from(row), row.owner_id, row.owner_name, row.shared)
        for row in rows
    ]


def store_variant(connection: Connection, contestant: Contestant, owner_id: str, shared: bool) -> int:
    """An edit that is taken back finds the earlier contestant again, with its votes."""
    key, state = contestant_id(connection, contestant), {"shared": shared, "retired_at": None}
    statement = upsert(connection, variants).values(contestant_id=key, owner_id=owner_id, **state)
    connection.execute(statement.on_conflict_do_update(index_elements=["contestant_id"], set_=state))
    return key


def retire_variant(connection: Connection, key: int) -> None:
    connection.execute(update(variants).where(variants.c.contestant_id == key).values(retired_at=now()))


def private_contestants(connection: Connection, viewer_id: str) -> frozenset[int]:
    """On a team server: other people's unshared variants, and the recorded contestants of their suites."""
    unshared = select(variants.c.contestant_id).where(~variants.c.shared, variants.c.owner_id != viewer_id)
    # Admins also look after the suites that were made with a command.
    is_admin = exists().where(users.c.id == viewer_id, users.c.is_admin)
    is_own = (threads.c.owner_id == viewer_id) | ((threads.c.owner_id == LOCAL_USER) & is_admin)
    recorded = select(contestants.c.id).where(
        contestants.c.suite_id != "", contestants.c.suite_id.not_in(select(threads.c.id).where(is_own))
    )
    return frozenset(connection.execute(unshared.union(recorded)).scalars())
