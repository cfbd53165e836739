"""Everything that is learnt from the votes before prices are known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arena.ranking import Floats, Indices, Pairs
from arena.routing.learning.features import Features
from arena.routing.learning.predictor import PENALTY, Design, Predictor

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Learned:
    """`pairs.prompt` indexes the arrays from `tokens` to `held_out`."""

    pairs: Pairs
    tokens: Indices
    band: Indices
    kind: Indices
    fold: Indices
    held_out: Floats  # each contestant's shift, predicted by a model that saw no vote of this prompt's fold
    fold_strengths: Floats  # for each fold, the ratings without it
    predictor: Predictor

    def pairs_on(self, prompts: np.typing.NDArray[np.bool_]) -> Pairs:
        return self.pairs.take(np.flatnonzero(prompts[self.pairs.prompt]))


def learn(pairs: Pairs, prompts: Sequence[Features], penalty: float = PENALTY) -> Learned:
    """Every pair has a prompt, and every prompt a pair."""
    design = Design(pairs, prompts)
    fold = np.random.default_rng(0).permutation(len(prompts)) % FOLDS
    held_out = np.zeros((len(prompts), len(pairs.contestants)), np.float32)
    fold_strengths = np.zeros((FOLDS, len(pairs.contestants)))
    for number in np.unique(fold):
        fold_strengths[number], predictor = design.train(
            np.flatnonzero(fold[pairs.prompt] != number), penalty
        )
        held_out[fold == number] = design.shifts(predictor, np.flatnonzero(fold == number))
    held_out[[not len(features.terms) for features in prompts]] = 0
    tokens, band, kind = np.array([(features.tokens, features.band, features.kind) for features in prompts]).T
    _, predictor = design.train(np.arange(len(pairs)), penalty)
    return Learned(pairs, tokens, band, kind, fold, held_out, fold_strengths, predictor)
