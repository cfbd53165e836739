"""Compare language models blind, and learn which one is good enough."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from arena.ranking import Board, Rating, Verdict
    from arena.ranking.rows import rate, verdict

__all__ = ["Board", "Rating", "Verdict", "rate", "verdict"]


def __getattr__(name: str) -> object:
    """Load numpy on first use, so that commands which rate nothing start fast."""
    if name not in __all__:
        raise AttributeError(f"module 'arena' has no attribute {name!r}")
    from arena import ranking

    return getattr(ranking.rows if name == "verdict" else ranking, name)
