"""Compare language models blind, and learn which one is good enough."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from arena.core import Case
    from arena.errors import ArenaError, BudgetError, InvalidInputError
    from arena.python_api.functions import OutputText
    from arena.python_api.lab import Arena, SuiteHandle
    from arena.python_api.votes import rate, verdict
    from arena.ranking import Board, Rating, Verdict

__all__ = [
    "Arena",
    "ArenaError",
    "Board",
    "BudgetError",
    "Case",
    "InvalidInputError",
    "OutputText",
    "Rating",
    "SuiteHandle",
    "Verdict",
    "rate",
    "verdict",
]

_MODULES = {
    "Case": "core",
    "OutputText": "python_api.functions",
    **dict.fromkeys(("ArenaError", "BudgetError", "InvalidInputError"), "errors"),
    **dict.fromkeys(("Arena", "SuiteHandle"), "python_api.lab"),
    **dict.fromkeys(("rate", "verdict"), "python_api.votes"),
    **dict.fromkeys(("Board", "Rating", "Verdict"), "ranking"),
}


def __getattr__(name: str) -> object:
    """Each name is loaded on first use, so that commands start fast."""
    if name not in _MODULES:
        raise AttributeError(f"module 'arena' has no attribute {name!r}")
    return getattr(import_module(f"arena.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
