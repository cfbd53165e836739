"""Says in a plain sentence why a request's field was refused."""

import re
from collections.abc import Mapping
from typing import Any

_TEXT, _NUMBER, _WHOLE_NUMBER, _OBJECT = (
    "must be text",
    "must be a number",
    "must be a whole number",
    "must be an object",
)
# By pydantic's type of error, or the first word of that. The braces are filled from the error's context.
_DEMANDS = {
    "missing": "is missing",
    "string_too_short": "must not be empty",
    "string_too_long": "must have at most {max_length:,} characters",
    "string_pattern_mismatch": "holds a character that is not allowed",
    "string_unicode": "is not plain text",
    "too_short": "must list at least {min_length:,}",
    "too_long": "must list at most {max_length:,}",
    "greater_than": "must be more than {gt:,}",
    "greater_than_equal": "must be at least {ge:,}",
    "less_than": "must be less than {lt:,}",
    "less_than_equal": "must be at most {le:,}",
    "literal_error": "must be {expected}",
    "string": _TEXT,
    "int": _WHOLE_NUMBER,
    "float": _NUMBER,
    "decimal": _NUMBER,
    "finite": _NUMBER,
    "bool": "must be true or false",
    "list": "must be a list",
    "dict": _OBJECT,
    "model": _OBJECT,
}
# Where a page's label is not the key's own words.
_LABELS = {
    "maxTokens": "output limit",
    "maxCostUsd": "spending cap",
    "inputPerMtok": "input price",
    "outputPerMtok": "output price",
    "models": "choice of models",
    "threadIds": "choice of threads",
    "days": "number of days",
    "votes": "kind of vote",
    "q": "search",
}


def describe(problem: Mapping[str, Any], *, to_a_person: bool) -> str:
    """From one of pydantic's errors. A program is told the field's key, and a person its label."""
    kind, steps = problem["type"], problem["loc"][1:]
    key = ".".join(map(str, steps))[:100]
    if kind == "json_invalid" or (not key and kind != "value_error"):
        return "The body must be a JSON object, sent as application/json."
    if kind == "extra_forbidden":
        return f'"{key}" is not a key of this request.'
    if kind == "value_error":
        reason = f"{problem['msg'].removeprefix('Value error, ').rstrip('.')}."
        return f"{key}: {reason}" if key and not to_a_person else reason
    demand = _DEMANDS.get(kind) or _DEMANDS.get(kind.partition("_")[0], "is not valid")
    context = {name: _tidy(value) for name, value in problem.get("ctx", {}).items()}
    return f"{_label(steps) if to_a_person else key} {demand.format_map(context)}."


def _label(steps: tuple[str | int, ...]) -> str:
    key = next((step for step in reversed(steps) if isinstance(step, str)), "value")[:100]
    return f"The {_LABELS.get(key) or re.sub('(?=[A-Z])|_', ' ', key).lower()}"


def _tidy(limit: object) -> object:
    return int(limit) if isinstance(limit, float) and limit.is_integer() else limit
