"""Imports whatever is at a path, all or nothing, and undoes an import. Others can write meanwhile."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import monotonic
from typing import TypeVar

from sqlalchemy import Connection

from arena.calls import ModelDirectory
from arena.errors import InvalidInputError, StorageError
from arena.events import ORIGIN
from arena.exchange.imports import UNFINISHED, PastImport, list_imports, sweep_some, withdraw_import
from arena.exchange.incoming import ImportReport, OnProgress, ParsedImport
from arena.exchange.names import look_up_names, parse_mappings
from arena.exchange.recognising import is_backup, read
from arena.exchange.restoring import restore, restore_contestants
from arena.exchange.storing import ImportSteps
from arena.settings import Settings
from arena.store import LOCAL_USER, Database
from arena.tabular import storable
from arena.threads import MAX_PROMPT_CHARACTERS, leases_spared
from arena.uploads import read_upload_apart

Returned = TypeVar("Returned")

_LONGEST_NAME = 200
_TURN_POLL_SECONDS = 0.2
# A process that waits for SQLite's write lock tries every 0.1 seconds, and would miss a shorter pause.
_WORK_SECONDS, _PAUSE_SECONDS = 0.5, 0.11


class Importer:
    def __init__(self, settings: Settings, database: Database, directory: ModelDirectory) -> None:
        self._settings = settings
        self.database = database
        self._directory = directory
        self._paused_at = 0.0

    async def run(
        self,
        path: Path,
        *,
        name: str = "",  # of an upload, where the path does not give it
        user_id: str = LOCAL_USER,
        mappings: Sequence[str] = (),
        columns: Sequence[str] = (),  # of a vote file, each ROLE=NAME
        model_labelled: bool = False,
        progress: OnProgress | None = None,
        preview_backup: bool = False,
    ) -> ImportReport:
        """Each mapping is `NAME=MODEL`. If this is cancelled before the last batch, nothing counts.

        With `preview_backup` a backup is not restored, and the report says what that would add.
        """
        wanted, cancelled = parse_mappings(mappings), threading.Event()

        def advance(done: int, total: int) -> None:
            if cancelled.is_set():
                raise InterruptedError
            if progress:
                progress(done, total)

        try:
            if await asyncio.to_thread(is_backup, path):
                if wanted or model_labelled or columns:
                    raise InvalidInputError(
                        "A backup is restored as it is: it takes no mapping, column or label."
                    )
                return await self._restore(path, user_id, advance, preview_backup)
            reading = await _parsed(path, name, columns)
            plan = partial(
                ImportSteps,
                reading=reading,
                names=await look_up_names(reading, wanted, self._directory, self._settings),
                user_id=user_id,
                model_labelled=model_labelled,
                max_tokens=self._settings.runtime.max_output_tokens,
            )
            async with self._turn():
                return await self._store(await self.database.read(plan), advance)
        finally:
            cancelled.set()

    async def past(self) -> list[PastImport]:
        return await self.database.read(list_imports)

    async def remove(self, import_id: str) -> PastImport:
        async with self._turn():
            past = await self._write(partial(withdraw_import, import_id=storable(import_id).strip().lower()))
            await self._sweep()
        return past

    async def _store(self, steps: ImportSteps, progress: OnProgress) -> ImportReport:
        try:
            done = 0
            for batch in steps.ahead:
                progress(done, steps.total)
                await self._write(partial(steps.store_ahead, batch=batch))
                done += len(batch)
            finished = await self._write(partial(steps.finish, progress=progress))
        except Exception:
            await self._sweep()
            raise
        return steps.report(*finished)

    async def _restore(
        self, path: Path, user_id: str, progress: OnProgress, is_preview: bool
    ) -> ImportReport:
        def merge(connection: Connection) -> ImportReport:
            if not is_preview:
                return restore(connection, path, user_id, progress)
            # Not `Database.rehearse`, which would also undo the sparing of leases.
            with connection.begin_nested() as rehearsal:
                report = restore(connection, path, user_id, progress)
                rehearsal.rollback()
            return replace(report, is_preview=True)

        async with self._turn():
            if not self.database.has_one_writer:
                await self.database.write(restore_contestants, path)
            return await self._write(merge)

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        """One at a time, so an unfinished import that is found now has been given up."""
        while not (release := await self.database.try_lock("import")):  # noqa: ASYNC110 - another process's
            await asyncio.sleep(_TURN_POLL_SECONDS)
        try:
            self._paused_at = monotonic()
            while await self._is_unswept():
                await self._write(sweep_some)
            yield
        finally:
            await asyncio.to_thread(release)

    async def _sweep(self) -> None:
        with suppress(StorageError):  # what is left counts nowhere, and the next import deletes it
            while await self._is_unswept():
                await self._write(sweep_some)

    async def _is_unswept(self) -> bool:
        return await self.database.read(lambda connection: connection.execute(UNFINISHED).first() is not None)

    async def _write(self, work: Callable[[Connection], Returned]) -> Returned:
        def sparing_leases(connection: Connection) -> Returned:
            with leases_spared(connection):
                return work(connection)

        if self.database.has_one_writer and monotonic() - self._paused_at > _WORK_SECONDS:
            await asyncio.sleep(_PAUSE_SECONDS)
            self._paused_at = monotonic()
        return await self.database.write(sparing_leases)


async def _parsed(path: Path, name: str, columns: Sequence[str]) -> ParsedImport:
    """Reads the file off the event loop, and an upload in a process of its own."""
    reading = partial(_read_within_limits, path, name, columns)
    if ORIGIN.get(None) is None:
        return await asyncio.to_thread(reading)
    return await read_upload_apart("The file", (await asyncio.to_thread(path.stat)).st_size, reading)


def _read_within_limits(path: Path, name: str, columns: Sequence[str]) -> ParsedImport:
    reading = read(path, columns)
    reading.file_name = storable(name or path.name or path.resolve().name)[:_LONGEST_NAME]
    for vote in (*reading.comparisons, *(vote for vote, _ in reading.unkeyed)):
        for text in (vote.prompt, vote.system_prompt, vote.reason, vote.voter, vote.category):
            if text and len(text) > MAX_PROMPT_CHARACTERS:
                raise InvalidInputError(
                    f'The text that begins "{text[:40]}" is longer than {MAX_PROMPT_CHARACTERS:,} characters.'
                )
    return reading
