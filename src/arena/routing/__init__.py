"""Choosing models for a prompt."""

from arena.routing.candidates import Candidate, Task
from arena.routing.decision import Decision, decide
from arena.routing.explanation import basis_in_words, basis_json, explain
from arena.routing.lineup import starting_lineup, strongest
from arena.routing.report import Backtest
from arena.routing.router import Router
from arena.routing.tiers import with_keys

__all__ = [
    "Backtest",
    "Candidate",
    "Decision",
    "Router",
    "Task",
    "basis_in_words",
    "basis_json",
    "decide",
    "explain",
    "starting_lineup",
    "strongest",
    "with_keys",
]
