"""A check: a rule that passes or fails one output, and says why."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from difflib import get_close_matches
from functools import lru_cache, reduce
from types import MappingProxyType
from typing import Any, NamedTuple

import jsonschema_rs
import regex

from arena.checks.json_values import (
    NotJsonError,
    ParsedCall,
    canonical,
    field_path,
    first_difference,
    json_in,
    parsed_call,
    parsed_calls,
    quoted,
)
from arena.core import Case, JsonSchema, Output
from arena.errors import InvalidInputError
from arena.words import excerpt

CheckFunction = Callable[[Case, Output], object]  # gives a Grade, or what is true if the output passes

MAX_CHECKS = 20
MAX_CHECK_CHARACTERS = 20_000
MAX_PATTERN_CHARACTERS = 1000
PATTERN_SECONDS = 0.5
KINDS = ("exact", "contains", "icontains", "number", "json", "tool-call", "regex", "schema", "rubric")

_OTHER_NAMES = {"equals": "exact", "is-json": "schema", "llm-rubric": "rubric", "grade": "rubric"}
_RUNS_CODE = ("javascript", "fn", "eval", "python", "ruby", "file", "webhook", "function")
_WRITTEN = re.compile(
    r"(?P<negated>not-)?(?P<kind>[^:(]*)(?:\([^:]*\))?(?::(?P<value>.*))?", re.DOTALL | re.I
)
# A minus sign counts only where it cannot be a hyphen or a subtraction, as in "3-5".
_NUMBER = re.compile(
    r"(?:(?<![\w)])([-−])[$€£]?)?(\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|(?<![\w.])\.\d+)"
)
_DIGIT = re.compile(r"\d")
_LONGEST_NUMBER = 100  # characters
_COUNTED_REPEAT = re.compile(r"(\)?)\s*\{(\d+)")
_MAX_REPEATS = 100_000


class UnusableCheckError(InvalidInputError):
    """A check cannot be applied. That is no fault of the output."""


class Grade(NamedTuple):
    """What the checks say of one answer."""

    passed: bool
    reason: str = ""  # why it failed
    # For `json` and `tool-call`: whether each field or argument is right, by paths such as `items[].price`.
    fields: Mapping[str, bool] = MappingProxyType({})
    label: str | None = None  # for `label` and `exact`: the suite's label that the answer names, if just one
    is_format_only: bool = False  # it failed, and `--loose` would pass it


class _Finding(NamedTuple):
    holds: bool
    words: str  # what was found, which is the reason if the check fails


@dataclass(frozen=True)
class Check:
    kind: str  # one of KINDS, or "function"
    value: str | None = None
    negated: bool = False
    function: CheckFunction | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{'not-' * self.negated}{self.kind}{'' if self.value is None else ':' + self.value}"

    @property
    def is_graded_once(self) -> bool:
        """Whether its grades are stored. A model's or a function's cannot be had again for nothing."""
        return self.kind in ("rubric", "function")

    @property
    def reads_expected(self) -> bool:
        """Whether passing it shows that an output matches the expected value."""
        return self.value is None and not self.negated and self.kind != "schema"

    def grade(self, case: Case, output: Output, expected: Any) -> Grade | None:
        """Grades by `expected`, the case's value or another contestant's output. None if that is lacking."""
        if self.function:
            if isinstance(found := self.function(case, output), Grade):
                return found
            passed = bool(found)
            return Grade(passed, "" if passed else f"{self.value} did not pass it")
        wanted = self.wanted(case, expected)
        if wanted is None:
            return None
        holds, words = _EXAMINERS[self.kind](output, wanted)
        return Grade(True) if holds != self.negated else Grade(False, words)

    def wanted(self, case: Case, expected: Any) -> Any:
        """What an output is compared with. None if the case gives nothing to compare with."""
        if self.value is not None:
            return self.value
        if self.kind == "schema":
            own = case.json_output.schema if isinstance(case.json_output, JsonSchema) else None
            return json.dumps(own or {})
        if self.kind == "number" and expected is not None and _last_number(_as_text(expected)) is None:
            return None
        if self.kind == "json" and isinstance(expected, Output) and not _is_json(expected.text):
            return None
        if isinstance(expected, Output) and self.kind not in ("tool-call", "exact"):
            expected = expected.text
        return None if isinstance(expected, str) and not expected.strip() else expected


def parse_check(written: str | CheckFunction) -> Check:
    """Reads `[not-]KIND[:VALUE]`, or a function. Refuses a kind that is unknown or runs code, by name."""
    if callable(written):
        return Check("function", getattr(written, "__name__", type(written).__name__), function=written)
    return _parsed(written)


def parse_checks(written: Sequence[str | CheckFunction]) -> tuple[Check, ...]:
    if len(written) > MAX_CHECKS:
        raise InvalidInputError(f"Give at most {MAX_CHECKS} checks.")
    checks: list[Check] = []
    for number, check in enumerate(map(parse_check, written), 1):
        is_namesake = check.function and check in checks  # as two lambdas are
        checks.append(replace(check, value=f"{check.value} {number}") if is_namesake else check)
    return tuple(checks)


@lru_cache(maxsize=1024)
def _parsed(written: str) -> Check:
    if len(written) > MAX_CHECK_CHARACTERS:
        raise InvalidInputError(f"A check holds at most {MAX_CHECK_CHARACTERS:,} characters.")
    parts = _WRITTEN.fullmatch(written.strip())
    name = (parts["kind"] if parts else written).strip().lower()
    kind = _OTHER_NAMES.get(name, name)
    if parts is None or kind not in KINDS:
        raise InvalidInputError(_refusal(name))
    check = Check(kind, (parts["value"] or "").strip() or None, bool(parts["negated"]))
    if check.value is None and (kind in ("regex", "rubric") or parts["value"] is not None):
        raise InvalidInputError(f'The check "{name}" needs a value after a colon, as in {name}:VALUE.')
    if check.value and check.value.startswith("file://"):
        raise InvalidInputError(f'The check "{name}" names a file. Write its value after the colon instead.')
    if check.value and kind != "rubric":
        _EXAMINERS[kind](Output("0"), check.value)  # a value that cannot be used is refused now
    return check


def _refusal(name: str) -> str:
    shown, kinds = excerpt(name, 60), f"The kinds are {', '.join(KINDS)}, and not- before any."
    if name in _RUNS_CODE:
        return f'The check "{shown}" runs code, which Arena never does. {kinds}'
    guess = "".join(f' Did you mean "{near}"?' for near in get_close_matches(shown, KINDS, 1, 0.75))
    return f'There is no check called "{shown}".{guess} {kinds}'


def _as_text(value: Any) -> str:
    if isinstance(value, Output):
        return value.text
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _is_json(text: str) -> bool:
    try:
        json_in(text)
    except NotJsonError:
        return False
    return True


def _exact(output: Output, wanted: Any) -> _Finding:
    if isinstance(wanted, Output) and not (calls := _tool_call(output, wanted)).holds:
        return calls
    if isinstance(wanted, dict | list):
        return _json(output, wanted)
    found, text = output.text.strip(), _as_text(wanted).strip()
    if found == text:
        return _Finding(True, f"it is exactly {quoted(text)}")
    return _Finding(False, f"it should be {quoted(text)}, not {quoted(found)}")


def _contains(output: Output, wanted: Any, fold: Callable[[str], str] = str) -> _Finding:
    text = _as_text(wanted).strip()
    holds = fold(text) in fold(output.text)
    return _Finding(holds, f"it {'contains' if holds else 'does not contain'} {quoted(text)}")


def _last_number(text: str) -> Decimal | None:
    last_digit = _DIGIT.search(text[::-1])
    end = len(text) - last_digit.start() if last_digit else 0
    for sign, digits in _NUMBER.findall(text, max(end - _LONGEST_NUMBER, 0), end)[-1:]:
        return Decimal("-" * bool(sign) + digits.replace(",", ""))
    return None


def _number(output: Output, wanted: Any) -> _Finding:
    right = Decimal(str(wanted)) if type(wanted) in (int, float) else _last_number(_as_text(wanted))
    if right is None:
        raise UnusableCheckError(f"The check number needs a number, and {quoted(wanted)} holds none.")
    if (found := _last_number(output.text)) is None:
        return _Finding(False, f"it holds no number, and should end on {right}")
    instead = "" if found == right else f", and should be {right}"
    return _Finding(found == right, f"its last number is {excerpt(str(found), 40)}{instead}")


def _json(output: Output, wanted: Any) -> _Finding:
    try:
        value = json_in(wanted) if isinstance(wanted, str) else wanted
    except NotJsonError:
        raise UnusableCheckError(f"The check json needs JSON, and {quoted(wanted)} is not.") from None
    try:
        difference = first_difference(json_in(output.text), value)
    except NotJsonError as error:
        return _Finding(False, f"it is not JSON ({error})")
    return _Finding(difference is None, difference or f"it equals {quoted(value)}")


def _expected_calls(wanted: Any) -> list[ParsedCall]:
    """Reads a tool's name alone, or calls as OpenAI, Anthropic or `suite export` writes them."""
    if isinstance(wanted, Output):
        return parsed_calls(wanted.tool_calls)
    if isinstance(wanted, str):
        if re.fullmatch(r"[\w.-]+", wanted.strip()):
            return [ParsedCall(wanted.strip(), None)]
        wanted = parsed_call("", wanted).arguments
    if isinstance(wanted, dict):
        wanted = wanted.get("tool_calls", [wanted])
    listed = wanted if isinstance(wanted, list) else [wanted]
    calls = [call.get("function", call) if isinstance(call, dict) else None for call in listed]
    if not all(isinstance(call, dict) and isinstance(call.get("name"), str) for call in calls):
        example = '{"name": "refund", "arguments": {"id": 7}}'
        raise UnusableCheckError(f"The check tool-call needs a call such as {example}, not {quoted(wanted)}.")
    return [parsed_call(call["name"], call.get("arguments", call.get("input"))) for call in calls if call]


def _tool_call(output: Output, wanted: Any) -> _Finding:
    """Compares the calls in any order, since those of one step run side by side."""
    made, unmatched = parsed_calls(output.tool_calls), []
    for call in sorted(_expected_calls(wanted), key=lambda call: call.arguments is None):
        for at, candidate in enumerate(made):
            if candidate.name == call.name and not _argument_difference(candidate, call):
                del made[at]
                break
        else:
            unmatched.append(call)
    if not unmatched:
        extra = f"it should not call {excerpt(made[0].name, 80)}" if made else ""
        return _Finding(not made, extra or "it makes the calls that are named")
    call = unmatched[0]
    for candidate in made:
        if candidate.name == call.name:
            return _Finding(False, f"{call.name}: {_argument_difference(candidate, call)}")
    instead = (
        f", not {excerpt(made[0].name, 80)}" if made else ", but no tool was called" * (not output.tool_calls)
    )
    return _Finding(False, f"it should call {call.name}{instead}")


def _argument_difference(made: ParsedCall, wanted: ParsedCall) -> str | None:
    return None if wanted.arguments is None else first_difference(made.arguments, wanted.arguments)


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> regex.Pattern[str]:
    if len(pattern) > MAX_PATTERN_CHARACTERS:
        raise UnusableCheckError(f"A pattern holds at most {MAX_PATTERN_CHARACTERS:,} characters.")
    # Compiling has no time limit, and writes out every counted repeat. Those of groups may be nested.
    counts = [(bool(group), max(int(count), 1)) for group, count in _COUNTED_REPEAT.findall(pattern)]
    nested = math.prod(count for of_group, count in counts if of_group)
    if nested * max((count for of_group, count in counts if not of_group), default=1) > _MAX_REPEATS:
        raise UnusableCheckError(f"The pattern {quoted(pattern)} repeats more than {_MAX_REPEATS:,} times.")
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise UnusableCheckError(f"The pattern {quoted(pattern)} cannot be read: {error}.") from None


def _regex(output: Output, pattern: str) -> _Finding:
    try:
        found = _compiled(pattern).search(output.text, timeout=PATTERN_SECONDS, concurrent=True)
    except TimeoutError:
        raise UnusableCheckError(
            f"The pattern {quoted(pattern)} took too long on an answer. "
            "Write it without a repeat inside a repeat.",
            code="SLOW_PATTERN",
        ) from None
    words = f"{quoted(found[0])} matches" if found else "nothing in it matches"
    return _Finding(bool(found), f"{words} {excerpt(pattern, 80)}")


@lru_cache(maxsize=256)
def _validator(schema: str) -> jsonschema_rs.Validator:
    """A validator that fetches no address, and whose patterns give up where they would backtrack for long."""
    try:
        return jsonschema_rs.validator_for(canonical(json_in(schema)), offline=True)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        why = excerpt(str(error).partition("\n")[0], 200)
        raise UnusableCheckError(f"The schema {quoted(schema)} cannot be used: {why}.") from None


def _schema(output: Output, schema: str) -> _Finding:
    validator = _validator(schema)
    try:
        validator.validate(json_in(output.text))
    except jsonschema_rs.ValidationError as error:
        path = reduce(field_path, error.instance_path, "")
        return _Finding(False, f"{path or 'the JSON'}: {excerpt(error.message, 200)}")
    except ValueError as error:
        return _Finding(False, f"it is not JSON ({error})")
    return _Finding(True, "it is valid JSON")


_EXAMINERS: dict[str, Callable[[Output, Any], _Finding]] = {
    "exact": _exact,
    "contains": _contains,
    "icontains": lambda output, wanted: _contains(output, wanted, str.casefold),
    "number": _number,
    "json": _json,
    "tool-call": _tool_call,
    "regex": _regex,
    "schema": _schema,
}
