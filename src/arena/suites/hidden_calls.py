"""A suite's calls belong to hidden comparisons that nobody votes on, which keeps them off the boards."""

from sqlalchemy import ColumnElement, Connection, bindparam, select, update

from arena.store.cases import read_case
from arena.store.tables import comparisons, turns
from arena.voting import open_comparison

SOURCE = "cover"

_HIDDEN_COMPARISON = select(comparisons.c.id, comparisons.c.hidden).where(
    comparisons.c.turn_id == bindparam("turn_id"), comparisons.c.source == SOURCE
)


def hidden_comparisons_of(suite_id: str) -> ColumnElement[bool]:
    its_turns = select(turns.c.id).where(turns.c.thread_id == suite_id)
    return comparisons.c.turn_id.in_(its_turns) & (comparisons.c.source == SOURCE)


def hidden_comparison_for(connection: Connection, turn_id: str) -> int:
    # Not in the query, where SQLite would go through every hidden comparison by that column's index.
    for found in connection.execute(_HIDDEN_COMPARISON, {"turn_id": turn_id}).all():
        if found.hidden:
            return int(found.id)
    return open_comparison(
        connection,
        [],
        source=SOURCE,
        voter_id=None,
        blind=True,
        turn_id=turn_id,
        case=read_case(connection, turn_id),
    )


def reveal_calls(connection: Connection, suite_id: str) -> None:
    """From now on these calls count in the leaderboard's figures. They are never listed one by one."""
    connection.execute(
        update(comparisons).where(hidden_comparisons_of(suite_id), comparisons.c.hidden).values(hidden=False)
    )
