"""The candidates that have enough votes, and what held-out votes say of any way to choose among them.

Quality is twice the share of preference against the strongest candidate, a tie counting half. So the
strongest has 1, and 0.95 means five more losses than wins against it in a hundred prompts.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.ranking import PRIOR_GAP_VARIANCE, Board, Floats, Indices, Pairs, fit, preference
from arena.routing.learning.features import TermIds
from arena.routing.learning.predictor import Learned

PromptMask = NDArray[np.bool_]

MIN_PROMPTS = 10  # with votes, before a contestant's rating may move a decision
MIN_PROMPTS_TO_PREDICT = 50
PASS_MARK = 2.5  # standard errors; folds share their training votes, so 1.645 would pass too often
MARGIN = 1.645  # standard errors of caution in every estimate that saves money
_STRETCHES = np.geomspace(0.5, 16, 21)


class CostAndQuality(NamedTuple):
    cost: float  # of the mean prompt
    quality: float
    at_least: float  # the quality, less the margin


def quality_of(gap: Floats | float) -> Floats:
    return 2 * preference(gap)


def prompts_voted_on(pairs: Pairs) -> Indices:
    """For each contestant."""
    count = len(pairs.contestants)
    cells = np.unique(np.concatenate([pairs.prompt * count + pairs.a, pairs.prompt * count + pairs.b]))
    return np.bincount(cells % count, minlength=count)


def prompts_with(learned: Learned, members: Sequence[int]) -> PromptMask:
    """Those with a vote for or against one of these contestants."""
    pairs = learned.pairs
    has_member = np.isin(pairs.a, members) | np.isin(pairs.b, members)
    return np.bincount(pairs.prompt[has_member], minlength=len(learned.tokens)) > 0


class CandidateSet:
    """`members` index the contestants of the votes. `costs` has a row a prompt, and a column a member."""

    def __init__(self, learned: Learned, board: Board, members: Sequence[int], costs: Floats) -> None:
        self.learned, self.members, self.costs = learned, list(members), costs
        self.names = [learned.pairs.contestants[at] for at in members]
        self.gap, self.variance = board.gaps(self.names)
        # By the lower end of the interval, so that a newcomer's lucky start does not make it the yardstick.
        lower = {rating.model: rating.lower for rating in board.ratings}
        self.strongest = max(range(len(members)), key=lambda at: lower[self.names[at]])
        self.strength = self.gap[:, self.strongest]
        self.caution = MARGIN * np.sqrt(self.variance[:, self.strongest])
        self.usual_costs = costs.mean(axis=0)
        self.everywhere = np.ones(len(costs), dtype=bool)
        # A prompt that only other contestants answered tests no choice among these.
        self.voted_on = prompts_with(learned, members)

    @cached_property
    def predicts(self) -> bool:
        """Whether predictions for held-out prompts explain votes that the ratings alone do not."""
        pairs, count = self._tested, len(self.learned.pairs.contestants)
        if len(np.unique(pairs.prompt)) < MIN_PROMPTS_TO_PREDICT:
            return False
        side = np.sign(pairs.b - pairs.a)
        # Within each match-up and fold, so that only differences between prompts can count.
        match_up = np.minimum(pairs.a, pairs.b) * count + np.maximum(pairs.a, pairs.b)
        _, group = np.unique(match_up + self.learned.fold[pairs.prompt] * count**2, return_inverse=True)
        predicted = _centred(side * _gaps(self.learned.held_out, pairs), group)
        observed = _centred(side * (pairs.score - 0.5), group)
        of_prompts = np.bincount(pairs.prompt, pairs.weight * predicted * observed)
        return bool(of_prompts.sum() > PASS_MARK * np.sqrt(of_prompts @ of_prompts) + 1e-9)

    @cached_property
    def held_out_quality(self) -> Floats:
        strengths = self._held_out_ratings + self._stretch * self.learned.held_out
        return self.cautious_quality(strengths[:, self.members])

    def strength_on(self, terms: TermIds, tokens: int) -> Floats:
        return self.strength + self._stretch * self.learned.predictor.shifts(terms, tokens)[self.members]

    def cautious_quality(self, strengths: Floats) -> Floats:
        return quality_of(strengths - strengths[..., self.strongest, None] - self.caution)

    def outcome(self, choices: Indices, among: PromptMask) -> CostAndQuality:
        """Each member is rated afresh on the votes of just those prompts that it was given."""
        quality, doubt, among = 0.0, 0.0, among & self.voted_on
        for member in np.unique(choices[among]):
            given = among & (choices == member)
            gap, variance = self._gap_on(given, member)
            share = given.sum() / among.sum()
            quality += share * quality_of(gap)
            doubt += (share * (quality_of(gap) - quality_of(gap - MARGIN * variance**0.5))) ** 2
        cost = self.costs[among, choices[among]].mean()
        return CostAndQuality(float(cost), float(quality), float(quality - doubt**0.5))

    def always(self, member: int) -> CostAndQuality:
        gap = self.strength[member]
        cost = self.costs[self.voted_on, member].mean()
        return CostAndQuality(
            float(cost), float(quality_of(gap)), float(quality_of(gap - self.caution[member]))
        )

    @cached_property
    def _tested(self) -> Pairs:
        """Those between members, on prompts that could be read."""
        pairs = self.learned.pairs
        between_members = np.isin(pairs.a, self.members) & np.isin(pairs.b, self.members)
        return pairs.take(np.flatnonzero(between_members & self.learned.held_out[pairs.prompt].any(axis=1)))

    @property
    def _held_out_ratings(self) -> Floats:
        return self.learned.fold_strengths[self.learned.fold]

    @cached_property
    def _stretch(self) -> float:
        """The penalty makes a clear pattern look faint. This is the scale that fits held-out votes best."""
        if not self.predicts:
            return 1
        pairs = self._tested
        rated, shifted = _gaps(self._held_out_ratings, pairs), _gaps(self.learned.held_out, pairs)
        gaps = rated + _STRETCHES[:, None] * shifted
        return float(_STRETCHES[((np.logaddexp(0, gaps) - pairs.score * gaps) @ pairs.weight).argmin()])

    def _gap_on(self, prompts: PromptMask, member: int) -> tuple[float, float]:
        if member == self.strongest:
            return 0, 0
        board = fit(self.learned.pairs_on(prompts))
        gap, variance = (gap[0, 1] for gap in board.gaps([self.names[member], self.names[self.strongest]]))
        # Where these votes say little, the overall gap stands in, and not the prior's "equal".
        return gap + min(1, variance / PRIOR_GAP_VARIANCE) * self.strength[member], variance


def _gaps(strengths: Floats, pairs: Pairs) -> Floats:
    return np.asarray(strengths[pairs.prompt, pairs.a] - strengths[pairs.prompt, pairs.b])


def _centred(values: Floats, group: Indices) -> Floats:
    return np.asarray(values - (np.bincount(group, values) / np.bincount(group))[group])
