"""Two contestants case by case: what needs a vote, and how far the votes let the count go."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from arena.core import Contestant
from arena.ranking import Floats, betting
from arena.ranking.betting import Conclusion
from arena.suites.answers import SCORES, PairVote, StoredAnswer, pair_key
from arena.suites.deciding.sheet import Sheet, SheetCase, SheetCell, SheetColumn
from arena.suites.scoring.checks import Grade


class Difference(NamedTuple):
    """A case whose two answers differ, so that someone must compare them."""

    at: int  # its place in the pairing's order
    key: str
    current: StoredAnswer
    candidate: StoredAnswer


@dataclass(frozen=True)
class Pairing:
    cases: list[SheetCase]  # one of each conversation, in the suite's order
    free_scores: Floats  # the candidate's, where no vote is needed
    differences: list[Difference]
    by_key: dict[str, Difference]
    reach: int  # the first case that has not been run stops the count
    same: list[int]  # the places of the cases with the same outputs
    not_run: int

    @property
    def both_failed(self) -> int:
        return int(np.isnan(self.free_scores).sum())

    @property
    def same_share(self) -> float:
        return len(self.same) / max(len(self.cases) - self.not_run, 1)


class Ballots(NamedTuple):
    """The vote that counts on each pair of answers, by its key."""

    first: Mapping[str, PairVote]

    @classmethod
    def of(cls, votes: Iterable[PairVote]) -> "Ballots":
        """From votes in the order of their arrival. A skip stands only until someone votes."""
        first: dict[str, PairVote] = {}
        for vote in votes:
            key = pair_key(vote.a.id, vote.b.id)
            if key not in first or first[key].choice == "skip":
                first[key] = vote
        return cls(first)

    def score(self, difference: Difference) -> float | None:
        if (vote := self.first.get(difference.key)) is None:
            return None
        score = betting.SKIPPED if vote.choice == "skip" else SCORES.get(vote.choice, 0.5)
        return score if vote.a == difference.candidate else 1 - score


def shared_cases(cases: Iterable[SheetCase], current: SheetColumn, only_answered: bool) -> list[SheetCase]:
    """A recorded contestant cannot be asked, so where the current one has no answer there is no case."""
    if only_answered:
        return [case for case in cases if (cell := current.ran(case)) and cell.state == "answered"]
    if current.contestant.is_recorded:
        return [case for case in cases if current.ran(case)]
    return list(cases)


def has_run_all(sheet: Sheet, contestants: Iterable[Contestant], answered_by: Contestant | None) -> bool:
    cases = shared_cases(sheet.cases, sheet.column(answered_by), False) if answered_by else sheet.cases
    return all(column.ran(case) for column in map(sheet.column, contestants) for case in cases)


def one_of_each_conversation(cases: Iterable[SheetCase]) -> list[SheetCase]:
    first: dict[int, SheetCase] = {}
    for case in cases:
        first.setdefault(case.conversation, case)
    return list(first.values())


def pairing_of(
    sheet: Sheet, current: Contestant, candidate: Contestant, only_answered: bool, agreeing_is_same: bool
) -> Pairing:
    old, new = sheet.column(current), sheet.column(candidate)
    cases = one_of_each_conversation(shared_cases(sheet.cases, old, only_answered))
    scores, differences, unrun, same = np.zeros(len(cases)), [], [], []
    for at, case in enumerate(cases):
        theirs, its = old.ran(case), new.ran(case)
        if theirs is None or its is None:
            unrun.append(at)
        elif theirs.state == its.state == "at_fault":
            scores[at] = betting.SKIPPED  # as a tie, two that answer nothing would be shown equal
        elif "at_fault" in (theirs.state, its.state):
            scores[at] = theirs.state == "at_fault"
        elif theirs.sameness == its.sameness or (agreeing_is_same and has_passed(its)):
            scores[at] = 0.5
            same.append(at)
        else:
            answers = old.answer_to(case.turn_id), new.answer_to(case.turn_id)
            differences.append(Difference(at, pair_key(theirs.id, its.id), *answers))
    by_key = {difference.key: difference for difference in differences}
    return Pairing(cases, scores, differences, by_key, min(unrun, default=len(cases)), same, len(unrun))


def has_passed(cell: SheetCell) -> bool:
    return isinstance(cell.grade, Grade) and cell.grade.passed


class Count:
    """Goes through the cases in order, up to the first that lacks a vote, or that settles the question.

    Counting all the same answers at once would pull the share to a half, and pass a clear loser.
    """

    def __init__(self, pairing: Pairing, ballots: Ballots, margin: float) -> None:
        self.pairing, self.ballots, self.margin = pairing, ballots, margin
        voted, end = [], pairing.reach
        for difference in pairing.differences:
            if difference.at >= end or (score := ballots.score(difference)) is None:
                end = min(end, difference.at)
                break
            voted.append((difference, score))
        scores = pairing.free_scores[:end].copy()
        scores[[difference.at for difference, _ in voted]] = [score for _, score in voted]
        crossing: tuple[Conclusion, int] = betting.first_crossing(scores, betting.share_needed(margin))
        self.conclusion, counted = crossing
        self.scores = scores[:counted]
        self.voted = [(difference, score) for difference, score in voted if difference.at < counted]

    @cached_property
    def lacking(self) -> int:
        """The differing cases that have no vote."""
        return len(self.pairing.differences) - sum(key in self.pairing.by_key for key in self.ballots.first)

    @property
    def next_difference(self) -> Difference | None:
        return next(
            (found for found in self.pairing.differences if found.key not in self.ballots.first), None
        )

    def all_scores(self) -> list[tuple[int, float]]:
        """By place, every vote on these two, whether or not the count has reached it."""
        voted = filter(None, map(self.pairing.by_key.get, self.ballots.first))
        scores = ((difference.at, self.ballots.score(difference)) for difference in voted)
        return [(at, score) for at, score in scores if score is not None and not math.isnan(score)]

    def read_by_name(self, named: Collection[str]) -> set[str]:
        """The keys of the differences that lack a vote, and have an answer among `named`."""
        differences = self.pairing.differences if named else ()
        read = (
            found.key for found in differences if found.current.id in named or found.candidate.id in named
        )
        return {key for key in read if key not in self.ballots.first}
