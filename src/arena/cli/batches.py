"""What the commands that make many calls share: ask first, show progress, end with the right code."""

import asyncio
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bar

from arena.cli.ballots import read_line
from arena.cli.terminal import tell
from arena.cli.waiting import Interruption, show_progress
from arena.errors import InvalidInputError
from arena.suites import Batch, BusyError, Progress, Quote
from arena.workspace import Spent, Workspace

_POLL_SECONDS = 0.2
_EXIT_CODES = {"finished": 0, "failed": 1, "stopped": 1, "over_budget": 3}


@dataclass(frozen=True)
class Spender:
    """The terminal as a `Supervisor`."""

    workspace: Workspace
    dry_run: bool
    yes: bool
    interruption: Interruption = field(default_factory=Interruption)
    _told: set[str] = field(default_factory=set)

    async def start_embedded(self) -> None:
        self.workspace.directory.embedded.start()
        await self.interruption.or_exit(show_progress(self.workspace.directory.embedded))

    async def may_spend(self, quote: Quote) -> bool:
        tell(quote.in_words)
        return bool(quote.calls) and not self.dry_run and await self.agrees()

    async def agrees(self) -> bool:
        if self.yes:
            return True
        if not sys.stdin.isatty():
            raise InvalidInputError("Nothing was sent. Add --yes to go ahead without a terminal.")
        print("Go ahead? [y/N] ", end="", file=sys.stderr, flush=True)
        answer = await self.interruption.or_exit(read_line(sys.stdin.fileno()))
        return answer.strip().lower() in ("y", "yes")

    def exit_code(self, *outcomes: Progress | None) -> int:
        codes = (
            _EXIT_CODES[progress.ending] or int(progress.done < progress.total)
            for progress in outcomes
            if progress
        )
        return self.interruption.exit_code or max(codes, default=0)

    def tell(self, message: str) -> None:
        tell(message)

    async def wait_for_turn(self, error: BusyError) -> None:
        if error.message not in self._told:
            tell(f"{error.message} Waiting for it to end.")
        self._told.add(error.message)
        await self.interruption.or_exit(asyncio.sleep(_POLL_SECONDS))

    async def watch(self, title: str, batch: Batch, work: asyncio.Task[Progress]) -> None:
        """A terminal gets a bar; a log gets a line for each tenth."""
        console, progress, told = Console(stderr=True), batch.progress, 0
        columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
        with Bar(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
            show = partial(bar.update, bar.add_task(title, total=progress.total))
            while not work.done():
                if self.interruption.exit_code:
                    batch.stop()
                ended = progress.done + progress.failed
                show(completed=ended, description="Waiting out a rate limit" if progress.is_paused else title)
                if not console.is_terminal and (tenth := ended * 10 // max(progress.total, 1)) > told:
                    told = tenth
                    tell(f"{title}: {ended:,} of {progress.total:,}")
                await asyncio.wait([work], timeout=_POLL_SECONDS)
        tell("\n".join(work.result().lines()))


def spending_json(spent: Sequence[Spent], unquoted: Progress | None = None) -> dict[str, Any]:
    quotes = [step.quote for step in spent]
    ran = [progress for progress in (*(step.progress for step in spent), unquoted) if progress]
    return {
        "calls": sum(quote.calls for quote in quotes),
        "already_made": sum(quote.kept for quote in quotes),
        "max_tokens": next((quote.max_tokens for quote in quotes if quote.calls), None),
        "likely_cost_usd": float(sum(quote.likely for quote in quotes)),
        "max_cost_usd": float(sum(quote.at_most for quote in quotes)),
        "done": sum(progress.done for progress in ran),
        "failed": sum(progress.failed for progress in ran),
        "cost_usd": float(sum(progress.spend.cost for progress in ran)),
        "cost_is_bound": any(progress.spend.is_bound for progress in ran),
        "ending": next((progress.ending for progress in ran if progress.ending != "finished"), "finished")
        if ran
        else None,
    }
