"""Stops calling a provider whose calls keep getting lost, since each is booked at its worst case."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from math import ceil
from time import time

from sqlalchemy import Connection, select

from arena.calls.outcome import STOPPED, Outcome
from arena.errors import StorageError
from arena.providers import Model
from arena.providers.errors import PausedError
from arena.store import Database, now
from arena.store.tables import calls, contestants

LOSSES_OF_A_MODEL = 3
LOSSES_OF_A_PROVIDER = 5
FIRST_PAUSE_SECONDS = 60
LONGEST_PAUSE_SECONDS = 3600
_CALLS_RECALLED = 30


@dataclass
class _Streak:
    losses: int = 0
    since: float = 0  # the last loss, or the last call that was let through to try

    def seconds_left(self, tolerated: int) -> float:
        if self.losses < tolerated:
            return 0
        pause = min(FIRST_PAUSE_SECONDS * 2 ** (self.losses - tolerated), LONGEST_PAUSE_SECONDS)
        return max(0, self.since + pause - time())


class Breaker:
    """A call is lost if it failed before any text, and may have been billed all the same."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._of_providers: dict[str, _Streak] = {}
        self._of_models: defaultdict[tuple[str, str], _Streak] = defaultdict(_Streak)

    async def check(self, model: Model) -> None:
        """Raises during a pause. After it, one call is let through to try."""
        if model.provider not in self._of_providers:
            await self._recall(model.provider)
        streaks = (
            (self._of_models[model.provider, model.id], LOSSES_OF_A_MODEL),
            (self._of_providers[model.provider], LOSSES_OF_A_PROVIDER),
        )
        if wait := max(streak.seconds_left(tolerated) for streak, tolerated in streaks):
            raise PausedError(
                f"Calls to {model.id} are paused for {ceil(wait / 60)} min. The last ones to "
                f"{model.provider} got no answer, and each is booked in case it was billed. "
                "`arena doctor` checks the provider.",
                kind="connection",
                retryable=False,
                retry_after=wait,
            )
        for streak, _ in streaks:
            streak.since = time()

    def note(self, model: Model, outcome: Outcome) -> None:
        metrics = outcome.metrics
        if model.provider not in self._of_providers or outcome.failure == STOPPED:
            return
        if outcome.failure is None:
            self._note(model.provider, model.id, is_lost=False, at=time())
        elif metrics.cost_is_bound and metrics.first_token_ms is None:
            self._note(model.provider, model.id, is_lost=True, at=time())

    def _note(self, provider: str, model_id: str, *, is_lost: bool, at: float) -> None:
        of_model, of_provider = self._of_models[provider, model_id], self._of_providers[provider]
        # One broken model must not close its provider's others.
        for streak in (
            (of_model,) if is_lost and of_model.losses >= LOSSES_OF_A_MODEL else (of_model, of_provider)
        ):
            streak.losses, streak.since = streak.losses + 1 if is_lost else 0, at

    async def _recall(self, provider: str) -> None:
        """From the ledger, so that a command that is run in a loop stops too."""
        endings = []
        with suppress(StorageError):
            endings = await self._database.read(_last_endings, provider)
        if provider not in self._of_providers:
            self._of_providers[provider] = _Streak()
            for model_id, is_lost, at in reversed(endings):
                self._note(provider, model_id, is_lost=is_lost, at=at)


def _last_endings(connection: Connection, provider: str) -> list[tuple[str, bool, float]]:
    is_lost = (calls.c.state == "failed") & calls.c.cost_is_bound & calls.c.first_token_ms.is_(None)
    rows = connection.execute(
        select(contestants.c.model_id, *calls.c["state", "created_at", "duration_ms"])
        .join_from(calls, contestants)
        .where(calls.c.day == now().date(), contestants.c.provider == provider)
        .where(is_lost | (calls.c.state == "completed"))
        .order_by(calls.c.created_at.desc())
        .limit(_CALLS_RECALLED)
    )
    return [
        (row.model_id, row.state == "failed", row.created_at.timestamp() + (row.duration_ms or 0) / 1000)
        for row in rows
    ]
