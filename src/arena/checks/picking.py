"""Picks the check that fits some expected values, for someone who has named none."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from arena.checks.findings import Terms, UnusableCheckError
from arena.checks.json_values import as_text, is_only_json, json_in
from arena.checks.numbers import sole_number, stated_number
from arena.checks.texts import accepted_answers, listed_in
from arena.checks.tool_calls import read_calls
from arena.checks.wording import LONGEST_LABEL, Labels, word_count
from arena.core import Output

# A few odd values do not change the pick. The check then refuses them, so that they can be mended.
_MOST = 0.9
_WORKED = re.compile(r"####|\\boxed")  # marks the result of a worked solution
_WORDS_OF_A_LABEL, _WORDS_OF_A_SHORT_ANSWER = 6, 4
_FEW_LABELS, _FEW_NUMBERED_CLASSES, _CASES_OF_A_CLASS = 10, 5, 10


def fitting_check(values: Iterable[Any], tools: Collection[str] = ()) -> str | None:
    """The kind that tells right from wrong by these values, or None if none does, as with free text.

    Each value is a case's expected one, or an `Output` that stands for it. `tools` names the cases' tools.
    """
    given = [value for value in values if _is_given(value)]
    if not given:
        return None
    if _are_calls(given, tools):
        return "tool-call"
    if _most(given, _is_structured):
        return "json"
    lists = [items for items in map(listed_in, given) if items is not None]
    if len(lists) == len(given) and any(len(items) != 1 for items in lists):
        return None  # each may be the accepted answers, or all the parts of one answer
    try:
        return _for_texts([text for value in given for text in accepted_answers(value)])
    except UnusableCheckError:
        return None


def _for_texts(texts: Sequence[str]) -> str | None:
    if not texts:
        return None
    if _most(texts, lambda text: _WORKED.search(text) and stated_number(text)):
        return "number"
    if not _are_numbers(texts) and any(len(text) > LONGEST_LABEL for text in texts):
        return None
    distinct = len(Labels(texts))
    if _are_numbers(texts):
        are_classes = 1 < distinct <= min(_FEW_NUMBERED_CLASSES, len(texts) / _CASES_OF_A_CLASS)
        return "label" if are_classes and all(len(text.lstrip("-")) == 1 for text in texts) else "number"
    repeat = distinct <= len(texts) / 2 or distinct <= min(_FEW_LABELS, len(texts) - 1)
    if all(len(text) == 1 for text in texts) or (repeat and _are_short(texts, _WORDS_OF_A_LABEL)):
        return "label"
    return "icontains" if _are_short(texts, _WORDS_OF_A_SHORT_ANSWER) else None


def _most(values: Sequence[Any], holds: Callable[[Any], object]) -> bool:
    return sum(map(bool, map(holds, values))) >= _MOST * len(values)


def _are_short(texts: Sequence[str], words: int) -> bool:
    return _most(texts, lambda text: word_count(text) <= words)


def _are_numbers(texts: Sequence[str]) -> bool:
    """Whether they are numbers in at most one unit. "12 Main Street" is none, and nor is the code 02134."""
    numbers = [None if text[0] == "0" and text[1:2].isdigit() else sole_number(text) for text in texts]
    return _most(numbers, bool) and len({number.unit for number in numbers if number} - {""}) <= 1


def _is_given(value: Any) -> bool:
    if isinstance(value, Output):
        return not value.is_empty
    return value is not None and not (isinstance(value, str) and not value.strip())


def _are_calls(values: Sequence[Any], tools: Collection[str]) -> bool:
    """Whether they are calls. A name alone is one only if a case has that tool, since it may be a label."""
    if any(isinstance(value, Output) for value in values):
        return any(isinstance(value, Output) and value.tool_calls for value in values)
    found, terms = [], Terms()
    for value in values:
        try:
            found.append(read_calls(value, terms))
        except UnusableCheckError:
            continue
    calls = [call for its in found for call in its]
    are_real = bool(calls) and _most(calls, lambda call: call.arguments is not None or call.name in tools)
    return are_real and len(found) >= _MOST * len(values)


def _is_structured(value: Any) -> bool:
    """Whether it is JSON that no other check could mean. A list of texts may be accepted answers."""
    is_written = isinstance(value, str | Output) and is_only_json(as_text(value))
    found = json_in(as_text(value)) if is_written else value
    if isinstance(found, list):
        return isinstance(value, Output) or not found or any(isinstance(item, dict | list) for item in found)
    return isinstance(found, dict)
