"""Many calls, made only once someone has seen their cost and agreed."""

import asyncio
from collections.abc import Awaitable, Callable
from decimal import Decimal
from typing import NamedTuple, Protocol

from arena.suites import Batch, BusyError, Progress, Quote


class Supervisor(Protocol):
    """Whoever waits for many calls, and has the say over their cost."""

    def tell(self, message: str) -> None: ...

    async def may_spend(self, quote: Quote) -> bool: ...

    async def watch(self, title: str, batch: Batch, work: asyncio.Task[Progress]) -> None:
        """Returns when the work is done."""

    async def wait_for_turn(self, error: BusyError) -> None:
        """Another run holds the suite. When this returns, Arena tries again."""


class Spent(NamedTuple):
    quote: Quote
    progress: Progress | None  # None if nothing was sent

    @property
    def has_answers(self) -> bool:
        return bool(self.quote.kept or (self.progress and self.progress.done))

    @property
    def ran_to_its_end(self) -> bool:
        return self.progress.ending == "finished" if self.progress else not self.quote.calls


class PaidStep(NamedTuple):
    title: str
    quote: Quote
    start: Callable[[Decimal], Awaitable[tuple[Batch, asyncio.Task[Progress]]]]  # under this cap

    async def supervised_by(self, supervisor: Supervisor) -> Spent:
        if not await supervisor.may_spend(self.quote):
            return Spent(self.quote, None)
        while True:
            try:
                batch, work = await self.start(self.quote.cap)
            except BusyError as error:
                await supervisor.wait_for_turn(error)
            else:
                await supervisor.watch(self.title, batch, work)
                return Spent(self.quote, work.result())
