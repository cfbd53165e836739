"""Outputs as JSON values: reading them, where two differ, and whether two outputs are the same."""

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple, NoReturn

from arena.core import Output, ToolCall
from arena.core.case import prompt_key
from arena.words import excerpt

_FENCED = re.compile(r"```[\w-]*+[ \t]*+\r?\n?(.*?)```", re.DOTALL)
_QUOTED_CHARACTERS = 80
_MAX_DEPTH = 100


class NotJsonError(ValueError):
    pass


class ParsedCall(NamedTuple):
    name: str
    arguments: Any  # as written, if they are not JSON


def parse_json(text: str) -> Any:
    """1.0 is read as 1, since they are one value."""
    try:
        value = _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise NotJsonError(str(error)) from None
    if text.count("[") + text.count("{") > _MAX_DEPTH and _depth(value) > _MAX_DEPTH:
        raise NotJsonError(f"it is nested more than {_MAX_DEPTH} deep")
    return value


def json_in(text: str) -> Any:
    """The whole text, or else the first code fence in it."""
    try:
        return parse_json(text)
    except NotJsonError:
        if fenced := _FENCED.search(text):
            return parse_json(fenced[1])
        raise


def parsed_call(name: str, arguments: Any) -> ParsedCall:
    """Logs hold arguments as a value, as JSON, or as JSON that was encoded twice."""
    while isinstance(arguments, str):
        try:
            arguments = parse_json(arguments.strip() or "{}")
        except NotJsonError:
            break
    return ParsedCall(name, arguments)


def parsed_calls(calls: Iterable[ToolCall]) -> list[ParsedCall]:
    return [parsed_call(call.name, call.arguments) for call in calls]


def sameness_key(output: Output) -> str:
    """Shared by outputs that are equal as JSON, as tool calls, or as text but for outer white space."""
    text = output.text.strip()
    fenced = _FENCED.fullmatch(text)
    try:
        said = "json " + canonical(parse_json(fenced[1] if fenced else text))
    except NotJsonError:
        said = "text " + text
    calls = sorted(map(canonical, parsed_calls(output.tool_calls)))
    return prompt_key("\0".join([said, *calls]))


def canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def quoted(value: Any) -> str:
    written = excerpt(json.dumps(value, ensure_ascii=False), _QUOTED_CHARACTERS)
    return written.encode(errors="replace").decode()


def first_difference(found: Any, wanted: Any, path: str = "") -> str | None:
    """In words that name the field. None if they are equal."""
    if isinstance(found, dict) and isinstance(wanted, dict):
        for name in {**wanted, **found}:
            field = field_path(path, name)
            if name not in found:
                return f"{field} is missing"
            if name not in wanted:
                return f"{field} should not be there"
            if difference := first_difference(found[name], wanted[name], field):
                return difference
        return None
    if isinstance(found, list) and isinstance(wanted, list):
        if len(found) != len(wanted):
            return f"{path or 'the list'} should have {len(wanted):,} items, not {len(found):,}"
        items = enumerate(zip(found, wanted, strict=True))
        return next(filter(None, (first_difference(*two, field_path(path, at)) for at, two in items)), None)
    if found == wanted and isinstance(found, bool) == isinstance(wanted, bool):
        return None
    return f"{path or 'the value'} should be {quoted(wanted)}, not {quoted(found)}"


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
