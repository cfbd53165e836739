"""A check, which is a rule that passes or fails one output and says why, and the table of its kinds."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import lru_cache, partial
from typing import Any, Literal, NamedTuple

from arena.checks import fields, numbers, texts, tool_calls
from arena.checks.findings import NO_FIELDS, Finding, Terms, UnreadableError, UnusableCheckError, Written
from arena.checks.json_values import as_text, is_only_json
from arena.checks.wording import says_the_same
from arena.core import Case, JsonSchema, Output
from arena.errors import InvalidInputError
from arena.words import excerpt

CheckFunction = Callable[[Case, Output], object]  # gives a Grade, or what is true if the output passes
Option = Literal["loose", "ignore_fields", "ignore_text"]

MAX_CHECKS = 20
MAX_CHECK_CHARACTERS = 20_000

_OTHER_NAMES = {"equals": "exact", "is-json": "schema", "llm-rubric": "rubric", "grade": "rubric"}
_RUNS_CODE = ("javascript", "fn", "eval", "python", "ruby", "file", "webhook", "function")
_WRITTEN = re.compile(
    r"(?P<negated>not-)?(?P<kind>[^:(]*)(?:\([^:]*\))?(?::(?P<value>.*))?", re.DOTALL | re.I
)
_NO_CASE, _PLAIN_TERMS = Case(()), Terms()


class Grade(NamedTuple):
    """What the checks say of one answer."""

    passed: bool
    reason: str = ""  # why it failed
    # For `json` and `tool-call`: whether each field or argument is right, by paths such as `items[].price`.
    fields: Mapping[str, bool] = NO_FIELDS
    label: str | None = None  # for `label` and `exact`: the suite's label that the answer names, if just one
    is_format_only: bool = False  # it failed, and `--loose` would pass it


class Kind(NamedTuple):
    """One kind of check."""

    description: str  # for people: it ends the sentence "An answer passes if it"
    read: Callable[[Any, Terms], Any]  # makes a value ready to compare with, or None if it holds nothing
    examine: Callable[[Output, Any, Terms], Finding] | None  # None if a model grades it
    # Given an answer's text and the reference's, whether a pass shows that the two say the same.
    equates: Callable[[str, str], bool] = lambda *_: False
    options: tuple[Option, ...] = ()  # those that change what it passes
    source: Literal["expected", "schema", "colon"] = "expected"  # of its value, if none follows a colon


class _Exact(NamedTuple):
    text: str
    calls: Any  # None unless it is another contestant's output


def _read_exact(value: Any, terms: Terms) -> _Exact | fields.Json | None:
    if isinstance(value, dict | list):
        return fields.read_json(value, terms)
    calls = tool_calls.read_calls(value, terms) if isinstance(value, Output) else None
    return _Exact(as_text(value).strip(), calls)


def _exact(output: Output, wanted: _Exact | fields.Json, terms: Terms) -> Finding:
    if isinstance(wanted, fields.Json):
        return fields.equals_json(output, wanted, terms)
    found = texts.equals(output, wanted.text, terms)
    if wanted.calls is None or not (wanted.calls or output.tool_calls):
        return found
    calls = tool_calls.makes_calls(output, wanted.calls, terms)
    return found._replace(fields=calls.fields) if calls.holds else calls


def _containing(
    description: str, read: Callable[[Any, Terms], Any], any_case: bool = False, every: bool = False
) -> Kind:
    return Kind(description, read, partial(texts.contains, any_case=any_case, every=every), says_the_same)


def _read_schema(schema: str, _: Terms) -> object:
    return fields.validator(schema)


KINDS: Mapping[str, Kind] = {
    "exact": Kind("is the expected value", _read_exact, _exact, lambda *_: True, ("loose", "ignore_fields")),
    "label": Kind("names the expected label", texts.read_labels, texts.names_label, says_the_same),
    "number": Kind(
        "ends on the expected number", numbers.read_number, numbers.ends_on, numbers.both_state_a_number
    ),
    "json": Kind(
        "is the expected JSON",
        fields.read_json,
        fields.equals_json,
        lambda *two: all(map(is_only_json, two)),
        ("loose", "ignore_fields"),
    ),
    "tool-call": Kind(
        "makes the expected tool calls",
        tool_calls.read_calls,
        tool_calls.makes_calls,
        lambda *_: True,
        ("loose", "ignore_fields", "ignore_text"),
    ),
    "contains": _containing("contains the expected words", texts.read_phrases),
    "icontains": _containing(
        "contains the expected words, in any letter case", texts.read_phrases, any_case=True
    ),
    "contains-any": _containing("contains one item of a list", texts.read_phrase_list),
    "icontains-any": _containing(
        "contains one item of a list, in any letter case", texts.read_phrase_list, any_case=True
    ),
    "contains-all": _containing("contains every item of a list", texts.read_phrase_list, every=True),
    "icontains-all": _containing(
        "contains every item of a list, in any letter case", texts.read_phrase_list, any_case=True, every=True
    ),
    "starts-with": Kind(
        "starts with the expected words", texts.read_phrases, texts.starts_with, says_the_same
    ),
    "schema": Kind(
        "is JSON that fits the case's schema, if it has one",
        _read_schema,
        fields.fits_schema,
        options=("loose",),
        source="schema",
    ),
    "contains-json": Kind(
        "has JSON somewhere that fits the case's schema, if it has one",
        _read_schema,
        fields.contains_json,
        source="schema",
    ),
    "regex": Kind(
        "matches a pattern", lambda pattern, _: texts.compiled(pattern), texts.matches, source="colon"
    ),
    "rubric": Kind("meets a description, in a judge's opinion", lambda text, _: text, None, source="colon"),
}


def kinds_with(option: Option) -> list[str]:
    return [name for name, kind in KINDS.items() if option in kind.options]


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

    def wanted(self, case: Case, expected: Any, terms: Terms) -> Any:
        """What an output is compared with, or None. `expected` is the case's value, or another's output."""
        kind = KINDS[self.kind]
        if self.value is not None:
            expected = Written(self.value)
        elif kind.source == "schema":
            own = case.json_output.schema if isinstance(case.json_output, JsonSchema) else None
            expected = json.dumps(own or {})
        if expected is None or (isinstance(expected, str) and not expected.strip()):
            return None
        try:
            return kind.read(expected, terms)
        except UnreadableError as error:
            if isinstance(expected, Output):
                return None  # nobody can mend a contestant's answer, so the case is left out
            advice = " Mend or clear that expected value, or name another check." * (self.value is None)
            raise UnusableCheckError(f"The check {self.kind} {error.message}{advice}") from None

    def grade(self, output: Output, wanted: Any, terms: Terms) -> Grade:
        """Grades an output by what `wanted` gave. It is not for the checks that are graded once."""
        examine = KINDS[self.kind].examine
        assert examine
        holds, words, its_fields, label = examine(output, wanted, terms)
        if self.negated:
            return Grade(False, words) if holds else Grade(True)
        return Grade(holds, "" if holds else words, its_fields, label)

    def equates(self, output: Output, reference: Output) -> bool:
        """Whether an output that passes it says the same as the reference."""
        if self.value is not None or self.negated:
            return False
        return KINDS[self.kind].equates(output.text, reference.text)


def parse_check(written: str | CheckFunction) -> Check:
    """Reads `[not-]KIND[:VALUE]`, or a function. Refuses a kind that is unknown or runs code, by name."""
    if callable(written):
        return Check("function", getattr(written, "__name__", type(written).__name__), function=written)
    if len(written) > MAX_CHECK_CHARACTERS:
        raise InvalidInputError(f"A check holds at most {MAX_CHECK_CHARACTERS:,} characters.")
    check = _parsed(written)
    if check.value and check.value.startswith("file://"):
        raise InvalidInputError(
            f'The check "{check.kind}" names a file. Write its value after the colon instead.'
        )
    check.wanted(_NO_CASE, None, _PLAIN_TERMS)  # a value that cannot be used is refused now
    return check


def parse_checks(written: Sequence[str | CheckFunction]) -> tuple[Check, ...]:
    if len(written) > MAX_CHECKS:
        raise InvalidInputError(f"Give at most {MAX_CHECKS} checks.")
    checks: list[Check] = []
    for number, check in enumerate(map(parse_check, written), 1):
        is_namesake = check.function and check in checks  # as two lambdas are
        checks.append(replace(check, value=f"{check.value} {number}") if is_namesake else check)
    return tuple(checks)


def stored_check(written: str) -> Check:
    """Reads a check that a suite remembers, whatever its value. A function is known only by its name."""
    kind, _, name = written.partition(":")
    return Check(kind, name) if kind == "function" else _parsed(written)


@lru_cache(maxsize=1024)
def _parsed(written: str) -> Check:
    parts = _WRITTEN.fullmatch(written.strip())
    name = (parts["kind"] if parts else written).strip().lower()
    kind = _OTHER_NAMES.get(name, name)
    if parts is None or kind not in KINDS:
        raise InvalidInputError(_refusal(name))
    check = Check(kind, (parts["value"] or "").strip() or None, bool(parts["negated"]))
    if check.value is None and (KINDS[kind].source == "colon" or parts["value"] is not None):
        raise InvalidInputError(f'The check "{name}" needs a value after a colon, as in {name}:VALUE.')
    return check


def _refusal(name: str) -> str:
    shown, kinds = excerpt(name, 60), f"The kinds are {', '.join(KINDS)}, and not- before any."
    if name in _RUNS_CODE:
        return f'The check "{shown}" runs code, which Arena never does. {kinds}'
    guess = "".join(f' Did you mean "{near}"?' for near in get_close_matches(shown, KINDS, 1, 0.75))
    return f'There is no check called "{shown}".{guess} {kinds}'
