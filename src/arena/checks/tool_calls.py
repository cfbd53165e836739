"""The check `tool-call`: reading the expected calls as other tools write them, and comparing an answer's."""

import re
from typing import Any

from arena.checks.fields import Comparison, without_ignored
from arena.checks.findings import Finding, Terms, UnreadableError
from arena.checks.json_values import ParsedCall, parsed_call, parsed_calls, quoted
from arena.core import Output
from arena.words import excerpt

_NAME_KEYS = ("name", "tool_name", "toolName", "tool")
_ARGUMENT_KEYS = ("arguments", "args", "parameters", "input", "input_parameters", "inputParameters")
_LOG_KEYS = ("id", "call_id", "index", "status")  # beside its arguments, these say nothing of a call
_MESSAGE_KEYS = ("role", "content", "tool_calls")
_NAME = re.compile(r"[\w.-]+")
_NEEDED = 'a call such as {"name": "refund", "arguments": {"id": 7}}'


def read_calls(value: Any, terms: Terms) -> list[ParsedCall]:
    """Reads tools' names, calls, or a message with calls. Where `arguments` is None, any are right."""
    if isinstance(value, Output):
        return _made_by(value, terms)
    given = value if _is_name(value) else parsed_call("", value).arguments
    if isinstance(given, dict) and "tool_calls" in given:
        _refuse_others(given, _MESSAGE_KEYS, value)
        given = given["tool_calls"] or []
    calls = [_call(each, value) for each in (given if isinstance(given, list) else [given])]
    return [ParsedCall(name, without_ignored(arguments, terms)) for name, arguments in calls]


def makes_calls(output: Output, wanted: list[ParsedCall], terms: Terms) -> Finding:
    """Compares the calls in any order, since those of one step run side by side."""
    made, unmatched = _made_by(output, terms), []
    comparison = Comparison(terms.loose)
    for call in sorted(wanted, key=lambda call: call.arguments is None):
        at = next((at for at, its in enumerate(made) if _is_right(its, call, terms)), None)
        if at is None:
            unmatched.append(call)
            continue
        arguments = made.pop(at).arguments
        if call.arguments is not None:
            comparison.add(arguments, call.arguments)
    faults = [_fault(call, made, comparison, output) for call in unmatched]
    faults += [f"it should not call {excerpt(extra.name, 80)}" for extra in made]
    return comparison.finding(not faults, faults[0] if faults else "it makes the calls that are named")


def _is_right(made: ParsedCall, wanted: ParsedCall, terms: Terms) -> bool:
    return made.name == wanted.name and (
        wanted.arguments is None
        or not Comparison(terms.loose).add(made.arguments, wanted.arguments).difference
    )


def _fault(call: ParsedCall, made: list[ParsedCall], comparison: Comparison, output: Output) -> str:
    """Why no call is this one. It uses up one of the same name, and adds its arguments to the comparison."""
    for at, its in enumerate(made):
        if its.name == call.name:
            return f"{call.name}: {comparison.add(made.pop(at).arguments, call.arguments).difference}"
    comparison.fail(call.arguments)
    instead = (
        f", not {excerpt(made[0].name, 80)}" if made else ", but no tool was called" * (not output.tool_calls)
    )
    return f"it should call {call.name}{instead}"


def _made_by(output: Output, terms: Terms) -> list[ParsedCall]:
    return [
        ParsedCall(name, {} if arguments is None else without_ignored(arguments, terms))
        for name, arguments in parsed_calls(output.tool_calls)
    ]


def _is_name(value: Any) -> bool:
    return isinstance(value, str) and bool(_NAME.fullmatch(value.strip()))


def _call(given: Any, whole: Any) -> ParsedCall:
    if _is_name(given):
        return ParsedCall(given.strip(), None)
    if isinstance(given, dict) and isinstance(given.get("function"), dict):
        _refuse_others(given, ("function", "type", *_LOG_KEYS), whole)
        given = given["function"]
    if not isinstance(given, dict):
        raise UnreadableError(_NEEDED, whole)
    name_key = next((key for key in _NAME_KEYS if isinstance(given.get(key), str)), None)
    key = next((key for key in _ARGUMENT_KEYS if given.get(key) is not None), None)
    if name_key is None:
        raise UnreadableError(_NEEDED, whole, "names no tool")
    _refuse_others(given, (name_key, "type", *((key, *_LOG_KEYS) if key else ())), whole)
    call = parsed_call(given[name_key], given.get(key))
    if key and not isinstance(call.arguments, dict):
        raise UnreadableError(_NEEDED, whole, f"has no JSON object under {quoted(key)}")
    return call


def _refuse_others(given: dict[str, Any], known: tuple[str, ...], whole: Any) -> None:
    """Refuses a part that would not be compared, since a wrong answer could then pass."""
    for key, value in given.items():
        if key not in known and value not in (None, [], ""):
            raise UnreadableError(_NEEDED, whole, f"has a part that it does not understand: {quoted(key)}")
