"""How other programs' vote files spell a verdict, a voter and a conversation."""

import ast
import json
import re
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from arena.tabular import Row, storable

_MAX_LITERAL_CHARACTERS = 2_000_000
_STARTS_AS_LIST = re.compile(r"""\[\s*(?:\{\s*)?['"]""")
# Claude is a person's name too, so it needs a version or a size.
_MODEL_NAME = re.compile(
    r"(?:^|[/_ -])(?:(?:chat)?gpt(?![a-z])|claude[ _-]?(?:\d|v\d|opus|sonnet|haiku|instant)"
    r"|(?:gemini|gemma|llama|qwen|mi[sx]tral|deepseek|grok)[_-]?(?:v?\d|pro|flash|large|chat)"
    r"|o[134]-(?:mini|preview)|llm(?![a-z]))",
    re.IGNORECASE,
)


class Layout(NamedTuple):
    """The columns that hold a verdict, and what they say as a word for the winner: empty for none."""

    verdict_columns: tuple[str, ...]
    winner: Callable[[Row], str]
    is_judged: bool = False  # by a model, unless its voter says otherwise


def _one_hot(row: Row) -> str:
    marks = {winner: _mark(row.text(f"winner_{winner}")) for winner in ("model_a", "model_b", "tie")}
    if sorted(marks.values()) not in ([0, 0, 0], [0, 0, 1]):
        raise row.error("just one of winner_model_a, winner_model_b and winner_tie must be 1, and the rest 0")
    return next((winner for winner, mark in marks.items() if mark), "")


def _mark(cell: str) -> float:
    try:
        return float({"true": "1", "false": "0", "": "0"}.get(cell.casefold(), cell.replace(",", ".")))
    except ValueError:
        return -1


def _both_orders(row: Row) -> str:
    """As FastChat counts them: an error in either is no vote, and two that disagree are a tie."""
    first, second = (row.text(column).casefold() for column in ("g1_winner", "g2_winner"))
    return "" if {first, second} & {"", "error"} else first if first == second else "tie"


def _preference(row: Row) -> str:
    """AlpacaEval's runs from 1 to 2. A draw is 1.5, or 0 in older files; -1 is a failed annotation."""
    written = row.text("preference")
    try:
        preference = float(written.replace(",", ".") or "nan")
    except ValueError:
        return written
    if preference in (0, 1.5):
        return "tie"
    if 1 <= preference <= 2:
        return "model_a" if preference < 1.5 else "model_b"
    return written if preference > 0 else ""


LAYOUTS = (
    Layout(("winner",), lambda row: row.text("winner")),
    Layout(("winner_model_a", "winner_model_b"), _one_hot),
    Layout(("g1_winner", "g2_winner"), _both_orders, is_judged=True),
    Layout(("preference",), _preference, is_judged=True),
)


def is_plainly_a_model(voter: str) -> bool:
    return _MODEL_NAME.search(voter[:200]) is not None


def listed(cell: Any) -> Any:
    """A list, where a CSV cell holds one as JSON or as pandas writes it. Else the cell."""
    if not isinstance(cell, str) or not _STARTS_AS_LIST.match(cell) or len(cell) > _MAX_LITERAL_CHARACTERS:
        return cell
    for read in (json.loads, _literal):
        try:
            return found if isinstance(found := read(cell), list) else cell
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return cell


def _literal(cell: str) -> Any:
    with warnings.catch_warnings(action="ignore"):
        return ast.literal_eval(re.sub(r"\}\r?\n \{", "}, {", cell))  # NumPy puts no comma between items


def users_turns(conversation: list[Any]) -> list[str]:
    """From messages, or from a list of the prompts alone."""
    asked = (
        message.get("content") if isinstance(message, dict) else message
        for message in conversation
        if not isinstance(message, dict) or message.get("role") == "user"
    )
    return [storable(_text_of(content)).strip() for content in asked]


def _text_of(content: Any) -> str:
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "\n\n".join(text for text in texts if isinstance(text, str))
