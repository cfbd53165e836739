"""What `run` and `battle` share: prepare a turn, send it, show it, and end with the right code."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import typer

from arena.calls import Limits
from arena.cli.terminal import tell
from arena.cli.waiting import Interruption
from arena.core import Contestant
from arena.errors import ArenaError, InvalidInputError
from arena.money import dollars
from arena.progress import show_loading
from arena.providers import Model
from arena.providers.models import training_notice
from arena.routing import Task
from arena.store import LOCAL_USER
from arena.threads import Frame, TurnRequest, UnstoredTurn
from arena.workspace import StoredTurn, Workspace

AnyTurn = StoredTurn | UnstoredTurn
Streams = Sequence[AsyncIterator[Frame]]


@dataclass(frozen=True)
class Asking:
    """One command's request, and what it works with."""

    workspace: Workspace
    task: Task
    source: str
    local: bool
    no_store: bool
    interruption: Interruption = field(default_factory=Interruption)

    async def models(self) -> list[Model]:
        """With --local, the embedded models once they are loaded."""
        directory = self.workspace.directory
        if not self.local:
            return await directory.models()
        directory.embedded.start()
        await show_loading(directory.embedded)
        return directory.embedded.models()

    def no_models_error(self, lack: str) -> ArenaError:
        problems = self.workspace.directory.problems.items()
        outages = "".join(f" The catalog of {name} cannot be read: {why}" for name, why in problems)
        return InvalidInputError(f"{lack}{outages} `arena doctor` checks the providers; --local needs none.")

    @asynccontextmanager
    async def turn(
        self, contestants: Sequence[Contestant], limits: Limits | None = None, *, blind: bool = False
    ) -> AsyncIterator[AnyTurn]:
        """However the block ends, its calls are stopped and booked."""
        request = TurnRequest(
            self.task.case,
            contestants,
            self.source,
            blind=blind,
            limits=limits or self.task.limits,
            all_or_none=True,
        )
        behind = (await self.workspace.directory.snapshot(contestants)).models
        if free := sorted(model.id for model in behind if model.may_train):
            tell(training_notice(free))
        turn = await self.workspace.threads.one_turn(LOCAL_USER, request, stored=not self.no_store)
        try:
            yield turn
        finally:
            await turn.close()
            if isinstance(turn, StoredTurn) and await turn.is_hidden():
                tell(f"The names stay hidden. To vote or reveal: arena serve, then /?thread={turn.thread_id}")

    async def watch(self, turn: AnyTurn, display: Callable[[Streams], Awaitable[None]]) -> None:
        """A signal stops the calls, which ends the streams, so the display closes as it always does."""

        async def stop_when_signalled() -> None:
            await self.interruption.wait()
            await turn.stop()

        streams = await turn.start()
        stopper = asyncio.create_task(stop_when_signalled())
        try:
            await display(streams)
        finally:
            stopper.cancel()

    async def finish(self, turn: AnyTurn) -> None:
        answers, said = await turn.answers(), f"The output limit was {turn.limit.tokens:,} tokens"
        if turn.limit.is_fitted:
            ceiling = dollars(self.task.settings.router.max_cost_usd)
            tell(f"{said}, to fit the ceiling of {ceiling}. --allow-over-budget lifts that.")
        elif any(answer.output.hit_limit for answer in answers):
            tell(f"{said}.")
        has_failed = any(answer.failure or answer.output.was_filtered for answer in answers)
        raise typer.Exit(self.interruption.exit_code or int(has_failed))
