"""Simulated voters whose true ratings are known, shared by the ratings benchmarks and tests."""

import csv
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from arena.ranking import Board, Pairs, PlacedAnswer, RankedVote, fit, pick
from arena.ranking.pairs import NO_PROMPT

VOTE_FILES = Path(__file__).resolve().parents[2] / "shared" / "votes"
PROMPT_SHARE = 0.3  # of the variance in an answer's quality: a gap then varies by about 200 points by prompt


@dataclass(frozen=True)
class World:
    """An answer's quality is its model's strength plus Gumbel noise, so pairs follow Bradley-Terry.

    With `prompts`, that many are reused, and part of the noise belongs to the model on that prompt.
    A voter cannot tell qualities apart within one `tie_width`; a width of 1 ties about a quarter of pairs.
    """

    strengths: np.ndarray
    prompts: int | None = None
    tie_width: float = 0

    @property
    def names(self) -> list[str]:
        return [f"m{i}" for i in range(len(self.strengths))]

    def true_ratings(self) -> dict[str, float]:
        """What endless votes on endless prompts would give. Ties draw it a little towards the middle."""
        a, b = np.triu_indices(len(self.strengths), 1)
        blur = self.tie_width * np.linspace(-0.99, 0.99, 100)
        score = (1 / (1 + np.exp((self.strengths[b] - self.strengths[a])[:, None] + blur))).mean(axis=1)
        endless = Pairs(self.names, a, b, score, np.full(len(a), 1e6), np.full(len(a), NO_PROMPT))
        return {rating.model: rating.rating for rating in fit(endless).ratings}

    def grades(self, votes: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """For each vote, how its voter would grade every model's answer; and its prompt."""
        shape = (votes, len(self.strengths))
        if self.prompts is None:
            prompt, noise = np.full(votes, NO_PROMPT), rng.gumbel(size=shape)
        else:
            prompt = rng.integers(self.prompts, size=votes)
            lasting = rng.standard_normal((self.prompts, shape[1]))[prompt]
            normal = PROMPT_SHARE**0.5 * lasting + (1 - PROMPT_SHARE) ** 0.5 * rng.standard_normal(shape)
            noise = -np.log(-np.log(np.vectorize(math.erfc)(-normal / 2**0.5) / 2))
        quality = self.strengths + noise
        if self.tie_width:
            quality = np.floor(quality / self.tie_width + rng.random((votes, 1)))
        return quality, prompt

    def random_pairs(self, votes: int, rng: np.random.Generator) -> Pairs:
        grades, prompt = self.grades(votes, rng)
        count, rows = len(self.strengths), np.arange(votes)
        a = rng.integers(count, size=votes)
        b = (a + rng.integers(1, count, size=votes)) % count
        score = (1 + np.sign(grades[rows, a] - grades[rows, b])) / 2
        return Pairs(self.names, a, b, score, np.ones(votes), prompt)

    def random_votes(self, votes: int, shapes: list[tuple[int, int]], rng: np.random.Generator) -> Pairs:
        """Each vote takes one of `shapes`: how many answers it has, and how many of them the voter places."""
        names, cast = self.names, []
        for grades, prompt in zip(*self.grades(votes, rng), strict=True):
            answers, placed = shapes[rng.integers(len(shapes))]
            seated = rng.permutation(len(names))[:answers]
            places = [int((grades[seated] > grades[i]).sum()) for i in seated]
            order = [
                PlacedAnswer(names[i], p if p < placed else None) for i, p in zip(seated, places, strict=True)
            ]
            cast.append(RankedVote(order, None if prompt == NO_PROMPT else prompt))
        return Pairs.from_votes(cast)

    def picked_boards(self, votes: int, rng: np.random.Generator) -> Iterator[Board]:
        """The board after each vote, when Arena picks every pair from the board before it."""
        grades, prompt = self.grades(votes, rng)
        names = self.names
        pairs = Pairs(names, np.zeros(votes, int), np.zeros(votes, int), *np.ones((2, votes)), prompt)
        board = fit(pairs.take(slice(0)))
        for vote in range(votes):
            a, b = map(names.index, pick(board, names, 2, rng))
            pairs.a[vote], pairs.b[vote] = a, b
            pairs.score[vote] = (1 + np.sign(grades[vote, a] - grades[vote, b])) / 2
            board = fit(pairs.take(slice(vote + 1)))
            yield board


def read_votes(path: Path) -> list[tuple[str, str, str, str]]:
    """A public vote file, as `arena.rate` takes it."""
    with path.open(encoding="utf-8", newline="") as file:
        return [
            (row["model_a"], row["model_b"], row["winner"], row.get("prompt_id") or row["question_id"])
            for row in csv.DictReader(file)
        ]
