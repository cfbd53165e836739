"""A prompt as numbers: hashed words and pairs of words, and what the rules say of it."""

from typing import NamedTuple, get_args
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from arena.difficulty import TASK_KINDS, Band, assess_prompt
from arena.difficulty.words import fold, split_words
from arena.providers import estimate_tokens

TermIds = NDArray[np.int32]

BUCKETS = 2**18
BANDS: tuple[Band, ...] = get_args(Band)
NO_KIND = -1

# As with difficulty, the middle of a long prompt is not read, which bounds the time.
_HEAD_CHARACTERS, _TAIL_CHARACTERS = 1000, 500
_PAIR_MULTIPLIER = 1_000_003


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
