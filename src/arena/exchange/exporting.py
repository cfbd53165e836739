"""Writes an export, from one snapshot of the database."""

import codecs
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sqlalchemy import Connection, func, select

from arena.atomic import replacing
from arena.errors import ForbiddenError, InvalidInputError
from arena.exchange import council
from arena.exchange.backup import write_backup
from arena.exchange.incoming import count_of
from arena.exchange.recognising import holds_council_votes
from arena.exchange.spreadsheet import write_csv
from arena.exchange.voted import conditions_for
from arena.store import Database
from arena.store.tables import votes
from arena.tabular import read_text
from arena.voting import IS_PUBLISHED_VOTE

Format = Literal["jsonl", "csv", "council"]

COUNCIL_HOLDS = (
    "The Council's files hold only votes that people cast in a thread, with every answer rated. Those from "
    "suites and vote files are in the CSV export."
)


@dataclass(frozen=True)
class Exported:
    format: Format
    votes: int
    summary: str
    left_out: int = 0


async def export(
    database: Database, path: Path, wanted: Format | None = None, only_of: str | None = None
) -> Exported:
    """With no format, a name that ends in .csv gives CSV and any other a backup.

    `only_of` keeps the export to that person's own votes, which a backup cannot be.
    """
    wanted = wanted or ("csv" if path.suffix.lower() == ".csv" else "jsonl")
    if only_of and wanted == "jsonl":
        raise ForbiddenError("A backup holds everyone's prompts, so it is made on the server: arena export.")
    return await database.read(_export, path, wanted, only_of)


def has_council_rounds(connection: Connection, only_of: str | None) -> bool:
    return council.has_rounds(connection, *([votes.c.voter_id == only_of] if only_of else []))


def _export(connection: Connection, path: Path, wanted: Format, only_of: str | None) -> Exported:
    only = conditions_for(connection, only_of) if only_of else []
    if wanted == "council":
        if path.exists() and not path.is_dir():
            raise InvalidInputError(f"{path} is a file, and the Council's files need a folder.")
        count = council.add_rounds(connection, path, None, *only)
        total = connection.execute(select(func.count()).where(IS_PUBLISHED_VOTE, *only)).scalar_one()
        rest = f" The rest were there already, or do not fit. {COUNCIL_HOLDS}" * (count < total)
        summary = f"Added {count:,} of {count_of(total, 'vote')} to {path}.{rest}"
        return Exported(wanted, count, summary, total - count)
    _check_replaceable(connection, path)
    with replacing(path) as file:
        if wanted == "csv":
            count = write_csv(connection, codecs.getwriter("utf-8-sig")(file), *only)  # Excel needs the mark
            return Exported(wanted, count, f"Wrote {count_of(count, 'vote')} to {path}, a row for each pair.")
        count = write_backup(connection, file)
    warning = "It holds every prompt and answer, and the names behind turns that are still hidden."
    return Exported(wanted, count, f"Wrote a backup with {count_of(count, 'vote')} to {path}. {warning}")


def _check_replaceable(connection: Connection, path: Path) -> None:
    if not path.exists():
        taken = council.is_council_file(path)
    elif not path.is_file():
        raise InvalidInputError(f"{path} is not a file. Name a file, or give --format council for a folder.")
    elif path.resolve() == Path(connection.engine.url.database or "").resolve():
        raise InvalidInputError(f"{path} is Arena's database. Choose another name.")
    else:
        is_votes = path.stem == "votes" and path.suffix in (".json", ".jsonl")
        taken = council.is_council_file(path) or (is_votes and holds_council_votes(read_text(path)))
    if taken:
        raise InvalidInputError(f"{path} belongs to a Council folder. Choose another name.")
