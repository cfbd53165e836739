"""Comparisons, what a voter may see of them, and votes."""

from arena.voting.blindness import IS_HIDDEN_CALL, Answer, Authorship, Status, for_a_guest, masker_for, show
from arena.voting.comparisons import LABELS, Entry, open_comparison, reveal, reveal_thread
from arena.voting.frames import EvenFrames
from arena.voting.masking import Masker
from arena.voting.votes import IS_STANDING_VOTE, Ballot, Signature, Vote, record_vote, votes_on

__all__ = [
    "IS_HIDDEN_CALL",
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
