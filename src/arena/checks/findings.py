"""What one check is given besides the answer, and what it finds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, NamedTuple

from arena.checks.json_values import as_text, quoted
from arena.checks.wording import Labels
from arena.errors import InvalidInputError

NO_FIELDS: Mapping[str, bool] = MappingProxyType({})


class UnusableCheckError(InvalidInputError):
    """A check cannot be applied. That is no fault of the output."""


class UnreadableError(UnusableCheckError):
    """A check does not understand the value that it is to compare with."""

    def __init__(self, needs: str, value: Any, why: str = "") -> None:
        shown = quoted(value if isinstance(value, dict | list) else as_text(value))
        super().__init__(f"needs {needs}, and {shown} {why or 'is not that'}.")


class Written(str):
    """A value that stands after a check's colon, and not in a case."""


@dataclass(frozen=True)
class Terms:
    """What holds for all the checks of one suite."""

    loose: bool = False
    ignored: frozenset[str] = frozenset()  # the paths of fields
    labels: Labels = field(default_factory=Labels)
    paths: set[str] = field(default_factory=set)  # gathers all that are met, if some are ignored


class Finding(NamedTuple):
    holds: bool
    words: str  # what was found, which is the reason if the check fails
    fields: Mapping[str, bool] = NO_FIELDS
    label: str | None = None
