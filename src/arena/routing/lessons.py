"""Reads the votes that the router may learn from."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, func, select

from arena.core import Contestant
from arena.leaderboard import Selection, VoteTable
from arena.ranking import Indices, Pairs
from arena.store.tables import calls, changes, comparisons, turns, votes

MAX_VOTES = 20_000  # the newest
MAX_CONTESTANTS = 40  # those with a provider first, then by their number of votes
_MEASURED_ANSWERS = 10
_BATCH = 5_000

_HIDDEN = select(votes.c.id).join_from(comparisons, votes).where(comparisons.c.hidden)
# The newest vote tells this database from another whose counters happen to be the same.
_NEWEST = select(comparisons.c.key).join_from(votes, comparisons).order_by(votes.c.id.desc()).limit(1)
_STAMP = select(
    changes.c.votes_added,
    changes.c.votes_altered,
    select(func.count()).select_from(_HIDDEN.subquery()).scalar_subquery(),
    _NEWEST.scalar_subquery(),
)


class VotedPrompt(NamedTuple):
    key: str
    text: str | None
    category: str | None


@dataclass(frozen=True)
class Lessons:
    contestants: list[Contestant]
    answer_tokens: list[float | None]  # each one's mean, where enough answers were measured
    pairs: Pairs
    comparisons: Indices  # of each pair
    prompts: list[VotedPrompt]
    votes: int
    model_labelled: int


def read_stamp(connection: Connection) -> str | None:
    """Changes whenever the lessons may have. None if there are no votes."""
    row = connection.execute(_STAMP).one()
    return " ".join(map(str, row)) if row[-1] else None


def read_lessons(connection: Connection, table: VoteTable, with_model_labelled: bool) -> Lessons | None:
    counts = table.matching(Selection("blind"))
    if with_model_labelled:
        counts |= table.matching(Selection("model"))
    counts &= table.rateable & ~np.isin(table.rows["id"], connection.execute(_HIDDEN).scalars().all())
    places = _places(table, table.rows["shape"][counts])
    if sum(bool(table.contestants[key].provider) for key in places) < 2:
        return None
    of_shapes = [
        [pair for pair in each.pairs if pair.a in places and pair.b in places] for each in table.shapes
    ]
    counts &= np.array([bool(each) for each in of_shapes])[table.rows["shape"]]
    rows = table.rows[counts][-MAX_VOTES:]
    voted = _prompts(connection, rows["comparison"].tolist())
    rows = rows[np.isin(rows["comparison"], list(voted))]
    if not len(rows):
        return None
    # Of two comparisons on one prompt, one may have lost its text.
    prompts = {each.key: each for each in sorted(voted.values(), key=lambda each: each.text is not None)}
    numbers = {key: number for number, key in enumerate(sorted(prompts))}
    pairs = [
        (places[pair.a], places[pair.b], numbers[voted[comparison].key], comparison, pair.score, pair.weight)
        for comparison, shape in rows[["comparison", "shape"]].tolist()
        for pair in of_shapes[shape]
    ]
    a, b, prompt, of_pairs, score, weight = (np.array(column) for column in zip(*pairs, strict=True))
    lengths = _answer_tokens(connection)
    return Lessons(
        [table.contestants[key] for key in places],
        [lengths.get(key) for key in places],
        Pairs([table.contestants[key].handle for key in places], a, b, score, weight, prompt),
        of_pairs,
        [prompts[key] for key in numbers],
        len(rows),
        int(rows["by_model"].sum()),
    )


def _places(table: VoteTable, shapes: Indices) -> dict[int, int]:
    """For each contestant that is kept, its number in the lessons."""
    appearances: Counter[int] = Counter()
    for shape, count in zip(*np.unique(shapes, return_counts=True), strict=True):
        appearances.update(dict.fromkeys(table.shapes[shape].appearing, count))
    ordered = sorted(appearances, key=lambda key: (not table.contestants[key].provider, -appearances[key]))
    return {key: place for place, key in enumerate(ordered[:MAX_CONTESTANTS])}


def _prompts(connection: Connection, ids: list[int]) -> dict[int, VotedPrompt]:
    text = func.coalesce(comparisons.c.prompt, turns.c.prompt)
    key = func.coalesce(comparisons.c.prompt_key, comparisons.c.key)
    query = select(comparisons.c.id, key, text, comparisons.c.category).outerjoin_from(comparisons, turns)
    return {
        row[0]: VotedPrompt(*row[1:])
        for start in range(0, len(ids), _BATCH)
        for row in connection.execute(query.where(comparisons.c.id.in_(ids[start : start + _BATCH])))
    }


def _answer_tokens(connection: Connection) -> Mapping[int, float]:
    rows = connection.execute(
        select(calls.c.contestant_id, func.avg(calls.c.output_tokens))
        .join_from(calls, comparisons)
        .where(calls.c.state == "completed", calls.c.output_tokens > 0, ~comparisons.c.hidden)
        .group_by(calls.c.contestant_id)
        .having(func.count() >= _MEASURED_ANSWERS)
    )
    return {key: float(mean) for key, mean in rows}
