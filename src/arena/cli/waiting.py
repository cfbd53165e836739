"""Waiting at a terminal for Ctrl-C."""

import asyncio
import signal
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

import typer

Returned = TypeVar("Returned")


class Interruption:
    """Counts the signals to stop. Its handlers stay until the end, so no Ctrl-C cuts the booking short."""

    def __init__(self) -> None:
        self.exit_code = 0  # 128 plus the signal's number, once one has come
        self.count = 0  # SIGTERM and SIGHUP count twice, since nobody is there to send a second
        self._event = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        if threading.current_thread() is not threading.main_thread():
            return  # no other gets signals
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, self._handle)

    async def wait(self) -> None:
        await self._event.wait()

    async def or_exit(self, work: Coroutine[Any, Any, Returned]) -> Returned:
        """For work that is safe to drop."""
        if self.exit_code:
            work.close()
            raise typer.Exit(self.exit_code)
        task, signalled = asyncio.create_task(work), asyncio.create_task(self.wait())
        await asyncio.wait([task, signalled], return_when=asyncio.FIRST_COMPLETED)
        signalled.cancel()
        if self.exit_code:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
            raise typer.Exit(self.exit_code)
        return task.result()

    def _handle(self, number: int, _frame: object) -> None:
        self.exit_code = 128 + number
        self.count += 1 if number == signal.SIGINT else 2
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._event.set)
