"""Pass rates: the interval of one, and whether one falls short of another on the same cases."""

import math
from statistics import NormalDist
from typing import NamedTuple

from arena.ranking.betting import ROUGH_COUNTS, Conclusion, last_true
from arena.ranking.scale import Z_95

LEVEL = 0.05


def wilson_interval(passed: int, total: int) -> tuple[float, float]:
    if not total:
        return 0.0, 1.0
    centre = passed + Z_95**2 / 2
    radius = Z_95 * math.sqrt(passed * (total - passed) / total + Z_95**2 / 4)
    lower, upper = ((centre + side) / (total + Z_95**2) for side in (-radius, radius))
    return lower if passed else 0.0, upper if passed < total else 1.0


class PairedPasses(NamedTuple):
    """Tango's score test (1998), one-sided each way. Differences are the candidate's rate minus the other's.

    `look` counts from 1. Adding cases and looking again is peeking, so each later look is stricter.
    """

    cases: float
    only_candidate: float
    only_current: float
    look: int = 1

    @property
    def difference(self) -> float:
        return (self.only_candidate - self.only_current) / self.cases

    @property
    def interval(self) -> tuple[float, float]:
        """The differences that neither side rejects."""
        critical = self._critical
        return (
            last_true(lambda difference: self._score(difference) > critical, -1, 1),
            last_true(lambda difference: self._score(difference) >= -critical, -1, 1),
        )

    def answer(self, margin: float) -> Conclusion:
        """Is the candidate's rate less than `margin`, a fraction, below the other's?"""
        score = self._score(-margin)
        return "yes" if score > self._critical else "no" if score < -self._critical else "undecided"

    def more_cases(self, margin: float, most: int) -> int | None:
        """About how many would settle it at the next look, if they went as these did."""
        for more in ROUGH_COUNTS[most >= ROUGH_COUNTS].tolist():
            grown = 1 + more / self.cases
            then = PairedPasses(self.cases + more, self[1] * grown, self[2] * grown, self.look + 1)
            if then.answer(margin) != "undecided":
                return int(more)
        return None

    @property
    def _critical(self) -> float:
        return NormalDist().inv_cdf(1 - (LEVEL / (self.look * (self.look + 1)) if self.look > 1 else LEVEL))

    def _score(self, difference: float) -> float:
        cases, gained, lost, _ = self
        linear = (2 * cases - gained + lost) * difference - gained - lost
        root = math.sqrt(max(linear**2 + 8 * cases * lost * difference * (1 - difference), 0))
        variance = (root - linear) / 2 + cases * difference * (1 - difference)
        return (gained - lost - cases * difference) / math.sqrt(max(variance, 1e-12))
