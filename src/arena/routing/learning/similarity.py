"""Finds voted prompts that share rare terms with a new one, without keeping any text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arena.ranking import Floats, Indices
from arena.routing.learning.features import BUCKETS, TermIds

_WIDTH = 512


@dataclass(frozen=True, eq=False)
class Sketches:
    rarity: Floats  # of each term
    rows: np.typing.NDArray[np.int8]  # for each prompt, its terms folded into a few signed sums

    def nearest(self, terms: TermIds, count: int) -> Indices:
        """Only a shortlist, since sketches are rough; `likeness` is exact."""
        products = np.einsum("ij,j->i", self.rows, _sketch(terms, self.rarity), dtype=np.int32)
        return np.argsort(-products, kind="stable")[:count]


def sketch_all(prompts: Sequence[TermIds]) -> Sketches:
    uses = np.bincount(np.concatenate(prompts), minlength=BUCKETS)
    rarity = np.log((len(prompts) + 2) / (uses + 1)).astype(np.float32)
    return Sketches(rarity, np.array([_sketch(terms, rarity) for terms in prompts]))


def likeness(a: TermIds, b: TermIds, rarity: Floats) -> float:
    """The cosine, from 0 to 1."""
    shared = rarity[np.intersect1d(a, b, assume_unique=True)]
    return float(shared @ shared / max(1e-9, float(np.linalg.norm(rarity[a]) * np.linalg.norm(rarity[b]))))


def _sketch(terms: TermIds, rarity: Floats) -> np.typing.NDArray[np.int8]:
    sums = np.bincount(terms % _WIDTH, np.where(terms & _WIDTH, 1, -1) * rarity[terms], _WIDTH)
    return np.asarray(np.rint(127 * sums / max(1e-9, float(np.linalg.norm(sums)))), dtype=np.int8)
