"""Outputs as JSON values: reading them, and whether two outputs are the same."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple, NoReturn

from arena.core import Output, ToolCall
from arena.core.case import prompt_key
from arena.words import excerpt

_FENCED = re.compile(r"```[\w-]*+[ \t]*+\r?\n?(.*?)```", re.DOTALL)
_OPENING = re.compile(r'\{(?=\s*+["}])|\[(?=\s*+["{\[])')
_MOST_OPENINGS = 200
_QUOTED_CHARACTERS = 80
_MAX_DEPTH = 100


class NotJsonError(ValueError):
    pass


class ParsedCall(NamedTuple):
    name: str
    arguments: Any  # as written, if they are not JSON


def parse_json(text: str) -> Any:
    """Reads strict JSON. 1.0 is read as 1, since they are one value."""
    try:
        value = _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise NotJsonError(str(error)) from None
    if text.count("[") + text.count("{") > _MAX_DEPTH and _depth(value) > _MAX_DEPTH:
        raise NotJsonError(f"it is nested more than {_MAX_DEPTH} deep")
    return value


def json_in(text: str) -> Any:
    """Reads the whole text as JSON, or else the first code fence in it."""
    try:
        return parse_json(text)
    except NotJsonError:
        if fenced := _FENCED.search(text):
            return parse_json(fenced[1])
        raise


def values_in(text: str) -> Iterator[Any]:
    """Each JSON object or list that stands anywhere in a text. A mark such as [1] in prose is none."""
    with suppress(NotJsonError):
        if isinstance(whole := json_in(text), dict | list):
            yield whole
    end = 0
    for _ in range(_MOST_OPENINGS):
        if (opening := _OPENING.search(text, end)) is None:
            return
        try:
            end = _DECODER.raw_decode(text, opening.start())[1]
            yield parse_json(text[opening.start() : end])
        except (ValueError, RecursionError):
            end = opening.end()


def is_only_json(text: str) -> bool:
    """Whether a text is JSON, perhaps in a code fence, with no words around it."""
    return _as_json(text.strip()) is not None


def parsed_call(name: str, arguments: Any) -> ParsedCall:
    """Reads a call's arguments, which logs hold as a value, as JSON, or as JSON that was encoded twice."""
    while isinstance(arguments, str):
        try:
            arguments = parse_json(arguments.strip() or "{}")
        except NotJsonError:
            break
    return ParsedCall(name, arguments)


def parsed_calls(calls: Iterable[ToolCall]) -> list[ParsedCall]:
    return [parsed_call(call.name, call.arguments) for call in calls]


def sameness_key(output: Output) -> str:
    """A key shared by outputs that are equal as JSON, as tool calls, or as text but for outer white space."""
    text = output.text.strip()
    said = _as_json(text) or "text " + text
    calls = sorted(map(canonical, parsed_calls(output.tool_calls)))
    return prompt_key("\0".join([said, *calls]))


def _as_json(text: str) -> str | None:
    """JSON in one spelling. A code fence is part of it, since a parser does not take one."""
    fenced = _FENCED.fullmatch(text)
    try:
        return "fenced " * bool(fenced) + "json " + canonical(parse_json(fenced[1] if fenced else text))
    except NotJsonError:
        return None


def as_text(value: Any) -> str:
    """An output's text, a text itself, or any other value as JSON."""
    if isinstance(value, Output):
        return value.text
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def quoted(value: Any) -> str:
    written = excerpt(json.dumps(value, ensure_ascii=False), _QUOTED_CHARACTERS)
    return written.encode(errors="replace").decode()


@lru_cache(maxsize=4096)
def field_path(path: str, step: str | int) -> str:
    if isinstance(step, int):
        return f"{path}[{step}]"
    return f"{path}{'.' * bool(path)}{quoted(step)[1:].removesuffix(chr(34))}"


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [held for held in level if isinstance(held, dict | list)]:
        depth += 1
        level = [inner for held in level for inner in (held.values() if isinstance(held, dict) else held)]
    return depth


def _number(written: str) -> float | int:
    number = float(written)
    return int(number) if number.is_integer() else number


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


_DECODER = json.JSONDecoder(parse_float=_number, parse_constant=_refuse)
