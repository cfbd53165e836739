"""Keeps several server processes running. They share the listening socket and the database, and no more."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing import get_context, parent_process
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from time import monotonic

from arena.cli.terminal import tell
from arena.errors import ArenaError

_SHORTEST_LIFE_SECONDS = 10


def run_workers(count: int, work: Callable[[], None]) -> None:
    """Until a signal stops them. One that dies is replaced, unless it gave up at its start."""
    started: dict[BaseProcess, float] = {}

    def start() -> None:
        worker = get_context("spawn").Process(target=_work, args=(work,))
        worker.start()
        started[worker] = monotonic()

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        while True:
            while len(started) < count:
                start()
            wait([worker.sentinel for worker in started])
            for worker in [process for process in started if not process.is_alive()]:
                if monotonic() - started.pop(worker) < _SHORTEST_LIFE_SECONDS and (worker.exitcode or 0) > 0:
                    raise ArenaError("A worker could not start.")
                tell(f"Worker {worker.pid} ended with status {worker.exitcode}. Another takes its place.")
    except KeyboardInterrupt:
        pass
    finally:
        for worker in started:
            worker.terminate()
        for worker in started:
            worker.join()


def _work(work: Callable[[], None]) -> None:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    try:
        work()
    except ArenaError as error:
        tell(error.message)
        sys.exit(1)


def _stop_with_parent() -> None:
    """An orphan would keep the port."""
    if parent := parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
