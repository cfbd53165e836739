"""Prompts as people bring them: a CSV or JSON Lines file, or plain text."""

import re
from collections.abc import Iterable, Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable
from itertools import islice

from arena.core import Case
from arena.errors import InvalidInputError
from arena.tabular import Row, is_json, read_table, read_text, storable
from arena.threads import MAX_PROMPT_CHARACTERS

MAX_PROMPTS = 5_000
MAX_CATEGORY_CHARACTERS = 100

_COLUMNS = {
    "prompt": ("user prompt", "question"),
    "system": ("system prompt", "system message"),
    "category": (),
}
_DIVIDER = re.compile(r"^[ \t]*+-{3,}+[ \t]*+$", re.MULTILINE)
_PASTED_HEADER = re.compile(r"\s*+(?:[^\t\n]*+\t)*?prompt *+(?:\t|\n)", re.IGNORECASE)


def read_file(path: Traversable) -> list[Case]:
    return prompts_in_file(path.name, read_text(path))


def starter_prompts() -> list[Case]:
    """Model-written."""
    return read_file(files(__package__) / "starter.jsonl")


def prompts_in_file(name: str, text: str) -> list[Case]:
    return prompts_in_text(text) if name.lower().endswith(".txt") else _prompts_in_table(text)


def prompts_in_text(text: str) -> list[Case]:
    """One prompt a line, or between lines of dashes. Cells copied with their header count as a table."""
    text = _with_plain_line_ends(storable(text))
    if is_json(text) or _PASTED_HEADER.match(text):
        return _prompts_in_table(text)
    parts = _DIVIDER.split(text) if _DIVIDER.search(text) else text.split("\n")
    return _within_limits(Case.of(part.strip()) for part in parts if part.strip())


def check_case(case: Case) -> None:
    if not (case.prompt.strip() or case.attachments):
        raise InvalidInputError("the prompt is empty")
    if max(len(message.text) for message in case.conversation) > MAX_PROMPT_CHARACTERS:
        raise InvalidInputError(f"a prompt holds at most {MAX_PROMPT_CHARACTERS:,} characters")
    if len(case.category or "") > MAX_CATEGORY_CHARACTERS:
        raise InvalidInputError(f"a category holds at most {MAX_CATEGORY_CHARACTERS} characters")


def _prompts_in_table(text: str) -> list[Case]:
    return _within_limits(_prompts_in_rows(read_table(text, _COLUMNS, ["prompt"])))


def _prompts_in_rows(rows: Iterable[Row]) -> Iterator[Case]:
    for row in rows:
        text, system, category = (_with_plain_line_ends(row.text(column)) for column in _COLUMNS)
        if text in ("", "```") and not (system or category):  # a table copied from a chat ends in a fence
            continue
        case = Case.of(text, system or None, category or None)
        try:
            check_case(case)
        except InvalidInputError as error:
            raise row.error(error.message) from None
        yield case


def _within_limits(found: Iterable[Case]) -> list[Case]:
    prompts = list(islice(found, MAX_PROMPTS + 1))
    if len(prompts) > MAX_PROMPTS:
        raise InvalidInputError(f"A suite holds at most {MAX_PROMPTS:,} prompts.")
    if not prompts:
        raise InvalidInputError("There is no prompt in it.")
    return prompts


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
