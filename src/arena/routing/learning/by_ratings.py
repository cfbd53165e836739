"""The middle step: leave the tier's choice only where the ratings show cause."""

from typing import NamedTuple

import numpy as np

from arena.difficulty import TASK_KINDS
from arena.ranking import Z_95, Floats, Indices, Pairs, fit
from arena.routing.learning.candidate_set import (
    MIN_PROMPTS,
    CandidateSet,
    PromptMask,
    prompts_voted_on,
    quality_of,
)
from arena.routing.learning.features import NO_KIND

_KIND_VARIANCE = 0.25  # how far a gap is assumed to vary between kinds of task


class Ratings(NamedTuple):
    strength: Floats
    shown: Indices  # 1 where the row is shown good enough beside the column, -1 where shown not to be
    is_by_kind: bool

    def among(self, members: list[int]) -> "Ratings":
        return Ratings(self.strength[members], self.shown[np.ix_(members, members)], self.is_by_kind)


class _RatingEvidence(NamedTuple):
    gap: Floats
    variance: Floats
    leaning: Indices  # like `shown`, however weak the evidence
    shown: Indices


def ratings_by_kind(candidates: CandidateSet, trade: float, among: PromptMask) -> dict[int, Ratings]:
    """A kind's own votes come first. Where they settle nothing, all votes do, unless the two disagree."""
    learned = candidates.learned
    overall = _evidence(candidates, learned.pairs_on(among), trade)
    strength = overall.gap[:, candidates.strongest]
    ratings = {NO_KIND: Ratings(strength, overall.shown, False)}
    for kind in range(len(TASK_KINDS)):
        own = _evidence(candidates, learned.pairs_on(among & (learned.kind == kind)), trade)
        borrowed = np.where(own.leaning == -overall.shown, 0, overall.shown)
        trust = _KIND_VARIANCE / (_KIND_VARIANCE + own.variance[:, candidates.strongest])
        ratings[kind] = Ratings(
            trust * own.gap[:, candidates.strongest] + (1 - trust) * strength,
            np.where(own.shown != 0, own.shown, borrowed),
            bool(own.leaning.any()),
        )
    return ratings


def choose(ratings: Ratings, costs: Floats, by_tier: int) -> int:
    best = int(ratings.strength.argmax())
    cheapest_first: list[int] = np.lexsort((-ratings.strength, costs)).tolist()

    def matches(member: int, *rivals: int) -> bool:
        return all(rival == member or ratings.shown[member, rival] == 1 for rival in rivals)

    if ratings.shown[by_tier, best] == -1:
        return next(member for member in cheapest_first if matches(member, best))
    cheaper = (member for member in cheapest_first if costs[member] < costs[by_tier])
    return next((member for member in cheaper if matches(member, best, by_tier)), by_tier)


def _evidence(candidates: CandidateSet, pairs: Pairs, trade: float) -> _RatingEvidence:
    gap, variance = fit(pairs).gaps(candidates.names)
    has_votes = prompts_voted_on(pairs)[candidates.members] >= MIN_PROMPTS
    counts = np.outer(has_votes, has_votes) & ~np.eye(len(gap), dtype=bool)
    lower, middle, upper = (
        np.where(counts, np.where(quality_of(gap + errors * np.sqrt(variance)) >= 1 - trade, 1, -1), 0)
        for errors in (-Z_95, 0, Z_95)
    )
    return _RatingEvidence(gap, variance, middle, np.where(lower == upper, middle, 0))
