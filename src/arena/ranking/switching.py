"""Is the candidate good enough to replace the current contestant?"""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from arena.ranking import betting
from arena.ranking.betting import NORMAL_QUANTILES, ROUGH_COUNTS, Conclusion
from arena.ranking.board import DEFAULT_MARGIN, MAX_CONCENTRATION, Board, margin_in_strength
from arena.ranking.pairs import RatingInputError
from arena.ranking.scale import (
    POINTS,
    PRIOR_GAP_VARIANCE,
    Floats,
    Indices,
    gap_variances,
    preference,
    safe_radius,
)

Reason = Literal["never_met", "few_prompts", "on_margin", "few_votes"]

PLAUSIBLE_GAP_SD = 0.5  # contestants that people weigh against each other are seldom far apart
KNOWN_GAP_SD = 25 / POINTS
KNOWN_SHARE_SD = KNOWN_GAP_SD / 4
# Evidence that hangs on four prompts or fewer is widened until several more have joined them.
FEW_PROMPTS_CONCENTRATION, SEVERAL_PROMPTS = 0.25, 10


@dataclass(frozen=True)
class Verdict:
    """`gap` is the candidate's lead in points, and `share` how often it is preferred; None if they never met.

    The share's interval holds however often one looks. The answer is yes when all of it is above
    `share_needed`, and no when all of it is below. If undecided, `reason` says why, and `more_votes`
    is about how many it would take between these two, each on a new prompt.
    """

    answer: Conclusion
    gap: float | None
    share: float | None
    share_lower: float
    share_upper: float
    share_needed: float
    reason: Reason | None = None
    more_votes: int | None = None


class _Evidence(NamedTuple):
    gap: float
    variance: float
    independent_variance: float
    concentration: float
    decisiveness: float


def mean_by_prompt(prompts: Indices, scores: Floats) -> Floats:
    """Votes on one prompt are not independent, so together they give one score."""
    _, numbers, votes = np.unique(prompts, return_inverse=True, return_counts=True)
    return np.asarray(np.bincount(numbers, scores) / votes)


def pair_verdict(board: Board, current: str, candidate: str, margin: float, scores: Floats) -> Verdict:
    """By the betting rule on the candidate's `scores` against the current one, which has one for each prompt.

    The board's rule takes over where style is controlled for, or most of what is known comes through others.
    """
    by_board, met = verdict(board, current, candidate, margin), sum(board.head_to_head(candidate, current))
    if not met or board.style_effects or 2 * met < min(map(board.pairs_with, (current, candidate))):
        return by_board
    found = _verdict_on_scores(scores, margin, betting.answer_at_end(scores, by_board.share_needed))
    is_repetitive = found.reason == "few_votes" and met > 2 * len(scores)
    return replace(found, gap=by_board.gap, reason="few_prompts" if is_repetitive else found.reason)


def _verdict_on_scores(scores: Floats, margin: float, answer: Conclusion) -> Verdict:
    """The figures that go with an answer of the betting rule."""
    needed, (lower, upper) = betting.share_needed(margin), betting.interval(scores)
    share = float(scores.mean()) if len(scores) else None
    gap = POINTS * math.log(share / (1 - share)) if share and share < 1 else None
    found = Verdict(answer, gap, share, lower, upper, needed)
    if answer != "undecided":
        return found
    is_on_margin = share is not None and abs(share - needed) < (upper - lower) / 6 < KNOWN_SHARE_SD
    reason: Reason = "never_met" if share is None else "on_margin" if is_on_margin else "few_votes"
    return replace(found, reason=reason, more_votes=betting.more_cases(scores, needed))


def verdict(board: Board, current: str, candidate: str, margin: float = DEFAULT_MARGIN) -> Verdict:
    """By the board's rule, which also names the best among many."""
    allowed = margin_in_strength(margin)
    if current == candidate:
        raise RatingInputError(f"A verdict needs two different contestants, but both are {current}.")
    needed = betting.share_needed(margin)
    if not board.linked(current, candidate):
        nothing = _Evidence(0, PRIOR_GAP_VARIANCE, PRIOR_GAP_VARIANCE, 0, 1)
        return Verdict("undecided", None, None, 0.0, 1.0, needed, "never_met", _more_votes(nothing, allowed))

    i, j = board.index[candidate], board.index[current]
    gap, radius = float(board.strength[i] - board.strength[j]), float(board.gap_radius[i, j])
    share, lower, upper = preference(np.array([gap, gap - radius, gap + radius])).tolist()
    if gap - radius > -allowed:
        return Verdict("yes", gap * POINTS, share, lower, upper, needed)
    if gap + radius < -allowed:
        return Verdict("no", gap * POINTS, share, lower, upper, needed)
    evidence = _evidence(board, i, j)
    reason, more_votes = _reason(evidence, allowed), _more_votes(evidence, allowed)
    return Verdict("undecided", gap * POINTS, share, lower, upper, needed, reason, more_votes)


def _evidence(board: Board, i: int, j: int) -> _Evidence:
    known = board.uncertainty
    return _Evidence(
        float(board.strength[i] - board.strength[j]),
        min(float(known.gap_variance[i, j]), PRIOR_GAP_VARIANCE),
        float(gap_variances(known.covariance)[i, j]),
        float(known.gap_concentration[i, j]),
        known.decisiveness,
    )


def _likely_distance(evidence: _Evidence, allowed: float) -> float:
    """The median distance of the true gap from the margin. The fitted one may be zero by luck."""
    spread = min(math.sqrt(evidence.variance), PLAUSIBLE_GAP_SD)
    return float(np.median(np.abs(evidence.gap + allowed + spread * NORMAL_QUANTILES)))


def _reason(evidence: _Evidence, allowed: float) -> Reason:
    if evidence.concentration > MAX_CONCENTRATION:
        return "few_prompts"
    if abs(evidence.gap + allowed) < math.sqrt(evidence.variance) < KNOWN_GAP_SD:
        return "on_margin"
    lasting = evidence.variance - evidence.independent_variance  # more votes on these prompts leave this
    prompts_dominate = evidence.concentration > 0 and lasting > evidence.independent_variance
    if prompts_dominate and safe_radius(lasting) > _likely_distance(evidence, allowed):
        return "few_prompts"
    return "few_votes"


def _more_votes(evidence: _Evidence, allowed: float) -> int:
    """New votes are averaged with the old, so many old ones on few prompts take many new ones to outweigh."""
    share = float(preference(evidence.gap))
    old, new = evidence.decisiveness / evidence.independent_variance, ROUGH_COUNTS * share * (1 - share)
    variance = (old**2 * evidence.variance + evidence.decisiveness * new) / (old + new) ** 2
    spread_out = evidence.concentration * (old / (old + new)) ** 2 <= MAX_CONCENTRATION
    enough = spread_out & (safe_radius(variance) < _likely_distance(evidence, allowed))
    if evidence.concentration >= FEW_PROMPTS_CONCENTRATION:
        enough &= ROUGH_COUNTS >= SEVERAL_PROMPTS
    return int(ROUGH_COUNTS[enough].min(initial=ROUGH_COUNTS[-1]))
