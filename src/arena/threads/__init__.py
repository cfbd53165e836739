"""Threads and their turns: creating them, generating the responses, reading them back."""

from arena.threads.claims import UNANSWERED, leases_spared
from arena.threads.generation import Generations
from arena.threads.listing import (
    ThreadSummary,
    delete_thread,
    list_threads,
    rename_thread,
    share_thread,
    title_from,
)
from arena.threads.planning import MAX_CONTESTANTS, MAX_PROMPT_CHARACTERS, MAX_TURNS, TurnRequest
from arena.threads.reading import Thread, Turn, read_answer, read_as_case, read_lineup, read_thread
from arena.threads.records import IS_SUITE, Handicap
from arena.threads.streaming import CallFeed, Frame, follow, frames
from arena.threads.turns import Estimate, Turns, TurnVote, reveal_turn, vote_on_turns
from arena.threads.unstored import UnstoredTurn

__all__ = [
    "IS_SUITE",
    "MAX_CONTESTANTS",
    "MAX_PROMPT_CHARACTERS",
    "MAX_TURNS",
    "UNANSWERED",
    "CallFeed",
    "Estimate",
    "Frame",
    "Generations",
    "Handicap",
    "Thread",
    "ThreadSummary",
    "Turn",
    "TurnRequest",
    "TurnVote",
    "Turns",
    "UnstoredTurn",
    "delete_thread",
    "follow",
    "frames",
    "leases_spared",
    "list_threads",
    "read_answer",
    "read_as_case",
    "read_lineup",
    "read_thread",
    "rename_thread",
    "reveal_turn",
    "share_thread",
    "title_from",
    "vote_on_turns",
]
