"""Arena's CSV: a row for each pair that a vote orders, and the way back from those rows to the vote."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

from sqlalchemy import ColumnElement, Connection

from arena.exchange.incoming import A_WINS, B_WINS, BOTH_BAD, TIE, Incoming, IncomingPlacings
from arena.exchange.voted import voted_comparisons
from arena.store.contestants import all_contestants
from arena.tabular import Row
from arena.voting import LABELS

_HEADER = (
    *("arena_id", "model_a", "model_b", "winner", "prompt", "prompt_id", "category", "voter", "time"),
    *("blind", "model_labelled", "reason"),
)
_WINNERS = {A_WINS: "model_a", B_WINS: "model_b", TIE: "tie", BOTH_BAD: "both_bad"}
# An apostrophe is guarded too, so that taking one off always gives the text back.
_NEEDS_GUARD = re.compile(r"['\t\r\n]|\s*[=+\-@＝＋－＠]")
_PAIR_LABELS = {LABELS[a] + LABELS[b]: (a, b) for a, b in combinations(range(len(LABELS)), 2)}
_MAX_KEY_LENGTH = 200


def write_csv(connection: Connection, file: codecs.StreamWriter, *only: ColumnElement[bool]) -> int:
    """Gives the number of votes."""
    uses = Counter(contestant.short_id for contestant in all_contestants(connection).values())
    csv.writer(file).writerow(_HEADER)
    # Quoted throughout, or a spreadsheet that splits at semicolons would find a formula inside a cell.
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    count = 0
    for vote in voted_comparisons(connection, *only):
        count += 1
        names = [
            contestant.short_id if uses[contestant.short_id] == 1 else contestant.full_id
            for contestant in vote.contestants
        ]
        facts = (
            vote.prompt,
            vote.prompt_key,
            vote.category,
            vote.voter,
            vote.voted_at.isoformat() if vote.is_dated else None,
        )
        flags = (str(vote.blind).lower(), str(vote.by_model).lower())
        rated = {at: place for at, place in vote.places.items() if at not in vote.unrated}
        for (a, b), outcome in pairs_of(rated).items():
            pair = (f"{vote.key}#{LABELS[a]}{LABELS[b]}", names[a], names[b], _WINNERS[outcome])
            writer.writerow(guarded(cell or "") for cell in (*pair, *facts, *flags, vote.reason))
    return count


def unguarded(row: Row) -> Row:
    cells = {
        name: cell.removeprefix("'") if isinstance(cell, str) else cell for name, cell in row.cells.items()
    }
    return Row(row.line, cells)


def join_pairs(key: str, rows: Sequence[tuple[str, Incoming]]) -> Incoming | None:
    """The one vote that gives exactly these rows, each with its two labels, if there is one."""
    if len(key) > _MAX_KEY_LENGTH or any(labels.upper() not in _PAIR_LABELS for labels, _ in rows):
        return None
    pairs = {_PAIR_LABELS[labels.upper()]: row for labels, row in rows}
    names = {at: name for pair, row in pairs.items() for at, name in zip(pair, row.names, strict=True)}
    outcomes = {pair: row.placings for pair, row in pairs.items()}
    losses = Counter(b if won == A_WINS else a for (a, b), won in outcomes.items() if won in (A_WINS, B_WINS))
    levels = sorted({losses[at] for at in names})
    left_out = {
        at
        for pair in combinations(sorted(names), 2)
        if outcomes.get(pair, BOTH_BAD) == BOTH_BAD
        for at in pair
    }
    places = {at: None if at in left_out else levels.index(losses[at]) + 1 for at in sorted(names)}
    if pairs_of(places) != outcomes:
        return None
    in_order = tuple(names[at] for at in places)
    return replace(rows[0][1], key=key, names=in_order, placings=tuple(enumerate(places.values())))


def pairs_of(places: Mapping[int, int | None]) -> dict[tuple[int, int], IncomingPlacings]:
    if not any(places.values()):
        return dict.fromkeys(combinations(sorted(places), 2), BOTH_BAD)
    pairs = {}
    for a, b in combinations(sorted(places), 2):
        first, second = places[a], places[b]
        if first != second:
            pairs[a, b] = A_WINS if second is None or (first is not None and first < second) else B_WINS
        elif first is not None:
            pairs[a, b] = TIE
    return pairs


def guarded(cell: str) -> str:
    return f"'{cell}" if _NEEDS_GUARD.match(cell) else cell
