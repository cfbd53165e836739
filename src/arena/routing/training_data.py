"""Reads the votes that the router may learn from."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, func, select

from arena.core import Contestant
from arena.leaderboard import Selection, VoteTable
from arena.leaderboard.table import Rows, VoteMask
from arena.ranking import Indices, Pairs
from arena.store.tables import calls, changes, comparisons, turns, votes

MAX_VOTES = 20_000  # those cast here first, then those on models with a provider, then the newest
MAX_CONTESTANTS = 40  # those with a provider first, then those voted on here, then by their votes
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
class TrainingData:
    contestants: list[Contestant]
    answer_tokens: list[float | None]  # each one's mean, where enough answers were measured
    pairs: Pairs
    comparisons: Indices  # of each pair
    imported: VoteMask  # of each pair
    by_model: VoteMask  # of each pair
    prompts: list[VotedPrompt]


def read_stamp(connection: Connection) -> str | None:
    """Changes whenever the training data may have. None if there are no votes."""
    row = connection.execute(_STAMP).one()
    return " ".join(map(str, row)) if row[-1] else None


def read_training_data(
    connection: Connection, table: VoteTable, with_model_labelled: bool
) -> TrainingData | None:
    counts = table.matching(Selection("blind"))
    if with_model_labelled:
        counts |= table.matching(Selection("model"))
    counts &= table.rateable & ~np.isin(table.rows["id"], connection.execute(_HIDDEN).scalars().all())
    places = _places(table, table.rows[counts])
    if sum(bool(table.contestants[key].provider) for key in places) < 2:
        return None
    of_patterns = [
        [pair for pair in pattern.pairs if pair.a in places and pair.b in places]
        for pattern in table.patterns
    ]
    counts &= np.array([bool(pairs) for pairs in of_patterns])[table.rows["pattern"]]
    rows = table.rows[counts]
    are_known = np.array(
        [all(table.contestants[key].provider for key in its.appearing) for its in table.patterns]
    )
    rows = rows[np.sort(np.lexsort((are_known[rows["pattern"]], ~rows["imported"]))[-MAX_VOTES:])]
    voted = _prompts(connection, rows["comparison"].tolist())
    rows = rows[np.isin(rows["comparison"], list(voted))]
    if not len(rows):
        return None
    # Of two comparisons on one prompt, one may have lost its text.
    prompts = {
        prompt.key: prompt for prompt in sorted(voted.values(), key=lambda found: found.text is not None)
    }
    numbers = {key: number for number, key in enumerate(sorted(prompts))}
    pairs = [
        (places[pair.a], places[pair.b], numbers[voted[comparison].key], comparison, pair.score, pair.weight)
        for comparison, pattern in rows[["comparison", "pattern"]].tolist()
        for pair in of_patterns[pattern]
    ]
    a, b, prompt, of_pairs, score, weight = (np.array(column) for column in zip(*pairs, strict=True))
    of_each_pair = np.repeat(rows, [len(of_patterns[pattern]) for pattern in rows["pattern"]])
    lengths = _answer_tokens(connection)
    return TrainingData(
        [table.contestants[key] for key in places],
        [lengths.get(key) for key in places],
        Pairs([table.contestants[key].handle for key in places], a, b, score, weight, prompt),
        of_pairs,
        of_each_pair["imported"],
        of_each_pair["by_model"],
        [prompts[key] for key in numbers],
    )


def _places(table: VoteTable, rows: Rows) -> dict[int, int]:
    """For each contestant that is kept, its number in the training data."""
    appearances: Counter[int] = Counter()
    for pattern, count in zip(*np.unique(rows["pattern"], return_counts=True), strict=True):
        appearances.update(dict.fromkeys(table.patterns[pattern].appearing, count))
    own_patterns = np.unique(rows["pattern"][~rows["imported"]])
    own = {key for pattern in own_patterns for key in table.patterns[pattern].appearing}
    ordered = sorted(
        appearances, key=lambda key: (not table.contestants[key].provider, key not in own, -appearances[key])
    )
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
