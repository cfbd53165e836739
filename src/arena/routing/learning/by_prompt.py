"""The last step: predicted quality, less cost at a rate that held-out votes have shown to be safe."""

from bisect import bisect_left

import numpy as np

from arena.ranking import Floats, Indices
from arena.routing.learning.candidate_set import CandidateSet, PromptMask

# The trade is kept on average. One prompt may bear this many times as much, and no more.
MOST_ON_ONE_PROMPT = 5
_RATES_TRIED = 128


def values(quality: Floats, costs: Floats, rate: float, trade: float) -> Floats:
    """The highest is chosen. For one prompt, or a row for each."""
    too_poor = quality < quality.max(axis=-1, keepdims=True) * (1 - MOST_ON_ONE_PROMPT * trade)
    return np.where(too_poor, -np.inf, quality - rate * costs)


def choices(candidates: CandidateSet, rate: float | None, trade: float) -> Indices:
    """For each voted prompt, by its held-out prediction."""
    if rate is None:
        return np.full(len(candidates.costs), candidates.strongest)
    return np.asarray(values(candidates.held_out_quality, candidates.costs, rate, trade).argmax(axis=1))


def rates(candidates: CandidateSet, count: int) -> list[float]:
    """In quality for a dollar, from zero to where the cheapest always wins, spaced by the choices changed."""
    quality, costs = candidates.held_out_quality, candidates.costs
    gains, extras = quality[:, :, None] - quality[:, None], costs[:, :, None] - costs[:, None]
    is_dilemma = (gains > 0) & (extras > 0)
    if not is_dilemma.any():
        return [0.0]
    turning_points = np.quantile(gains[is_dilemma] / extras[is_dilemma], np.linspace(0, 1, count))
    return [0.0, *np.unique(turning_points * 1.000001).tolist()]


def safe_rate(candidates: CandidateSet, trade: float, among: PromptMask) -> float | None:
    """The thriftiest rate that keeps the quality with a margin, or None if none does."""

    def falls_short(rate: float) -> bool:
        return candidates.outcome(choices(candidates, rate, trade), among).at_least < 1 - trade - 1e-9

    tried = rates(candidates, _RATES_TRIED)
    first_short = bisect_left(tried, True, key=falls_short)
    return tried[first_short - 1] if first_short else None
