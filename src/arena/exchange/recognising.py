"""Tells by its content what a path holds, and hands it to the reader for that."""

import zipfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePosixPath

from arena.errors import InvalidInputError
from arena.exchange import council
from arena.exchange.backup import VERSION_KEY
from arena.exchange.council.reading import record_on
from arena.exchange.council.records import LOGS, VOTES_ARRAY, VOTES_LINES
from arena.exchange.incoming import ParsedImport
from arena.exchange.open_webui import is_feedback, read_feedback
from arena.exchange.vote_files import read_vote_file
from arena.tabular import check_archive, is_json, json_records, read_bytes, read_text, table_text

_FIRST_BYTES = 4096
_LINES_TRIED = 3


def is_backup(path: Path) -> bool:
    first_line = _start_of(path).decode("utf-8-sig", "replace").lstrip().partition("\n")[0]
    return VERSION_KEY in (record_on(first_line) or {})


def read(path: Path, columns: Sequence[str] = ()) -> ParsedImport:
    """With `columns`, each `ROLE=NAME`, it is a vote file."""
    if columns or _is_workbook_or_parquet(path):
        text, notes = table_text(path.name, read_bytes(path))
        reading = read_vote_file(text, columns)
        reading.report.notes += notes
        return reading
    if path.is_dir():
        folder = path.resolve().parent if path.resolve().name == LOGS else path
        if not council.holds_council_files(folder):
            raise InvalidInputError(
                f"{path} is a folder with no {VOTES_ARRAY}, {VOTES_LINES} or {LOGS} of LLM Council Arena. "
                "Name the file to import."
            )
        return council.read_folder(folder)
    if _start_of(path).startswith(b"PK\3\4"):
        return _read_zipped_folder(path)
    text = read_text(path)
    if holds_council_votes(text) or (text.strip() in ("", "[]") and council.is_council_file(path)):
        has_logs = path.name in (VOTES_ARRAY, VOTES_LINES) and (path.parent / LOGS).is_dir()
        return council.read_folder(path.parent) if has_logs else council.read_votes_file(path.name, text)
    if is_json(text) and any(is_feedback(record) for _, record in islice(json_records(text), 1)):
        return read_feedback(json_records(text))
    return read_vote_file(text)


def holds_council_votes(text: str) -> bool:
    if not is_json(text):
        return False
    if text.lstrip().startswith("["):
        return any(council.is_vote_record(record) for _, record in islice(json_records(text), 1))
    # The first line may be one that a crash cut short.
    lines = text.lstrip().split("\n", _LINES_TRIED)[:_LINES_TRIED]
    return any(council.is_vote_record(record_on(line) or {}) for line in lines)


def _is_workbook_or_parquet(path: Path) -> bool:
    if not (start := _start_of(path)).startswith(b"PK\3\4"):
        return start.startswith(b"PAR1")
    with suppress(zipfile.BadZipFile, OSError), zipfile.ZipFile(path) as archive:
        return "xl/workbook.xml" in archive.namelist()
    return False


def _start_of(path: Path) -> bytes:
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(_FIRST_BYTES)
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be read: {error.strerror}.") from None


def _read_zipped_folder(path: Path) -> ParsedImport:
    try:
        with zipfile.ZipFile(path) as archive:
            check_archive(archive)
            roots = (
                parts[:at]
                for parts in (PurePosixPath(name).parts for name in archive.namelist())
                for at, part in enumerate(parts)
                if part in (LOGS, VOTES_ARRAY, VOTES_LINES)
            )
            root = min(roots, key=len, default=None)
            if root is None:
                raise InvalidInputError(
                    "This is a zip file with no Council folder in it, and no .xlsx workbook. "
                    'In a spreadsheet, save it as "CSV UTF-8".'
                )
            return council.read_folder(zipfile.Path(archive, "".join(f"{part}/" for part in root)))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InvalidInputError(f"This zip file cannot be unpacked: {error}.") from None
