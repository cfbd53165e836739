"""The betting rule for one pair: is the candidate's share above the one that it needs?

Each case gives one score: 1 for a win, 0 for a loss, a half for a tie. A gambler stakes part of their
wealth on each score being above the share in question. If it is not, their wealth ever grows 20 times
with a chance of at most 5%, however often one looks (Waudby-Smith and Ramdas, 2024).
"""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import Literal

import numpy as np

from arena.ranking.board import margin_in_strength
from arena.ranking.scale import BAYES_FACTOR, POINTS, Floats, preference

Conclusion = Literal["yes", "no", "undecided"]

STAKES = np.array([0.15, 0.2, 0.4, 0.8])
USUAL_TIE_RATE = 0.31  # of people's votes on close pairs in MT-Bench
NORMAL_QUANTILES = np.array([NormalDist().inv_cdf(percent / 100) for percent in range(1, 100)])
ROUGH_COUNTS = np.outer(10 ** np.arange(8), [1, 1.5, 2, 3, 4, 5, 6, 8]).ravel().round()  # for forecasts

_PRIOR_VOTES = 16  # a forecast starts as if this many votes had shown the two equal
_LUCK = 1.25  # wealth wavers, so it mostly crosses the line before its trend does
_SMALLEST_SHARE = 1e-9


def share_needed(margin: float) -> float:
    return max(float(preference(-margin_in_strength(margin))), _SMALLEST_SHARE)


def margin_for(share: float) -> int | None:
    """The smallest margin, in whole points, that asks for less than this share."""
    return max(math.floor(POINTS * math.log((1 - share) / share)) + 1, 0) if 0 < share < 1 else None


def answer_at_end(scores: Floats, needed: float) -> Conclusion:
    """The answer that all the scores give together, whatever their order."""
    for_yes, for_no = (_Bet(side) for side in _sides(scores))
    if for_yes.rejects(needed):
        return "yes"
    return "no" if for_no.rejects(1 - needed) else "undecided"


def ever_rejects(scores: Floats, share: float, level: float) -> bool:
    """Whether the bet that the scores lie above `share` has, at some point in this order, won 1 / level."""
    return bool(_is_enough(_gains(scores, share).cumsum(axis=0), level).any())


def interval(scores: Floats) -> tuple[float, float]:
    """The shares that neither side rejects."""
    for_yes, for_no = (_Bet(side) for side in _sides(scores))
    return last_true(for_yes.rejects, 0, 1), 1 - last_true(for_no.rejects, 0, 1)


def more_cases(scores: Floats, needed: float) -> int:
    """About how many would settle it: the median, over the shares that the scores leave plausible."""
    ties = np.count_nonzero(scores == 0.5)
    tie_rate = (ties + USUAL_TIE_RATE * _PRIOR_VOTES) / (len(scores) + _PRIOR_VOTES)
    decisive = len(scores) - ties + _PRIOR_VOTES
    winning = (scores.sum() - ties / 2 + _PRIOR_VOTES / 2) / decisive
    spread = math.sqrt(winning * (1 - winning) / decisive)
    wins = (1 - tie_rate) * np.clip(winning + spread * NORMAL_QUANTILES, 0, 1)
    chances = np.column_stack([1 - tie_rate - wins, np.full(len(wins), tie_rate), wins])
    outcomes = np.array([0, 0.5, 1])
    settled = np.zeros((len(ROUGH_COUNTS), len(wins)), dtype=bool)
    for side, scored, share in zip(_sides(scores), _sides(outcomes), (needed, 1 - needed), strict=True):
        growth = chances @ _gains(scored, share)
        settled |= _is_enough(_Bet(side).wealth(share) + _LUCK * ROUGH_COUNTS[:, None, None] * growth)
    return int(ROUGH_COUNTS[settled.mean(axis=1) >= 0.5].min(initial=ROUGH_COUNTS[-1]))


def last_true(holds: Callable[[float], bool], low: float, high: float) -> float:
    """Where something that holds for low values stops holding. `low` if it never holds."""
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low


class _Bet:
    def __init__(self, scores: Floats) -> None:
        self._values, self._counts = np.unique(scores, return_counts=True)

    def wealth(self, share: float) -> Floats:
        """The logarithm of the wealth, for each stake."""
        return np.asarray(self._counts @ _gains(self._values, share))

    def rejects(self, share: float) -> bool:
        return bool(_is_enough(self.wealth(share)))


def _sides(scores: Floats) -> tuple[Floats, Floats]:
    """The scores as the bet on yes sees them, and as the bet on no does."""
    return scores, 1 - scores


def _gains(scores: Floats, share: float) -> Floats:
    return np.asarray(np.log1p(np.outer(scores / share - 1, STAKES)))


def _is_enough(wealth: Floats, level: float = 1 / BAYES_FACTOR) -> np.typing.NDArray[np.bool_]:
    return np.asarray(np.logaddexp.reduce(wealth, axis=-1) > math.log(len(STAKES) / level))
