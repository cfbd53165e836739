"""`arena.rate` and `arena.verdict`: from tuples, or from rows as a vote file has them."""

import json
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from arena.errors import InvalidInputError
from arena.python_api.values import DataFrame, plain, rows_of
from arena.ranking import (
    DEFAULT_MARGIN,
    Board,
    Pairs,
    PlacedAnswer,
    RankedVote,
    RatingInputError,
    Verdict,
    fit,
)
from arena.ranking.rows import VoteRow, read_tuples, verdict_among

Votes = Iterable[VoteRow] | Iterable[Mapping[str, Any]] | DataFrame


def rate(votes: Votes) -> Board:
    """Rate models from tuples, or from dicts or a data frame with a vote file's columns.

    A tuple is `(model_a, model_b, winner)` or `(model_a, model_b, winner, prompt)`, where `winner` is
    "model_a", "model_b" or "tie". Give the prompt, or an id for it, wherever prompts were reused: the
    intervals then allow for that. Raises ValueError for a row that is not a vote.
    """
    return fit(_pairs(votes))


def verdict(votes: Votes, current: str, candidate: str, margin: float = DEFAULT_MARGIN) -> Verdict:
    """Is `candidate` less than `margin` points behind `current`? The votes are as for `rate`.

    The chance of a wrong yes is at most 5%, even if you ask again after every vote.
    """
    return verdict_among(_pairs(votes, (current, candidate)), current, candidate, margin)


def _pairs(votes: Votes, names: Sequence[str] = ()) -> Pairs:
    rows = iter(rows_of(votes))
    first = list(islice(rows, 1))
    if not (first and isinstance(first[0], Mapping)):
        return read_tuples(chain(first, rows))
    ranked, doubts = _read_as_file(chain(first, rows), names)
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=3)
    return Pairs.from_votes(ranked)


def _read_as_file(rows: Iterable[Any], names: Sequence[str]) -> tuple[list[RankedVote], list[str]]:
    """Also says what was left out, and what the leaderboard would not count."""
    from arena.exchange.incoming import count_of
    from arena.exchange.vote_files import read_vote_file
    from arena.tabular import MissingColumnError

    try:
        read = read_vote_file("\n".join(_json_lines(rows)))
    except InvalidInputError as error:
        if isinstance(error, MissingColumnError):
            error = MissingColumnError(
                error.problem, error.missing, error.found, "Rename the one that is meant."
            )
        raise RatingInputError(re.sub(r"^Line\b", "Vote", error.message)) from None
    # The pairs of one exported vote are not independent, even where its prompt is unknown.
    found = [
        *read.unkeyed,
        *((vote, vote.prompt_key or vote.prompt or vote.key) for vote in read.comparisons),
    ]
    spellings = {name.casefold(): name for name in names}
    ranked = [
        RankedVote(
            [
                PlacedAnswer(spellings.setdefault(name.casefold(), name), dict(vote.placings).get(seat))
                for seat, name in enumerate(vote.names)
            ],
            prompt_id.casefold() or vote.opening_prompt or vote.prompt,
        )
        for vote, prompt_id in found
    ]
    counts = {
        **{f"Left out {{}}: {reason}.": count for reason, count in read.report.counts.items()},
        "This counts {} that a model cast, so it is model-labelled.": sum(vote.by_model for vote, _ in found),
        "This counts {} cast with the names in sight.": sum(not vote.blind for vote, _ in found),
    }
    return ranked, [doubt.format(count_of(count, "vote")) for doubt, count in counts.items() if count]


def _json_lines(rows: Iterable[Any]) -> Iterator[str]:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, Mapping):
            raise InvalidInputError(f"Vote {number:,} must be a dict, as the first is.")
        yield json.dumps(plain(row))
