"""A workspace on a thread of its own, so that a caller can block even inside a notebook's running loop."""

import asyncio
import threading
import weakref
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future, wait
from typing import TypeVar

from arena.errors import ConflictError
from arena.progress import POLL_SECONDS
from arena.settings import Settings
from arena.workspace import Workspace, open_workspace

Returned = TypeVar("Returned")
_Opened = Future[tuple[Workspace, asyncio.AbstractEventLoop]]


class Background:
    def __init__(self, settings: Settings, local_models: Sequence[str]) -> None:
        opened: _Opened = Future()
        closing: Future[None] = Future()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(_keep_open(settings, local_models, opened, closing)),
            name="arena",
            daemon=True,
        )
        # A notebook's cell that runs again drops its Arena without closing it.
        self._end = weakref.finalize(self, closing.set_result, None)
        self._end.atexit = False
        self._thread.start()
        self.workspace, self._loop = result_of(opened)

    def start(self, work: Callable[[], Awaitable[Returned]]) -> Future[Returned]:
        if not self._end.alive:
            raise ConflictError("This Arena is closed. Open another with arena.Arena().")
        if threading.current_thread() is self._thread:
            raise ConflictError("An async function that Arena runs cannot call the same Arena.")

        async def run() -> Returned:
            return await work()

        return asyncio.run_coroutine_threadsafe(run(), self._loop)

    def wait_for(self, work: Callable[[], Awaitable[Returned]]) -> Returned:
        """For work that is safe to drop, which Ctrl-C does."""
        running = self.start(work)
        try:
            return result_of(running)
        finally:
            running.cancel()

    def close(self) -> None:
        """Running calls are stopped and booked."""
        self._end()
        self._thread.join()


def result_of(future: Future[Returned]) -> Returned:
    """It wakes now and then, since on Windows an endless wait takes no Ctrl-C."""
    while not future.done():
        wait([future], POLL_SECONDS)
    return future.result()


async def _keep_open(
    settings: Settings, local_models: Sequence[str], opened: _Opened, closing: Future[None]
) -> None:
    try:
        async with open_workspace(settings, local_models) as workspace:
            opened.set_result((workspace, asyncio.get_running_loop()))
            await asyncio.wrap_future(closing)
    except Exception as error:
        if opened.done():
            raise
        opened.set_exception(error)
