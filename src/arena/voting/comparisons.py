"""Opens and reveals comparisons."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, insert, select, update

from arena.core import Case
from arena.difficulty import task_kind
from arena.store import new_id, now
from arena.store.tables import comparisons, entries, turns

LABELS = "ABCD"

_OPEN = insert(comparisons).returning(comparisons.c.id)


@dataclass(frozen=True)
class Entry:
    contestant_id: int
    response_id: str | None


def open_comparison(
    connection: Connection,
    shown: Sequence[Entry],
    *,
    source: str,
    voter_id: str | None,
    blind: bool,
    turn_id: str | None = None,
    case: Case | None = None,
    after_reveal: bool = False,
    key: str | None = None,
) -> int:
    """`shown` is in label order. Of the case only a digest and its kind of task are kept."""
    values = {
        "key": key or new_id(),
        "source": source,
        "turn_id": turn_id,
        "voter_id": voter_id,
        "prompt_key": case and case.cluster_key,
        "category": case and (case.category or task_kind(case.prompt)),
        "blind": blind,
        "hidden": blind,
        "after_reveal": after_reveal,
        "created_at": now(),
    }
    comparison_id: int = connection.execute(_OPEN, values).scalar_one()
    rows = [{"comparison_id": comparison_id, "position": at, **vars(entry)} for at, entry in enumerate(shown)]
    if rows:
        connection.execute(insert(entries), rows)
    return comparison_id


def reveal(connection: Connection, comparison_id: int) -> None:
    connection.execute(update(comparisons).where(comparisons.c.id == comparison_id).values(hidden=False))


def reveal_thread(connection: Connection, thread_id: str) -> None:
    """The hidden turns of a thread share labels and history, so the names of one are the names of all."""
    its_turns = select(turns.c.id).where(turns.c.thread_id == thread_id)
    still_hidden = update(comparisons).where(comparisons.c.turn_id.in_(its_turns), comparisons.c.hidden)
    connection.execute(still_hidden.values(hidden=False))
