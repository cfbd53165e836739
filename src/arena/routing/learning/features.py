"""A prompt as numbers, and finding voted prompts like it without keeping any text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_args
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from arena.difficulty import TASK_KINDS, Band, assess_prompt
from arena.difficulty.lexicon import fold, split_words
from arena.providers import estimate_tokens
from arena.ranking import Floats, Indices

TermIds = NDArray[np.int32]

BUCKETS = 2**18
BANDS: tuple[Band, ...] = get_args(Band)
NO_KIND = -1

# As with difficulty, the middle of a long prompt is not read, which bounds the time.
_HEAD_CHARACTERS, _TAIL_CHARACTERS = 1000, 500
_PAIR_MULTIPLIER = 1_000_003

_WIDTH = 512


class Features(NamedTuple):
    terms: TermIds
    tokens: int
    band: int  # of BANDS
    kind: int  # of TASK_KINDS


# For a vote whose prompt was never given, or was deleted.
UNREAD = Features(np.zeros(0, np.int32), 200, BANDS.index("medium"), NO_KIND)


def features_of(prompt: str) -> Features:
    assessment = assess_prompt(prompt)
    band, kind = BANDS.index(assessment.band), TASK_KINDS.index(assessment.kind)
    return Features(terms_of(prompt), estimate_tokens(prompt), band, kind)


def terms_of(prompt: str) -> TermIds:
    """Sorted, and each once."""
    if len(prompt) > _HEAD_CHARACTERS + _TAIL_CHARACTERS:
        prompt = f"{prompt[:_HEAD_CHARACTERS]}\n{prompt[-_TAIL_CHARACTERS:]}"
    words = np.array([crc32(word.encode()) for word in split_words(fold(prompt))], dtype=np.int64)
    pairs = words[:-1] * _PAIR_MULTIPLIER + words[1:]
    return np.unique(np.concatenate([words, pairs]) % BUCKETS).astype(np.int32)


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
