"""Which votes a board is made of."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal

from arena.store import now

VoteKind = Literal["blind", "open", "model"]
Period = Literal["all", "today", "week", "month", "year"]
Voter = Literal["everyone", "mine"]

KINDS: dict[VoteKind, str] = {
    "blind": "Blind votes by people",
    "open": "Open votes by people",
    "model": "Model-labelled votes",
}
PERIODS: dict[Period, str] = {
    "all": "All time",
    "today": "Today (UTC)",
    "week": "Last 7 days",
    "month": "Last 30 days",
    "year": "Last 365 days",
}
VOTERS: dict[Voter, str] = {"everyone": "Everyone", "mine": "Mine"}

_DAYS: dict[Period, int] = {"today": 1, "week": 7, "month": 30, "year": 365}


@dataclass(frozen=True)
class Selection:
    """There is always one kind of vote, so kinds cannot be pooled."""

    kind: VoteKind = "blind"
    voter_id: str | None = None
    task: str | None = None
    first_day: date | None = None
    style: bool = False  # control for length and formatting
    viewer_id: str | None = field(default=None, compare=False)  # who is kept from others' private contestants

    @classmethod
    def of(
        cls, viewer_id: str, *, votes: VoteKind, voter: Voter, task: str | None, period: Period, style: bool
    ) -> "Selection":
        """From the choices as a person makes them. A period is whole UTC days, up to today."""
        first_day = now().date() - timedelta(_DAYS[period] - 1) if period in _DAYS else None
        return cls(
            votes, viewer_id if voter == "mine" else None, task_name(task), first_day, style, viewer_id
        )

    @property
    def since(self) -> datetime | None:
        return datetime.combine(self.first_day, time(), UTC) if self.first_day else None


def task_name(category: str | None) -> str | None:
    return (category or "").strip().lower() or None
