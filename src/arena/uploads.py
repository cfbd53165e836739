"""Reads an upload in a process of its own, which has limits on its time and memory.

A parser cannot be stopped inside a thread, and a small file can unpack to any size.
"""

import asyncio
import multiprocessing
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from time import monotonic
from typing import NamedTuple, TypeVar, cast
from weakref import WeakValueDictionary

from arena.errors import ArenaError, InvalidInputError, StorageError
from arena.events import ORIGIN, Origin

Read = TypeVar("Read")

_AT_ONCE, _AT_ONCE_FOR_ONE_PERSON = 4, 2
_POLL_SECONDS = 0.1
_PROCESSES = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
_WAITERS = ThreadPoolExecutor(_AT_ONCE, "upload")  # not the loop's own threads, which serve pages
_TURNS = WeakValueDictionary[object, asyncio.Semaphore]()  # by loop and person


class Allowance(NamedTuple):
    seconds: int
    megabytes: int


def allowance_for(size: int) -> Allowance:
    """What reading a file of so many bytes may take."""
    return Allowance(min(20 + size // 100_000, 300), min(1000 + size // 10_000, 6000))


def preload(*modules: str) -> None:
    """Names the modules that readers need, so that they are imported once and not for each upload."""
    _PROCESSES.set_forkserver_preload(list(modules))


async def read_upload_apart(name: str, size: int, read: Callable[[], Read]) -> Read:
    """Gives what `read` returns, or raises what it raises. Both it and its result must be picklable."""
    loop, origin, is_cancelled = asyncio.get_running_loop(), ORIGIN.get(None), Event()
    viewer = origin.scope.get("state", {}).get("viewer") if origin else None
    if origin:  # only what errors need to word their advice
        origin = Origin(
            {key: origin.scope[key] for key in ("headers", "path")} | {"state": {"viewer": viewer}}
        )
    turn = _TURNS.setdefault((loop, viewer and viewer.id), asyncio.Semaphore(_AT_ONCE_FOR_ONE_PERSON))
    try:
        async with turn:
            return await loop.run_in_executor(
                _WAITERS, _supervise, name, allowance_for(size), read, origin, is_cancelled
            )
    except OSError as error:
        raise StorageError(f"The server cannot read the file now: {error.strerror}.") from error
    finally:
        is_cancelled.set()


def _supervise(
    name: str, allowed: Allowance, read: Callable[[], Read], origin: Origin | None, is_cancelled: Event
) -> Read:
    with TemporaryDirectory(prefix="arena-") as folder:
        path = Path(folder) / "result"
        process = _PROCESSES.Process(  # type: ignore[attr-defined]
            target=_read_within, args=(allowed, read, origin, path), daemon=True
        )
        process.start()
        deadline = monotonic() + allowed.seconds
        while process.is_alive() and monotonic() < deadline and not is_cancelled.is_set():
            process.join(_POLL_SECONDS)
        process.kill()
        process.join()
        if process.exitcode:
            raise InvalidInputError(
                f"{name} takes too much to read. An upload of its size may take {allowed.seconds} seconds "
                f"and {allowed.megabytes:,} MB of memory. Split it into smaller files."
            )
        # From a file, because each read of it lets other threads run.
        with path.open("rb") as file:
            result = pickle.load(file)
    if isinstance(result, Exception):
        raise result
    return cast(Read, result)


def _read_within(allowed: Allowance, read: Callable[[], object], origin: Origin | None, path: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server ends it
    if sys.platform != "win32":
        import resource

        with suppress(ValueError):  # the server itself has lower limits
            resource.setrlimit(resource.RLIMIT_DATA, (allowed.megabytes * 10**6,) * 2)
            resource.setrlimit(resource.RLIMIT_CPU, (allowed.seconds,) * 2)  # in case the server is killed
    if origin:
        ORIGIN.set(origin)
    try:
        with path.open("wb") as file:
            pickle.dump(_result_of(read), file)
    except MemoryError:
        os._exit(1)
    except OSError as error:
        path.write_bytes(pickle.dumps(error))


def _result_of(read: Callable[[], object]) -> object:
    try:
        return read()
    except MemoryError:
        raise
    except ArenaError as refusal:
        return refusal
    except Exception as error:  # noqa: BLE001 - it is raised again in the server, which logs it
        return RuntimeError("".join(traceback.format_exception(error)))
