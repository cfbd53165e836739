"""Imports whatever is at a path, in one transaction."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sqlalchemy import Connection

from arena.calls import ModelDirectory
from arena.errors import InvalidInputError
from arena.exchange.incoming import ImportReport, OnProgress
from arena.exchange.names import look_up_names, parse_mappings
from arena.exchange.recognising import is_backup, read
from arena.exchange.restoring import restore
from arena.exchange.storing import store
from arena.settings import Settings
from arena.store import LOCAL_USER, Database, lock


@dataclass(frozen=True)
class Importer:
    settings: Settings
    database: Database
    directory: ModelDirectory

    async def run(
        self,
        path: Path,
        *,
        name: str = "",  # of an upload, where the path does not give it
        user_id: str = LOCAL_USER,
        mappings: Sequence[str] = (),
        model_labelled: bool = False,
        progress: OnProgress | None = None,
    ) -> ImportReport:
        """Each mapping is `NAME=MODEL`. If this is cancelled before the last batch, nothing is stored."""
        wanted, cancelled = parse_mappings(mappings), threading.Event()

        def advance(done: int, total: int) -> None:
            if cancelled.is_set():
                raise InterruptedError
            if progress:
                progress(done, total)

        if await asyncio.to_thread(is_backup, path):
            if wanted or model_labelled:
                raise InvalidInputError("A backup is restored as it is: it takes no mapping and no label.")
            work = partial(restore, path=path, user_id=user_id, progress=advance)
        else:
            reading = await asyncio.to_thread(read, path)
            reading.file_name = name or path.name
            work = partial(
                store,
                reading=reading,
                names=await look_up_names(reading, wanted, self.directory, self.settings),
                user_id=user_id,
                model_labelled=model_labelled,
                max_tokens=self.settings.runtime.max_output_tokens,
                progress=advance,
            )
        try:
            return await self.database.write(_one_at_a_time, work)
        finally:
            cancelled.set()


def _one_at_a_time(connection: Connection, work: Callable[[Connection], ImportReport]) -> ImportReport:
    lock(connection, "import")
    return work(connection)
