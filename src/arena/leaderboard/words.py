"""Kinds of votes, ranks and records in words, the same on the page and in the terminal."""

from arena.leaderboard.selection import VoteKind
from arena.ranking import Rating, Record
from arena.words import counted

_VOTE_NOUNS: dict[VoteKind, str] = {
    "blind": "blind vote",
    "open": "open vote",
    "model": "model-labelled vote",
}


def votes_of_kind(number: int, kind: VoteKind) -> str:
    return counted(number, _VOTE_NOUNS[kind])


def kind_in_words(kind: VoteKind) -> str:
    return f"{_VOTE_NOUNS[kind]}s"


def ranks(rating: Rating) -> str:
    best, worst = rating.best_rank, rating.worst_rank
    return str(best) if best == worst else f"{best}–{worst}"


def record(of: Rating | Record) -> str:
    return f"{of.wins:,}–{of.ties:,}–{of.losses:,}"
