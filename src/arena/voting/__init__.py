"""Comparisons, what a voter may see of them, and votes."""

from arena.voting.blindness import (
    IS_HIDDEN_CALL,
    Answer,
    Authorship,
    EvenFrames,
    Status,
    for_a_guest,
    masker_for,
    show,
)
from arena.voting.masking import Masker
from arena.voting.votes import (
    IS_PUBLISHED_VOTE,
    IS_STANDING_VOTE,
    LABELS,
    Ballot,
    Entry,
    Signature,
    Vote,
    open_comparison,
    record_vote,
    reveal,
    reveal_thread,
    votes_on,
)

__all__ = [
    "IS_HIDDEN_CALL",
    "IS_PUBLISHED_VOTE",
    "IS_STANDING_VOTE",
    "LABELS",
    "Answer",
    "Authorship",
    "Ballot",
    "Entry",
    "EvenFrames",
    "Masker",
    "Signature",
    "Status",
    "Vote",
    "for_a_guest",
    "masker_for",
    "open_comparison",
    "record_vote",
    "reveal",
    "reveal_thread",
    "show",
    "votes_on",
]
