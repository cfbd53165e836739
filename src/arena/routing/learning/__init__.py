"""Learning from votes, as maths on arrays: no database and no catalog. docs/method.md explains it."""

from arena.routing.learning import by_prompt, by_ratings
from arena.routing.learning.backtest import MIN_PROMPTS_TO_TEST, BacktestOutcome, try_out
from arena.routing.learning.candidate_set import (
    MIN_PROMPTS,
    CandidateSet,
    CostAndQuality,
    prompts_voted_on,
    prompts_with,
    quality_of,
)
from arena.routing.learning.features import (
    BANDS,
    UNREAD,
    Features,
    Sketches,
    features_of,
    likeness,
    sketch_all,
    terms_of,
)
from arena.routing.learning.predictor import Learned, Predictor, learn

__all__ = [
    "BANDS",
    "MIN_PROMPTS",
    "MIN_PROMPTS_TO_TEST",
    "UNREAD",
    "BacktestOutcome",
    "CandidateSet",
    "CostAndQuality",
    "Features",
    "Learned",
    "Predictor",
    "Sketches",
    "by_prompt",
    "by_ratings",
    "features_of",
    "learn",
    "likeness",
    "prompts_voted_on",
    "prompts_with",
    "quality_of",
    "sketch_all",
    "terms_of",
    "try_out",
]
