"""About how many more votes or cases a verdict would take, by running the tests on likely scores."""

from dataclasses import replace

import numpy as np

from arena.core import MAX_CASES
from arena.deciding.comparison import Comparison, Tally, is_one_look, loses_less, margin_for_votes
from arena.deciding.evidence import Question
from arena.ranking import Floats
from arena.ranking.betting import ROUGH_COUNTS, USUAL_TIE_RATE

_SIZES = [int(size) for size in ROUGH_COUNTS if size <= MAX_CASES]
_PRIOR_VOTES = 10  # a forecast starts as if this many votes had shown the two equal
_USUALLY_DIFFERING = 0.06  # of the grades of two equal contestants
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def more_votes(comparison: Comparison) -> int | None:
    """The votes that would settle it, if they go as those so far. None if all that are left would not."""
    order = comparison.dealing_order[comparison.is_to_vote[comparison.dealing_order]]
    likely = _likely_votes(comparison, len(order))
    for votes in [size for size in _SIZES if size < len(order)] + [len(order)]:
        scores = comparison.scores.copy()
        scores[order[:votes]] = likely[:votes]
        if replace(comparison, scores=scores).verdict != "undecided":
            return votes
    return None


def more_cases(
    comparison: Comparison, question: Question, next_level: float, first_level: float
) -> int | None:
    """The cases to add for a likely yes, if they go as these. With too few to tell, if the two are equal."""
    scores, is_open = np.nan_to_num(comparison.scores), comparison.is_to_vote  # a skip stays a loss
    scores[is_open] = _likely_votes(comparison, int(is_open.sum()))
    tally, by_votes = Tally.of(scores), comparison.pairing.by_votes
    share_open = float(comparison.pairing.is_open.mean())
    for_equals = cases_for_equals(question, by_votes, share_open, first_level) or 0
    for more in (size for size in _SIZES if 10 <= size <= MAX_CASES - tally.total):
        total, level = tally.total + more, first_level if more > tally.total else next_level
        likely = _evenly(tally.better / tally.total, tally.worse / tally.total, total)
        if loses_less(likely, comparison.margin, level, is_one_look(by_votes, total, share_open)):
            return more
        if total >= for_equals > 2 * tally.total:
            return more
    return None


def cases_for_equals(question: Question, by_votes: bool, share_open: float, level: float) -> int | None:
    """The cases on which a candidate that is as good as the current one would likely get a yes."""
    differing = share_open * (1 - USUAL_TIE_RATE) if by_votes else _USUALLY_DIFFERING
    margin = margin_for_votes(question, share_open) if by_votes else question.check_margin / 100
    for size in _SIZES:
        likely = _evenly(differing / 2, differing / 2, size)
        if loses_less(likely, margin, level, is_one_look(by_votes, size, share_open)):
            return size
    return None


def _likely_votes(comparison: Comparison, count: int) -> Floats:
    cast, prior = Tally.of(comparison.scores[comparison.is_voted]), _PRIOR_VOTES * (1 - USUAL_TIE_RATE) / 2
    total = cast.total + _PRIOR_VOTES
    return _evenly((cast.better + prior) / total, (cast.worse + prior) / total, count)


def _evenly(better: float, worse: float, count: int) -> Floats:
    """Scores with about these shares in every stretch."""
    places = (0.5 + np.arange(count) * _GOLDEN_RATIO) % 1
    return np.select([places < worse, places >= 1 - better], [0.0, 1.0], 0.5)
