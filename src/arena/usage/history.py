"""Calls one by one, newest first."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, select

from arena.calls import METRIC_COLUMNS, Metrics
from arena.core import Contestant
from arena.store.contestants import CONTESTANT_COLUMNS, contestant_from
from arena.store.tables import calls, comparisons, contestants, threads, turns
from arena.usage.spending import IS_UNLISTED, Spend, counted

_CALLS = (
    select(
        *calls.c["created_at", "source", "state", "error_code"],
        *CONTESTANT_COLUMNS,
        *METRIC_COLUMNS,
        threads.c.id.label("thread_id"),
        threads.c.title,
    )
    .join_from(calls, contestants)
    .outerjoin(comparisons, comparisons.c.id == calls.c.comparison_id)
    .outerjoin(turns, turns.c.id == comparisons.c.turn_id)
    .outerjoin(threads, threads.c.id == turns.c.thread_id)
    .where(calls.c.state != "held", ~IS_UNLISTED)
    .order_by(calls.c.created_at.desc(), calls.c.id)
)


@dataclass(frozen=True)
class CallRecord:
    created_at: datetime
    contestant: Contestant
    source: str
    status: str  # completed, failed, stopped, or unfinished: still running, or its process died
    error_code: str | None
    metrics: Metrics
    thread_id: str | None  # None if the text was never stored, or has been deleted
    title: str | None

    @property
    def spend(self) -> Spend:
        return Spend(1, self.metrics.cost, self.metrics.cost_is_bound)


@dataclass(frozen=True)
class CallHistory:
    calls: list[CallRecord]
    has_more: bool


def call_history(
    connection: Connection, limit: int, page: int = 1, user_id: str | None = None
) -> CallHistory:
    rows = connection.execute(
        _CALLS.where(counted(user_id)).limit(limit + 1).offset((page - 1) * limit)
    ).all()
    records = [
        CallRecord(
            created_at=row.created_at,
            contestant=contestant_from(row),
            source=row.source,
            status="unfinished" if row.state == "sent" else row.state,
            error_code=row.error_code,
            metrics=Metrics.from_row(row),
            thread_id=row.thread_id,
            title=row.title,
        )
        for row in rows[:limit]
    ]
    return CallHistory(records, len(rows) > limit)
