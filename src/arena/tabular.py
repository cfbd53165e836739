"""Reads a table from CSV, a workbook, JSON Lines or a JSON array, as people and spreadsheets save them."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import lru_cache
from importlib.resources.abc import Traversable
from itertools import islice
from typing import Any, NamedTuple

from arena.errors import InvalidInputError

MAX_FILE_BYTES = 500_000_000
MAX_TITLE_LINES = 50
MAX_HEADER_CHARACTERS = 100_000
MAX_CELL_CHARACTERS = 45_000_000  # the largest attachment, as a data URL
MAX_EMPTY_RECORDS = 10_000
MAX_SHEET_CELLS = 50_000_000
_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_STARTS_AS_JSON = re.compile(r'\s*(?:(?P<lines>\{\s*["}])|\[\s*[{\]])')
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_SPACE = re.compile(r"\s*")

# For each column that is wanted, the names that it goes by, the likeliest first.
Columns = Mapping[str, Sequence[str]]

csv.field_size_limit(MAX_CELL_CHARACTERS)


class Row(NamedTuple):
    line: int
    cells: dict[str, Any]  # text from CSV, any value from JSON; a column that the file lacks is absent

    def text(self, column: str) -> str:
        """Trimmed, and empty for a missing cell."""
        value = self.cells.get(column)
        if isinstance(value, str):
            return storable(value).strip()
        if isinstance(value, list | dict):
            raise self.error(f"{column} must be text or a number")
        return "" if value is None else str(value)

    def error(self, problem: str) -> InvalidInputError:
        return InvalidInputError(f"Line {self.line}: {problem}.")


class TableText(NamedTuple):
    text: str
    notes: Sequence[str] = ()  # on what else the file holds


class TableError(InvalidInputError):
    """It knows the columns that were found, since another choice of them may be the way on."""

    def __init__(self, message: str, found: Sequence[str]) -> None:
        super().__init__(message)
        self.found = found


class MissingColumnError(TableError):
    def __init__(self, problem: str, missing: Sequence[str], found: Sequence[str], advice: str = "") -> None:
        listed = f"Its columns are: {listed_names(found)}." if found else ""
        super().__init__(" ".join(filter(None, (problem, listed, advice))), found)
        self.problem = problem
        self.missing = missing


def listed_names(names: Sequence[str], most: int = 30) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(storable(name[:60]) for name in names[:most]) + more


def storable(text: str) -> str:
    """Without NULs and halves of characters, which databases refuse."""
    if text.isascii() and "\0" not in text:
        return text
    return _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def read_bytes(path: Traversable) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise InvalidInputError(f"{path.name} is larger than {MAX_FILE_BYTES // 1_000_000} MB.")
    return data


def read_text(path: Traversable) -> str:
    return _decoded(path.name, read_bytes(path))


def table_text(name: str, data: bytes) -> TableText:
    """A workbook's first sheet comes as CSV, and so is read like any other table."""
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        raise InvalidInputError(
            f"{name} is a Parquet file. Save it as JSON Lines first. With pandas: "
            'read_parquet(FILE).to_json("rows.jsonl", orient="records", lines=True)'
        )
    return _first_sheet(name, data) if data.startswith(b"PK\3\4") else TableText(_decoded(name, data))


def _decoded(name: str, data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidInputError(
            f'Line {line} of {name} is not UTF-8 text. In a spreadsheet, save it as "CSV UTF-8".'
        ) from None


def check_archive(archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
        raise InvalidInputError(f"Unpacked, this is more than {MAX_FILE_BYTES // 1_000_000} MB.")
    # With the other methods, zipfile unpacks any amount before it looks at the stated size.
    if any(member.compress_type > zipfile.ZIP_DEFLATED for member in archive.infolist()):
        raise InvalidInputError("This zip file is not packed with Deflate, the usual method.")


def _first_sheet(name: str, data: bytes) -> TableText:
    import openpyxl

    try:
        check_archive(zipfile.ZipFile(io.BytesIO(data)))
        with (
            warnings.catch_warnings(action="ignore"),  # about styles and other things that are no data
            closing(openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as book,
        ):
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            for at, sheet in enumerate(sheets):
                if (text := _as_csv(sheet)).strip('",\r\n'):
                    others = listed_names([other.title for other in sheets[at + 1 :]])
                    note = f'Read the sheet "{sheet.title}", and not: {others}.'
                    return TableText(text, [note] if others else [])
    except (InvalidInputError, MemoryError):
        raise
    except Exception:  # noqa: BLE001 - openpyxl lets every error of zip, XML and its own model through
        raise InvalidInputError(
            f'{name} cannot be read as an .xlsx workbook. In a spreadsheet, save it as "CSV UTF-8".'
        ) from None
    raise InvalidInputError("The file is empty.")


def _as_csv(sheet: Any) -> str:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut the sheet short
    text, cells = io.StringIO(), 0
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    for row in sheet.iter_rows(values_only=True):
        cells += len(row) + 1
        if cells > MAX_SHEET_CELLS or text.tell() > MAX_FILE_BYTES:
            raise InvalidInputError(
                f"A sheet holds at most {MAX_SHEET_CELLS:,} cells and {MAX_FILE_BYTES // 1_000_000} MB."
            )
        writer.writerow(row)
    return text.getvalue()


def is_json(text: str) -> bool:
    return _STARTS_AS_JSON.match(text) is not None


def json_records(text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """The objects of a JSON array or of JSON Lines, one at a time, each with the line on which it starts."""
    decode, at = json.JSONDecoder().raw_decode, _past_space(text, 0)
    in_array = text.startswith("[", at)
    at, line, counted = _past_space(text, at + in_array), 1, 0
    empty = 0
    while at < len(text) and not (in_array and text[at] == "]"):
        line, counted = line + text.count("\n", counted, at), at
        try:
            record, at = decode(text, at)
        except (ValueError, RecursionError) as error:
            reason = error.msg if isinstance(error, json.JSONDecodeError) else "too long or too deep"
            raise InvalidInputError(f"Line {line}: this record is not valid JSON ({reason}).") from None
        if not isinstance(record, dict):
            raise InvalidInputError(f"Line {line}: each record must be a JSON object.")
        if (empty := empty + (not record)) > MAX_EMPTY_RECORDS:
            raise InvalidInputError(
                f"Line {line}: the file has more than {MAX_EMPTY_RECORDS:,} empty records."
            )
        yield line, record
        at = _past_space(text, at)
        at = _past_space(text, at + text.startswith(",", at))
    if in_array and text[at:].strip() != "]":
        raise InvalidInputError(f"Line {line}: the JSON array is cut short, or text follows it.")


def read_table(text: str, columns: Columns, required: Sequence[str]) -> Iterator[Row]:
    """Only the wanted columns. Headings match in any letter case and spacing."""
    if is_json(text):
        return _json_rows(text, columns, required)
    header, records = _csv_records(text, columns, required)
    found = _locate(header, columns)
    return (Row(line, {column: cells[at] for column, (at,) in found.items()}) for line, cells in records)


def read_rows(text: str, columns: Columns, required: Sequence[str]) -> Iterator[Row]:
    """Every cell, under the file's own heading. The columns only serve to find a CSV file's header."""
    if is_json(text):
        return (Row(line, record) for line, record in json_records(text) if record)
    header, records = _csv_records(text, columns, required)
    headings: list[str] = []
    taken: set[str] = set()
    for number, heading in enumerate(map(str.strip, header), 1):
        headings.append(heading if heading and heading not in taken else f"column {number}")
        taken.add(heading)
    unnamed = {heading for heading, written in zip(headings, header, strict=True) if not written.strip()}
    return (
        Row(
            line,
            {name: cell for name, cell in zip(headings, cells, strict=False) if cell or name not in unnamed},
        )
        for line, cells in records
    )


def columns_by_role(typed: Iterable[str] | None, roles: Sequence[str]) -> dict[str, str]:
    """From `ROLE=NAME`, as a person chooses columns."""
    columns: dict[str, str] = {}
    for pair in typed or ():
        role, equals, name = (part.strip() for part in pair.partition("="))
        if not equals or role.lower() in columns:
            raise InvalidInputError(
                f"Give each role's column once, as ROLE=NAME. For example: {roles[0]}=text"
            )
        columns[role.lower()] = name
    check_roles(columns, roles)
    return columns


def check_roles(given: Iterable[str], roles: Sequence[str]) -> None:
    if unknown := [role for role in given if role not in roles]:
        raise InvalidInputError(f'"{unknown[0][:60]}" is no role. The roles are: {", ".join(roles)}.')


def find_headings(headings: Iterable[str], columns: Columns) -> dict[str, str]:
    """For each wanted column that is there, its heading."""
    given = list(headings)
    return {column: given[at[0]] for column, at in _locate(given, columns).items()}


def plain_heading(heading: str) -> str:
    return "".join(filter(str.isalnum, heading)).casefold()


def _past_space(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    return space.end() if space else at


def _locate(headings: Iterable[str], columns: Columns) -> dict[str, list[int]]:
    """Where each wanted column stands, under the likeliest of its names."""
    places: dict[str, list[int]] = {}
    for at, heading in enumerate(headings):
        places.setdefault(plain_heading(heading), []).append(at)
    found = {
        column: next(filter(None, (places.get(plain_heading(name)) for name in names)), [])
        for column, names in columns.items()
    }
    return {column: at for column, at in found.items() if at}


def _json_rows(text: str, columns: Columns, required: Sequence[str]) -> Iterator[Row]:
    keys_of = lru_cache(64)(lambda keys: find_headings(keys, columns))
    for line, record in json_records(text):
        row = Row(line, {column: record[key] for column, key in keys_of(tuple(record)).items()})
        if missing := [column for column in required if column not in row.cells]:
            if not record:
                continue
            problem = f"Line {line}: this record has no {' and no '.join(missing)}."
            raise MissingColumnError(problem, missing, list(record))
        yield row


def _csv_records(
    text: str, columns: Columns, required: Sequence[str]
) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The header, and each row as wide as it. Empty rows and any title are passed over."""
    top = list(islice(io.StringIO(text, newline=""), MAX_TITLE_LINES + 1))
    start, separator = _find_header(top, columns, required)
    body = _without_space_after_quotes(text[sum(map(len, top[:start])) :], separator)
    records = _records(io.StringIO(body, newline=""), separator, start)
    line, header = next(records)
    if twice := [column for column, at in _locate(header, columns).items() if len(at) > 1]:
        raise InvalidInputError(f"Line {line}: two columns are called {twice[0]}.")

    def filled() -> Iterator[tuple[int, list[str]]]:
        for line, cells in records:
            if cells == header or not "".join(cells).strip():
                continue
            if "".join(cells[len(header) :]).strip():
                raise InvalidInputError(
                    f"Line {line}: this row has {len(cells)} cells and the header has {len(header)}. "
                    f"Put quotes around text that holds {separator!r}."
                )
            yield line, cells + [""] * (len(header) - len(cells))

    return header, filled()


def _without_space_after_quotes(text: str, separator: str) -> str:
    edge = re.escape(separator) + r"\r\n"
    if not re.search(rf'" ++(?![^{edge}])', text):
        return text
    return re.sub(rf'(?<![^{edge}])( *+"(?:[^"]++|"")*+") *+', r"\1", text)


def _records(lines: Iterable[str], separator: str, offset: int) -> Iterator[tuple[int, list[str]]]:
    # Strict, because a quote that is never closed would otherwise swallow the rows after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = offset + 1
    try:
        for cells in reader:
            yield line, cells
            line = offset + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise InvalidInputError(
                f"Line {line}: a cell is longer than {MAX_CELL_CHARACTERS:,} characters."
            ) from None
        raise InvalidInputError(
            f"Line {line}: a quoted cell does not end at a separator. Write a quote inside a cell twice."
        ) from None


def _find_header(top: list[str], columns: Columns, required: Sequence[str]) -> tuple[int, str]:
    """The first line that names every required column, and the separator with which it does."""
    closest = list(required)
    found: list[str] = []
    within_cells = _lines_within_cells(top)
    for start, line in enumerate(top):
        if len(line) > MAX_HEADER_CHARACTERS:
            if found:
                break
            raise InvalidInputError(
                f"Line {start + 1}: a header or title is longer than {MAX_HEADER_CHARACTERS:,} characters."
            )
        for rank, separator in enumerate(sorted(_SEPARATORS, key=line.count, reverse=True)):
            cells = _filled_cells(line, separator)
            located = _locate(cells, columns)
            missing = [column for column in required if column not in located]
            if start in within_cells or not _is_under_a_title(top[:start], separator, cells, len(located)):
                continue
            if not missing:
                # Under a header of one column, a comma is part of the text.
                return start, separator if separator in line else _NO_SEPARATOR
            if len(missing) < len(closest) or (not rank and len(found) < min(len(cells), 2)):
                closest, found = missing, cells
    if not "".join(top).strip():
        raise InvalidInputError("The file is empty.")
    if any(is_json(line) or line.strip() == "[" for line in top):
        raise InvalidInputError("Line 1: other text stands before the JSON. Take it out.")
    raise MissingColumnError(f"The file has no column called {' or '.join(closest)}.", closest, found)


def _filled_cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells if cell.strip()]


def _lines_within_cells(top: list[str]) -> set[int]:
    within: set[int] = set()
    for separator in _SEPARATORS:
        reader, start = csv.reader(top, delimiter=separator, skipinitialspace=True), 0
        with suppress(csv.Error):
            for _ in reader:
                within.update(range(start + 1, reader.line_num))
                start = reader.line_num
    return within


def _is_under_a_title(above: list[str], separator: str, cells: list[str], known: int) -> bool:
    """Otherwise it is a row of a table that began above it, with a cell that reads like a heading."""
    widths = [len(_filled_cells(line, separator)) for line in above]
    if len(cells) == 1:
        return not any(widths[-1:]) or sum(map(bool, widths)) < 3
    return known > 1 or not any(widths[-1:]) or max(widths) < len(cells)
