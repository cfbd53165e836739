"""Votes in, ratings and decisions out: pure maths on arrays. docs/method.md explains the method."""

from arena.ranking.board import DEFAULT_MARGIN, Board, Rating, Record, StyleEffect, fit
from arena.ranking.pairs import (
    MAX_CONTESTANTS,
    STYLE_FEATURES,
    Pair,
    Pairs,
    PlacedAnswer,
    RankedVote,
    RatingInputError,
    pairs_of,
    style_features,
)
from arena.ranking.picks import pair_values, pick
from arena.ranking.rows import rate
from arena.ranking.scale import PRIOR_GAP_VARIANCE, Z_95, Floats, Indices, preference
from arena.ranking.switching import Verdict, mean_by_prompt, pair_verdict, verdict

__all__ = [
    "DEFAULT_MARGIN",
    "MAX_CONTESTANTS",
    "PRIOR_GAP_VARIANCE",
    "STYLE_FEATURES",
    "Z_95",
    "Board",
    "Floats",
    "Indices",
    "Pair",
    "Pairs",
    "PlacedAnswer",
    "RankedVote",
    "Rating",
    "RatingInputError",
    "Record",
    "StyleEffect",
    "Verdict",
    "fit",
    "mean_by_prompt",
    "pair_values",
    "pair_verdict",
    "pairs_of",
    "pick",
    "preference",
    "rate",
    "style_features",
    "verdict",
]
