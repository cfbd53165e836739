"""`arena serve`: its worker processes, and a team server's log."""

import json
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from datetime import UTC, datetime
from multiprocessing import get_context, parent_process
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Annotated

import typer

from arena.cli.session import in_workspace, settings_of
from arena.cli.terminal import tell
from arena.cli.users import introduce_team
from arena.errors import ArenaError, InvalidInputError
from arena.events import ORIGIN

if TYPE_CHECKING:
    from socket import socket

    from arena.settings import Settings
    from arena.workspace import Workspace

_SHORTEST_LIFE_SECONDS = 10


def serve(
    context: typer.Context,
    host: Annotated[str, typer.Option(help="To let other machines connect, add --team.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8765,
    local: Annotated[bool, typer.Option("--local", help="Download and run two small open models.")] = False,
    local_if_needed: Annotated[
        bool, typer.Option("--local-if-needed", help="As --local, if no provider is configured.")
    ] = False,
    local_model: Annotated[
        list[str] | None,
        typer.Option(metavar="GGUF", help="Run this file or Hugging Face GGUF instead. May be repeated."),
    ] = None,
    team: Annotated[bool, typer.Option("--team", help="People sign in, and have limits.")] = False,
    workers: Annotated[int, typer.Option(min=1, max=64, help="How many server processes.")] = 1,
    json_logs: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Import the LLM Council Arena files here; keep them current."),
    ] = None,
) -> None:
    """Start the web pages and the API.

    Example: arena serve --local
    """
    from dataclasses import replace
    from functools import partial

    from arena.providers.embedded import ONE_WORKER_ONLY
    from arena.settings import is_loopback
    from arena.web.serving import address_of, listen

    settings = replace(settings_of(context, team=team), workers=workers)
    if not (team or is_loopback(host)):
        raise InvalidInputError(
            f"Without --team Arena has no sign-in, so anyone who reached {host} could read your threads and "
            "spend your money. Add --team, or use a loopback address such as 127.0.0.1."
        )
    wants_local = bool(local or local_model or (local_if_needed and not settings.has_usable_provider))
    if wants_local and workers > 1:
        raise InvalidInputError(ONE_WORKER_ONLY)

    async def open_up(workspace: "Workspace") -> None:
        """What happens once, however many workers follow."""
        if team:
            await introduce_team(workspace, address_of(listener))
        if report := await _keep_logs(workspace, json_logs):
            tell(report)
        if wants_local:
            _start_embedded(workspace, were_asked_for=bool(local or local_model))
        tell(f"Arena is at {address_of(listener)} (Ctrl-C stops it).")

    async def serve_here(workspace: "Workspace") -> None:
        await open_up(workspace)
        await _serve(workspace, listener, shows_progress=wants_local)

    with listen(host, port) as listener:
        in_workspace(settings, serve_here if workers == 1 else open_up, local_model or ())
        if workers > 1:
            run_workers(workers, partial(_work, settings, listener, json_logs))


def _start_embedded(workspace: "Workspace", *, were_asked_for: bool) -> None:
    try:
        workspace.directory.embedded.start()
    except ArenaError as error:
        if were_asked_for:
            raise
        tell(f"Arena starts without the embedded models. {error.message}")


def _work(settings: "Settings", listener: "socket", json_logs: Path | None) -> None:
    async def run(workspace: "Workspace") -> None:
        await _keep_logs(workspace, json_logs)
        await _serve(workspace, listener, shows_progress=False)

    in_workspace(settings, run)


async def _keep_logs(workspace: "Workspace", folder: Path | None) -> str | None:
    from arena.exchange import keep_json_logs

    report = await keep_json_logs(workspace.importer, workspace.events, folder) if folder else None
    return "\n".join(report.lines()) if report else None


async def _serve(workspace: "Workspace", listener: "socket", *, shows_progress: bool) -> None:
    import asyncio

    from arena.progress import show_loading
    from arena.web.serving import serve_until_stopped

    if workspace.settings.is_team:
        log_as_json()
    progress = asyncio.create_task(show_loading(workspace.directory.embedded)) if shows_progress else None
    await serve_until_stopped(workspace, listener)
    if progress:
        progress.cancel()


def run_workers(count: int, work: Callable[[], None]) -> None:
    """Until a signal stops them. One that dies is replaced, unless it gave up at its start."""
    started: dict[BaseProcess, float] = {}

    def start() -> None:
        worker = get_context("spawn").Process(target=_run_in_worker, args=(work,))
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


def _run_in_worker(work: Callable[[], None]) -> None:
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


def log_as_json() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.getLogger().addHandler(handler)
    logging.getLogger("arena").setLevel(logging.INFO)


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if origin := ORIGIN.get(None):
            line["trace_id"] = origin.trace_id
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line)
