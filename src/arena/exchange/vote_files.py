"""Reads vote files: one row for each pair of answers, in Arena's spelling or FastChat's."""

import re
import unicodedata
from collections import defaultdict
from functools import lru_cache

from arena.errors import InvalidInputError
from arena.exchange.incoming import (
    A_WINS,
    AGAINST_ITSELF,
    B_WINS,
    BOTH_BAD,
    TIE,
    ImportReport,
    Incoming,
    IncomingPlacings,
    ParsedImport,
)
from arena.exchange.spreadsheet import join_pairs, unguarded
from arena.exchange.times import read_times
from arena.tabular import Row, read_table, storable

MAX_VOTES = 2_000_000

_REQUIRED = ("model_a", "model_b", "winner")
_COLUMNS: dict[str, tuple[str, ...]] = {
    "model_a": (),
    "model_b": (),
    "winner": (),
    "prompt": ("question", "conversation_a"),
    "prompt_id": ("question_id",),
    "voter": ("judge",),
    "category": (),
    "time": ("timestamp", "tstamp", "created_at", "voted_at", "datetime", "date"),
    "blind": ("anony",),
    "model_labelled": (),
    "reason": (),
    "arena_id": (),
}
_COLUMNS = {column: (column, *others) for column, others in _COLUMNS.items()}
_EXACT_WINNERS = {"model_a": A_WINS, "model_b": B_WINS, "tie": TIE}
_WINNERS = {"modela": A_WINS, "modelb": B_WINS, "tie": TIE, "tieinconsistent": TIE}
_WINNERS |= dict.fromkeys(("tiebothbad", "bothbad", "allbad"), BOTH_BAD)
_SHORT_WINNERS = {"a": A_WINS, "b": B_WINS, "left": A_WINS, "right": B_WINS, "draw": TIE}
_WHOLE_NUMBER = re.compile(r"([0-9]+)(?:[.,]0+)?")
_TRUTHS = dict.fromkeys(("true", "yes", "y", "1"), True) | dict.fromkeys(("false", "no", "n", "0"), False)


def read_vote_file(text: str) -> ParsedImport:
    """A row that cannot be understood refuses the file: once mended, it can then be imported whole."""
    reading = ParsedImport(ImportReport("a vote file"))
    timed: list[tuple[Incoming, str]] = []
    first_lines: dict[str, int] = {}
    exported: dict[str, list[tuple[str, Incoming]]] = defaultdict(list)
    for count, row in enumerate(read_table(text, _COLUMNS, _REQUIRED)):
        if count == MAX_VOTES:
            raise InvalidInputError(f"A file may hold {MAX_VOTES:,} votes. Split this one.")
        key, _, labels = row.text("arena_id").rpartition("#")
        vote = _vote(unguarded(row) if key else row)
        if not vote.placings:
            reading.report.skip("no winner is given", f"line {row.line}")
        elif key:
            vote.prompt_key = row.text("prompt_id") or None
            exported[key].append((labels, vote))
        elif vote.names[0].casefold() == vote.names[1].casefold():
            reading.report.skip(AGAINST_ITSELF, f"line {row.line}")
        else:
            reading.unkeyed.append((vote, _id(row.text("prompt_id"))))
        if time := row.text("time"):
            timed.append((vote, time))
            first_lines.setdefault(time, row.line)
    times = read_times(first_lines)
    for vote, time in timed:
        vote.time = times[time]
    for key, pairs in exported.items():
        if joined := join_pairs(key, pairs):
            reading.comparisons.append(joined)
        else:
            reading.report.skip("the rows of one exported vote do not fit together", key)
    return reading


def _vote(row: Row) -> Incoming:
    names = (_name(row.text("model_a")), _name(row.text("model_b")))
    if not all(names):
        raise row.error(f"{'model_b' if names[0] else 'model_a'} is empty")
    return Incoming(
        "",
        names,
        _placings(row, names),
        prompt=_prompt(row) or None,
        category=_name(row.text("category")).lower() or None,
        voter=_id(row.text("voter")) or None,
        reason=row.text("reason") or None,
        blind=_truth(row, "blind", default=True),
        by_model=_truth(row, "model_labelled", default=False),
    )


@lru_cache(4096)
def _name(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split())


def _id(text: str) -> str:
    """A spreadsheet drops the zeros before a number, and a data frame adds one after it."""
    number = _WHOLE_NUMBER.fullmatch(text)
    return number[1].lstrip("0") or "0" if number else text


@lru_cache(256)
def _letters(winner: str) -> str:
    return "".join(filter(str.isalnum, winner))


def _placings(row: Row, names: tuple[str, str]) -> IncomingPlacings:
    winner = _name(row.text("winner")).casefold()
    if not winner:
        return ()
    # A model may be called "Model A" and stand in either column, so names go before loose spellings.
    by_name = {names[0].casefold(): A_WINS, names[1].casefold(): B_WINS}
    placings = (by_name | _EXACT_WINNERS).get(winner) or _WINNERS.get(_letters(winner))
    placings = placings or _SHORT_WINNERS.get(winner)
    if placings is None:
        raise row.error(
            f'the winner is "{row.text("winner")[:40]}". Write model_a, model_b, tie or tie (bothbad)'
        )
    return placings


def _prompt(row: Row) -> str:
    messages = row.cells.get("prompt")
    if not isinstance(messages, list):
        return row.text("prompt")
    # FastChat keeps the whole conversation.
    asked = (
        message.get("content")
        for message in messages
        if isinstance(message, dict) and message.get("role") == "user"
    )
    first = next(asked, None)
    return storable(first).strip() if isinstance(first, str) else ""


def _truth(row: Row, column: str, *, default: bool) -> bool:
    word = row.text(column).casefold()
    if word and word not in _TRUTHS:
        raise row.error(f'{column} is "{word[:40]}". Write true or false')
    return _TRUTHS.get(word, default)
