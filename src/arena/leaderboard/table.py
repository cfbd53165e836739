"""Every vote, held in memory as one row of numbers. Votes that say the same share a pattern."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.core import Contestant, name_all
from arena.difficulty import TASK_KINDS
from arena.leaderboard.selection import Selection, VoteKind, task_name
from arena.ranking import PlacedAnswer, pairs_of

# Each finished answer's contestant id and place, in the order shown. An all-bad vote has no places.
Placings = tuple[tuple[int, int | None], ...]

NOT_RATED = 0  # in place of the contestant of an answer that had no fair chance

Rows = NDArray[np.void]
VoteMask = NDArray[np.bool_]

_ROW = np.dtype(
    [
        ("id", "i8"),
        ("comparison", "i8"),
        ("pattern", "i4"),
        ("prompt", "i8"),
        ("task", "i4"),
        ("voter", "i4"),
        ("day", "i4"),
        ("blind", "?"),
        ("by_model", "?"),
        ("after_reveal", "?"),
        ("imported", "?"),
        ("has_text", "?"),
        ("stands", "?"),
    ]
)


class PatternPair(NamedTuple):
    """`a` and `b` are contestant ids; `a_at` and `b_at` say which of the vote's answers they wrote."""

    a: int
    b: int
    a_at: int
    b_at: int
    score: float
    weight: float


@dataclass(frozen=True, slots=True)
class VotePattern:
    pairs: tuple[PatternPair, ...]
    appearing: tuple[int, ...]  # one for each answer; nobody if the vote compares no two rated contestants
    first: int | None  # alone in first place
    all_bad: bool
    unrated: tuple[int, ...]  # aliases, routers and batch entries


def pattern_of(placings: Placings, rated: Mapping[int, bool]) -> VotePattern:
    kept = {at: placing for at, placing in enumerate(placings) if rated[placing[0]]}
    # Contestant by position, so that each pair leads back to its answers.
    answers = [PlacedAnswer(str(at), place) for at, (_, place) in kept.items()]
    found = (
        PatternPair(kept[a_at][0], kept[b_at][0], a_at, b_at, pair.score, pair.weight)
        for pair in pairs_of(answers)
        for a_at, b_at in [(int(pair.a.contestant), int(pair.b.contestant))]
    )
    pairs = tuple(pair for pair in found if pair.a != pair.b)
    best = min((place for _, place in placings if place is not None), default=None)
    rivals = tuple(contestant for contestant, _ in kept.values())
    appearing = rivals if pairs or (best is None and len(set(rivals)) > 1) else ()
    firsts = {contestant for contestant, place in placings if place == best}
    first = firsts.pop() if pairs and len(firsts) == 1 else None
    unrated = tuple({contestant for contestant, _ in placings if not rated[contestant]} - {NOT_RATED})
    return VotePattern(pairs, appearing, first if first in rivals else None, best is None, unrated)


class VoteFacts(NamedTuple):
    id: int
    comparison_id: int
    prompt_key: str | None
    category: str | None
    suite_id: str | None  # empty once its suite or its case has been deleted
    voter_id: str | None
    created_at: datetime
    blind: bool
    by_model: bool
    after_reveal: bool
    imported: bool
    has_text: bool  # its prompt can still be read
    stands: bool


@dataclass(frozen=True, eq=False)
class VoteTable:
    """Never changed, so threads may share it. `rows` is in order of id; the dictionaries give its numbers."""

    rows: Rows = field(default_factory=lambda: np.zeros(0, _ROW))
    patterns: Sequence[VotePattern] = ()
    pattern_numbers: Mapping[Placings, int] = field(default_factory=dict)
    task_numbers: Mapping[str | None, int] = field(default_factory=lambda: {None: 0})
    voter_numbers: Mapping[str | None, int] = field(default_factory=dict)
    categories: Set[tuple[str | None, str | None]] = frozenset()  # each with a suite that has it, or None
    contestants: Mapping[int, Contestant] = field(default_factory=dict)  # only those that some vote names

    @property
    def last_id(self) -> int:
        return int(self.rows["id"][-1]) if len(self.rows) else 0

    def extended(
        self, votes: Iterable[tuple[VoteFacts, Placings]], stored: Mapping[int, Contestant]
    ) -> "VoteTable":
        patterns, tasks, voters = (
            dict(self.pattern_numbers),
            dict(self.task_numbers),
            dict(self.voter_numbers),
        )
        categories = set(self.categories)

        def numbered() -> Iterator[tuple[Any, ...]]:
            for vote, placings in votes:
                categories.add((vote.category, vote.suite_id))
                yield (
                    vote.id,
                    vote.comparison_id,
                    patterns.setdefault(placings, len(patterns)),
                    hash(vote.prompt_key) if vote.prompt_key else vote.id,
                    tasks.setdefault(task_name(vote.category), len(tasks)),
                    voters.setdefault(vote.voter_id, len(voters)),
                    vote.created_at.toordinal(),
                    *vote[-6:],
                )

        rows = np.concatenate([self.rows, np.fromiter(numbered(), _ROW)])
        rated = {key: contestant.rated for key, contestant in stored.items()} | {NOT_RATED: False}
        new = list(patterns)[len(self.patterns) :]
        # A contestant that was picked for a hidden turn is stored already, and must not change any name.
        voted_on = {*self.contestants, *(contestant for placings in new for contestant, _ in placings)}
        named = name_all({key: stored[key] for key in voted_on - {NOT_RATED}})
        all_patterns = [*self.patterns, *(pattern_of(placings, rated) for placings in new)]
        return VoteTable(rows, all_patterns, patterns, tasks, voters, categories, named)

    def without(self, private: Set[int]) -> "VoteTable":
        """For reading only: these contestants are gone, and so is every vote that names one."""
        if not private:
            return self
        stays = [private.isdisjoint(key for key, _ in placings) for placings in self.pattern_numbers]
        nothing = VotePattern((), (), None, False, ())
        return replace(
            self,
            rows=self.rows[np.array(stays)[self.rows["pattern"]]],
            patterns=[
                pattern if kept else nothing for pattern, kept in zip(self.patterns, stays, strict=True)
            ],
            contestants=name_all(
                {key: named for key, named in self.contestants.items() if key not in private}
            ),
        )

    def tasks_outside(self, suite_ids: Set[str]) -> frozenset[str]:
        """The categories that only other suites than these have, deleted ones included."""
        sources = {None, *suite_ids}
        known = {task_name(category) for category, source in self.categories if source in sources}
        named = (task_name(category) for category, _ in self.categories)
        return frozenset(filter(None, named)) - {*known, *TASK_KINDS}

    def without_tasks(self, closed: Set[str]) -> "VoteTable":
        """For reading only: the votes on these categories count, but cannot be listed or selected by them."""
        numbers = {task: number for task, number in self.task_numbers.items() if task not in closed}
        return replace(self, task_numbers=numbers) if closed else self

    def with_tasks(self, kinds: Mapping[str, str]) -> "VoteTable":
        """Gives the votes that have no kind of task the one that `kinds` holds for their prompt's key."""
        tasks = dict(self.task_numbers)
        by_prompt = {hash(key): tasks.setdefault(kind, len(tasks)) for key, kind in kinds.items()}
        rows, unsorted = self.rows.copy(), self.rows["task"] == 0
        rows["task"][unsorted] = [by_prompt.get(prompt, 0) for prompt in rows["prompt"][unsorted].tolist()]
        return replace(self, rows=rows, task_numbers=tasks)

    @cached_property
    def has_unsorted_prompts(self) -> bool:
        rows = self.rows
        return bool(np.any((rows["task"] == 0) & rows["has_text"]))

    def matching(self, selection: Selection) -> VoteMask:
        rows, mask = self.rows, self._of_kind(selection.kind)
        if selection.voter_id is not None:
            mask &= rows["voter"] == self.voter_numbers.get(selection.voter_id, -1)
        if selection.task is not None:
            mask &= rows["task"] == self.task_numbers.get(selection.task, -1)
        if selection.first_day is not None:
            mask &= rows["day"] >= selection.first_day.toordinal()
        return mask

    @cached_property
    def rateable(self) -> VoteMask:
        """The votes that say something about two rated contestants."""
        of_patterns = np.array([bool(pattern.pairs) for pattern in self.patterns], dtype=bool)
        return np.asarray(of_patterns[self.rows["pattern"]])

    def _of_kind(self, kind: VoteKind) -> VoteMask:
        by_model, blind = self.rows["by_model"], self.rows["blind"]
        if kind == "blind":
            return np.asarray(~by_model & blind)
        return np.asarray((by_model if kind == "model" else ~by_model & ~blind) & self.rows["stands"])
