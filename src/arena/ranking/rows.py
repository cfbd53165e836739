"""Votes as plain tuples, and a verdict straight from pairs."""

import reprlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import count, islice
from operator import itemgetter
from typing import Any

import numpy as np

from arena.ranking.board import Board, fit
from arena.ranking.pairs import NO_PROMPT, Pairs, RatingInputError
from arena.ranking.scale import Indices
from arena.ranking.switching import Verdict, mean_by_prompt, pair_verdict

VoteRow = tuple[str, str, str] | tuple[str, str, str, Hashable]

HALF_WINS: dict[Hashable, int] = {"model_a": 2, "tie": 1, "model_b": 0}
BATCH = 2048  # rows are read a column at a time, which is fastest while they stay in the processor's cache
NAME_SPACE = 2**30
SHAPE = "(model_a, model_b, winner) or (model_a, model_b, winner, prompt)"


def rate(votes: Iterable[VoteRow]) -> Board:
    return fit(read_tuples(votes))


def verdict_among(pairs: Pairs, current: str, candidate: str, margin: float) -> Verdict:
    new, old = (
        pairs.contestants.index(name) if name in pairs.contestants else -1 for name in (candidate, current)
    )
    met = pairs.take(
        np.flatnonzero((pairs.a == new) & (pairs.b == old) | (pairs.a == old) & (pairs.b == new))
    )
    scores, alone = np.where(met.a == new, met.score, 1 - met.score), met.prompt == NO_PROMPT
    by_prompt = mean_by_prompt(met.prompt[~alone], scores[~alone])
    promptless = np.repeat(scores[alone], met.weight[alone].astype(np.intp))
    return pair_verdict(fit(pairs), current, candidate, margin, np.concatenate([by_prompt, promptless]))


def read_tuples(votes: Iterable[VoteRow]) -> Pairs:
    names: dict[Any, int] = defaultdict(count().__next__)
    prompts: dict[Hashable, int] = defaultdict(count().__next__, {None: NO_PROMPT, "": NO_PROMPT})
    outcomes, prompted = [np.zeros(0, dtype=np.intp)], [np.zeros(0, dtype=np.intp)]
    rows, done = iter(votes), 0
    while batch := list(islice(rows, BATCH)):
        try:
            prompted.append(_prompts(batch, prompts))
            outcomes.append(_outcomes(batch, names))
        except (TypeError, LookupError) as error:
            raise RatingInputError(next(_faults(batch, done), f"Each vote must be {SHAPE}.")) from error
        done += len(batch)
    return _pairs(list(names), np.concatenate(outcomes), np.concatenate(prompted))


def _prompts(batch: Sequence[Any], prompts: Mapping[Hashable, int]) -> Indices:
    lengths = set(map(len, batch))
    if lengths == {3}:
        return np.broadcast_to(NO_PROMPT, len(batch))
    if not lengths <= {3, 4}:
        raise TypeError("a row has the wrong length")
    # NaN, which data frames put in an empty cell, is the one value that differs from itself.
    return _coded((row[3] if len(row) == 4 and row[3] == row[3] else None for row in batch), prompts)


def _outcomes(batch: Sequence[Any], names: dict[Any, int]) -> Indices:
    """Both models and the winner as one number, so that alike votes are quick to count."""
    known = len(names)
    a, b = _coded(map(itemgetter(0), batch), names), _coded(map(itemgetter(1), batch), names)
    if not all(map(_is_name, islice(reversed(names), len(names) - known))):
        raise TypeError("a model has no name")
    return (a * NAME_SPACE + b) * len(HALF_WINS) + _coded(map(itemgetter(2), batch), HALF_WINS)


def _coded(values: Iterable[Hashable], codes: Mapping[Hashable, int]) -> Indices:
    return np.fromiter(map(codes.__getitem__, values), np.intp)


def _pairs(names: Sequence[str], outcome: Indices, prompt: Indices) -> Pairs:
    known = prompt != NO_PROMPT
    alike, copies = np.unique(outcome[~known], return_counts=True)
    models, half_wins = np.divmod(np.concatenate([outcome[known], alike]), len(HALF_WINS))
    a, b = np.divmod(models, NAME_SPACE)
    copies = np.concatenate([np.ones(np.count_nonzero(known), dtype=np.intp), copies])
    prompt = np.concatenate([prompt[known], np.full(len(alike), NO_PROMPT)])
    return Pairs(names, a, b, half_wins / 2, copies.astype(float), prompt, copies=copies)


def _is_name(value: object) -> bool:
    return isinstance(value, str) and value != ""


def _faults(batch: Sequence[object], done: int) -> Iterator[str]:
    for number, row in enumerate(batch, done + 1):
        vote = f"Vote {number:,}"
        if isinstance(row, str) or not isinstance(row, Sequence | np.ndarray) or len(row) not in (3, 4):
            yield f"{vote} is {reprlib.repr(row)}, but must be {SHAPE}."
        elif not (_is_name(row[0]) and _is_name(row[1])):
            yield f"{vote} must name both models as text, not {reprlib.repr(tuple(row[:2]))}."
        elif not isinstance(row[2], str) or row[2] not in HALF_WINS:
            yield f"{vote} has the winner {reprlib.repr(row[2])}, not 'model_a', 'model_b' or 'tie'."
        elif not isinstance(row[-1], Hashable):
            yield f"{vote} has the prompt {reprlib.repr(row[-1])}, but must have its text or an id."
