"""Fits the selected votes, and counts what the ratings leave out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.core import Contestant
from arena.leaderboard.loading import Styles
from arena.leaderboard.selection import KINDS, Selection
from arena.leaderboard.table import Rows, VoteMask, VoteTable
from arena.ranking import STYLE_FEATURES, Board, Pairs, fit
from arena.store import UNDATED

Numbers = NDArray[np.intp]


class Tally(NamedTuple):
    """Voted answers, so a contestant that sat twice has had two chances."""

    firsts: int
    appearances: int
    all_bad: int


@dataclass(frozen=True)
class FittedGroup:
    """Contestants that votes link, rated among themselves."""

    board: Board
    votes: int
    prompts: int
    promptless: int


@dataclass(frozen=True)
class Counts:
    votes: int  # that the ratings rest on
    after_reveal: int  # of those, cast when names had been shown earlier in the thread
    with_style: int  # of those, controlled for style
    all_bad: int
    without_rival: int  # a contestant against itself, or against one that is not rated


class Elsewhere(NamedTuple):
    selection: Selection
    votes: int
    has_undated: bool


@dataclass(frozen=True)
class Fitted:
    board: Board  # everyone on one scale, with intervals as wide as that takes
    groups: Sequence[FittedGroup]  # the one with most votes first
    tallies: Mapping[int, Tally]
    counts: Counts
    unrated: Sequence[Contestant]
    elsewhere: Sequence[Elsewhere]  # for each kind of vote, the nearest other selection that has some


def fit_selection(table: VoteTable, selection: Selection, styles: Styles) -> Fitted:
    selected = table.matching(selection)
    rows = table.rows[selected & table.rateable]
    pairs, pair_votes, with_style = _pairs(table, rows, styles if selection.style else {})
    board = fit(pairs)

    uses = np.bincount(table.rows["pattern"][selected], minlength=len(table.patterns)).tolist()
    used = [(pattern, times) for pattern, times in zip(table.patterns, uses, strict=True) if times]
    firsts, appearances, all_bad = Counter[int | None](), Counter[int](), Counter[int]()
    for pattern, times in used:
        firsts[pattern.first] += times
        for contestant in pattern.appearing:
            appearances[contestant] += times
            all_bad[contestant] += times * pattern.all_bad
    bad_votes = sum(times for pattern, times in used if pattern.all_bad)
    after_reveal = int(rows["after_reveal"].sum())
    unrated = {contestant for pattern, _ in used for contestant in pattern.unrated}
    return Fitted(
        board,
        _groups(board, pairs, pair_votes, rows["prompt"] == rows["id"]),
        {key: Tally(firsts[key], times, all_bad[key]) for key, times in appearances.items()},
        Counts(len(rows), after_reveal, with_style, bad_votes, sum(uses) - bad_votes - len(rows)),
        sorted((table.contestants[key] for key in unrated), key=lambda contestant: contestant.label),
        _elsewhere(table, selection, is_empty=not len(rows)),
    )


def _pairs(table: VoteTable, rows: Rows, styles: Styles) -> tuple[Pairs, Numbers, int]:
    """Also gives the row that each pair came from, and how many votes have a style."""
    position = {key: at for at, key in enumerate(table.contestants)}
    of_patterns = np.array(
        [
            (position[pair.a], position[pair.b], pair.score, pair.weight)
            for pattern in table.patterns
            for pair in pattern.pairs
        ]
    ).reshape(-1, 4)
    pattern_sizes = np.array([len(pattern.pairs) for pattern in table.patterns], dtype=np.intp)
    sizes = pattern_sizes[rows["pattern"]]
    starts = np.cumsum(sizes) - sizes
    vote = np.repeat(np.arange(len(rows)), sizes)
    source = (
        (np.cumsum(pattern_sizes) - pattern_sizes)[rows["pattern"]][vote]
        + np.arange(len(vote))
        - starts[vote]
    )
    a, b, score, weight = (column[source] for column in of_patterns.T)
    prompt = np.unique(rows["prompt"], return_inverse=True)[1][vote]
    style, with_style = _style_gaps(table, rows, starts, len(vote), styles)
    models = [contestant.handle for contestant in table.contestants.values()]
    return Pairs(models, a.astype(np.intp), b.astype(np.intp), score, weight, prompt, style), vote, with_style


def _style_gaps(
    table: VoteTable, rows: Rows, starts: Numbers, size: int, styles: Styles
) -> tuple[NDArray[np.float64] | None, int]:
    if not styles:
        return None, 0
    gaps, styled = np.zeros((size, len(STYLE_FEATURES))), set()
    for row in np.flatnonzero(np.isin(rows["id"], list(styles))):
        answers = styles[int(rows["id"][row])]
        for at, pair in enumerate(table.patterns[rows["pattern"][row]].pairs, starts[row]):
            a, b = answers[pair.a_at], answers[pair.b_at]
            if a is not None and b is not None:
                gaps[at] = np.subtract(a, b)
                styled.add(row)
    return gaps if styled else None, len(styled)


def _groups(board: Board, pairs: Pairs, pair_votes: Numbers, promptless: VoteMask) -> list[FittedGroup]:
    members = board.groups
    numbers = {model: number for number, group in enumerate(members) for model in group}
    pair_groups = np.array([numbers.get(model, -1) for model in pairs.contestants], dtype=np.intp)[pairs.a]
    groups = []
    for number in range(len(members)):
        own = np.flatnonzero(pair_groups == number)
        votes, prompts = (np.count_nonzero(np.bincount(column[own])) for column in (pair_votes, pairs.prompt))
        unknown = np.count_nonzero(promptless[np.flatnonzero(np.bincount(pair_votes[own]))])
        fitted = board if len(members) == 1 else fit(pairs.take(own))
        groups.append(FittedGroup(fitted, int(votes), int(prompts), int(unknown)))
    return sorted(groups, key=lambda group: -group.votes)


def _elsewhere(table: VoteTable, selection: Selection, *, is_empty: bool) -> list[Elsewhere]:
    """Beside a board that has votes, only the other kinds under the same filters are worth a word."""
    wider = [
        replace(selection, voter_id=voter, task=task, first_day=day)
        for voter, task, day in product(
            (selection.voter_id, None), (selection.task, None), (selection.first_day, None)
        )
    ]
    wider.sort(key=lambda selection: (selection.voter_id, selection.task, selection.first_day).count(None))
    found = []
    for kind in KINDS:
        others = (replace(other, kind=kind) for other in (dict.fromkeys(wider) if is_empty else [selection]))
        counted = (_votes_under(table, other) for other in others if other != selection)
        if nearest := next((found for found in counted if found.votes), None):
            found.append(nearest)
    return found


def _votes_under(table: VoteTable, selection: Selection) -> Elsewhere:
    days = table.rows["day"][table.matching(selection) & table.rateable]
    return Elsewhere(selection, len(days), UNDATED.toordinal() in days)
