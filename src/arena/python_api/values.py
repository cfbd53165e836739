"""Data frames, arrays and other libraries' objects as plain Python, without importing those libraries."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, is_dataclass
from typing import Any, Protocol

from arena.errors import InvalidInputError

_MAX_DEPTH = 100


class DataFrame(Protocol):
    @property
    def columns(self) -> Any: ...

    def to_dict(self, *arguments: Any, **options: Any) -> Any: ...


def rows_of(table: Any) -> Iterable[Any]:
    """A data frame gives its columns when iterated, so it is asked for its rows."""
    if hasattr(table, "to_dicts"):  # Polars
        table = table.to_dicts()
    elif hasattr(table, "columns") and hasattr(table, "to_dict"):
        table = table.to_dict("records")
    rows: Iterable[Any] = table
    return rows


def plain(value: Any, depth: int = 0) -> Any:
    """What JSON can hold. A data frame's empty cell is None, and an unknown object is its text."""
    if value is None or type(value) in (str, int, bool):
        return value
    if depth > _MAX_DEPTH:
        raise InvalidInputError(f"A value is nested more than {_MAX_DEPTH} deep.")
    if hasattr(value, "model_dump"):  # pydantic, and so the replies of providers' own clients
        value = value.model_dump(mode="json")
    elif is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner, depth + 1) for inner in value]
    if (
        value is None or type(value).__name__ == "NAType" or value != value
    ):  # NaN and NaT differ from themselves
        return None
    return value if isinstance(value, str | int | float) else str(value)
