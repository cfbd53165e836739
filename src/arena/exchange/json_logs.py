"""Keeps a Council data folder current while Arena serves."""

import asyncio
from pathlib import Path

from sqlalchemy import Connection

from arena.events import Events, VoteCast
from arena.exchange import council
from arena.exchange.importing import Importer
from arena.exchange.incoming import ImportReport
from arena.store import lock


async def keep_json_logs(importer: Importer, events: Events, folder: Path) -> ImportReport | None:
    """Takes in what the folder holds, adds the votes that it lacks, and from then on each new one."""
    report = (
        await importer.run(folder) if await asyncio.to_thread(council.holds_council_files, folder) else None
    )
    is_behind = False

    async def on_vote(event: VoteCast) -> None:
        nonlocal is_behind
        turn_id, is_behind = None if is_behind else event.turn_id, False
        try:
            await importer.database.write(_add_in_turn, folder, turn_id)
        except BaseException:
            is_behind = True
            raise

    await importer.database.write(_add_in_turn, folder, None)
    events.listen(VoteCast, on_vote)
    return report


def _add_in_turn(connection: Connection, folder: Path, turn_id: str | None) -> None:
    """The database's lock makes votes, and server processes, take turns at the files."""
    lock(connection, "json logs")
    council.add_rounds(connection, folder, turn_id)
