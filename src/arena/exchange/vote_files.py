"""Reads vote files: one row for each pair of answers, in Arena's spelling or another program's."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice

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
    count_of,
)
from arena.exchange.spreadsheet import join_pairs, unguarded
from arena.exchange.times import read_times
from arena.exchange.vote_formats import LAYOUTS, Layout, is_plainly_a_model, listed, users_turns
from arena.settings.advice import by_place
from arena.tabular import MissingColumnError, Row, columns_by_role, listed_names, read_table, storable

MAX_VOTES = 2_000_000

_ROLES = {
    "model_a": ("model_1", "generator_1", "left"),
    "model_b": ("model_2", "generator_2", "right"),
    "winner": (),
    "prompt": ("question", "conversation_a", "instruction"),
    "prompt_id": ("question_id",),
    "voter": ("judge", "annotator"),
    "category": (),
    "time": ("timestamp", "tstamp", "created_at", "voted_at", "datetime", "date"),
    "blind": ("anony",),
    "model_labelled": (),
    "reason": (),
    "turn": (),
    "id": ("vote_id", "battle_id"),
}
_COLUMNS = {
    **{role: (role, *others) for role, others in _ROLES.items()},
    **{column: (column,) for layout in LAYOUTS[1:] for column in layout.verdict_columns},
    **{column: (column,) for column in ("winner_tie", "arena_id")},
}
_EXACT_WINNERS = {"model_a": A_WINS, "model_b": B_WINS, "tie": TIE}
_WINNERS = {"modela": A_WINS, "modelb": B_WINS, "tie": TIE, "tieinconsistent": TIE}
_WINNERS |= {"model1": A_WINS, "model2": B_WINS}
_WINNERS |= dict.fromkeys(("tiebothbad", "bothbad", "allbad"), BOTH_BAD)
_SHORT_WINNERS = {"a": A_WINS, "b": B_WINS, "left": A_WINS, "right": B_WINS, "draw": TIE}
_WHOLE_NUMBER = re.compile(r"([0-9]+)(?:[.,]0+)?")
_TRUTHS = dict.fromkeys(("true", "yes", "y", "1"), True) | dict.fromkeys(("false", "no", "n", "0"), False)


def read_vote_file(text: str, columns: Sequence[str] = ()) -> ParsedImport:
    """Each of `columns` is `ROLE=NAME`. A row that cannot be understood refuses the whole file."""
    reading = ParsedImport(ImportReport("a vote file"))
    layout, rows = _rows(text, columns_by_role(columns, list(_ROLES)))
    judges: Counter[str] = Counter()
    timed: list[tuple[Incoming, str]] = []
    first_lines: dict[str, int] = {}
    exported: dict[str, list[tuple[str, Incoming]]] = defaultdict(list)
    for count, row in enumerate(rows):
        if count == MAX_VOTES:
            raise InvalidInputError(f"A file may hold {MAX_VOTES:,} votes. Split this one.")
        key, _, labels = row.text("arena_id").rpartition("#")
        vote = _vote(unguarded(row) if key else row, layout, judges)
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
    _join_exported(exported, reading)
    if judges:
        reading.report.notes.append(
            f"A model cast {count_of(judges.total(), 'vote')} ({listed_names(list(judges), 5)}), so they are "
            "model-labelled. For a person's, add the column model_labelled and write false."
        )
    return reading


def _join_exported(exported: dict[str, list[tuple[str, Incoming]]], reading: ParsedImport) -> None:
    for key, pairs in exported.items():
        if joined := join_pairs(key, pairs):
            reading.comparisons.append(joined)
        else:
            reading.report.skip("the rows of one exported vote do not fit together", key)


def _rows(text: str, chosen: dict[str, str]) -> tuple[Layout, Iterator[Row]]:
    """By the first layout that the file has the columns of."""
    columns = _COLUMNS | {role: (name,) if name else () for role, name in chosen.items()}
    refusals = []
    for layout in LAYOUTS:
        required = ["model_a", "model_b", *layout.verdict_columns, *filter(chosen.get, chosen)]
        try:
            rows = read_table(text, columns, list(dict.fromkeys(required)))
            return layout, chain(list(islice(rows, 1)), rows)
        except MissingColumnError as error:
            refusals.append(error)
    first = refusals[0]
    problem = first.problem
    for role in filter(chosen.get, first.missing):
        problem = problem.replace(role, chosen[role][:60])
    advice = by_place(
        terminal=f"Name another with --column {first.missing[0]}=NAME.",
        page="Its header must name model_a, model_b and winner.",
        program=f"Name another with column={first.missing[0]}=NAME.",
    )
    raise MissingColumnError(problem, first.missing, first.found, advice)


def _vote(row: Row, layout: Layout, judges: Counter[str]) -> Incoming:
    """Counts in `judges` the votes that it takes for a model's though the file does not say so."""
    names = (_name(row.text("model_a")), _name(row.text("model_b")))
    if not all(names):
        raise row.error(f"{'model_b' if names[0] else 'model_a'} is empty")
    placings, voter = _placings(row, layout.winner(row), names), _voter(row)
    seems_judged = _seems_judged(voter, layout.is_judged)
    if placings and seems_judged and not row.text("model_labelled"):
        judges[voter or "unnamed"] += 1
    prompt, opening = _prompts(row)
    return Incoming(
        "",
        names,
        placings,
        prompt=prompt or None,
        opening_prompt=opening or None,
        category=_name(row.text("category")).lower() or None,
        voter=voter or None,
        reason=row.text("reason") or None,
        blind=_truth(row, "blind", default=True),
        by_model=_truth(row, "model_labelled", default=seems_judged),
        row_id=_id(row.text("id")),
        line=row.line,
    )


@lru_cache(4096)
def _name(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split())


@lru_cache(4096)
def _id(text: str) -> str:
    """A spreadsheet drops the zeros before a number, and a data frame adds one after it."""
    number = _WHOLE_NUMBER.fullmatch(text)
    return number[1].lstrip("0") or "0" if number else text


@lru_cache(256)
def _letters(winner: str) -> str:
    return "".join(filter(str.isalnum, winner))


def _voter(row: Row) -> str:
    """FastChat names a judge together with its prompt."""
    cell = listed(row.cells.get("voter"))
    return storable(" ".join(map(str, cell))) if isinstance(cell, list) else _id(row.text("voter"))


@lru_cache(4096)
def _seems_judged(voter: str, by_layout: bool) -> bool:
    return is_plainly_a_model(voter) or (by_layout and "human" not in voter.casefold())


def _placings(row: Row, written: str, names: tuple[str, str]) -> IncomingPlacings:
    winner = _name(written).casefold()
    if not winner:
        return ()
    # A model may be called "Model A" and stand in either column, so names go before loose spellings.
    by_name = {names[0].casefold(): A_WINS, names[1].casefold(): B_WINS}
    placings = (by_name | _EXACT_WINNERS).get(winner) or _WINNERS.get(_letters(winner))
    placings = placings or _SHORT_WINNERS.get(winner)
    if placings is None:
        raise row.error(f'the winner is "{written[:40]}". Write model_a, model_b, tie or tie (bothbad)')
    return placings


def _prompts(row: Row) -> tuple[str, str]:
    """The one that was voted on and, if that is a later turn, the one that opened its conversation."""
    cell = row.cells.get("prompt")
    conversation = cell if row.cells.get("arena_id") else listed(cell)
    if not isinstance(conversation, list):
        return row.text("prompt"), ""
    has_roles = any(isinstance(message, dict) and "role" in message for message in conversation)
    if isinstance(cell, str) and not (has_roles or "winner_model_a" in row.cells):
        return row.text("prompt"), ""  # a prompt may itself be a list
    turns, number = users_turns(conversation), _id(row.text("turn"))
    at = next((at for at in range(1, len(turns)) if str(at + 1) == number), 0)
    return (turns[at], turns[0]) if at else ("".join(turns[:1]), "")


def _truth(row: Row, column: str, *, default: bool) -> bool:
    word = row.text(column).casefold()
    if word and word not in _TRUTHS:
        raise row.error(f'{column} is "{word[:40]}". Write true or false')
    return _TRUTHS.get(word, default)
