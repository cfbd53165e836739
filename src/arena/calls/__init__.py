"""The one gate to the providers: reserve money, call, time it, settle."""

from arena.calls.directory import CatalogSnapshot, ModelDirectory
from arena.calls.gate import Call, CallEnded, Gate
from arena.calls.ledger import Ledger, Ticket
from arena.calls.limits import calls_used
from arena.calls.outcome import METRIC_COLUMNS, STOPPED, Failure, Metrics, Outcome
from arena.calls.output_limits import Limits, OutputLimit, fit_output_limit, fitted_in_words, room_in_context
from arena.calls.preparing import History, Order, Prepared, Subject, Terms, prepare

__all__ = [
    "METRIC_COLUMNS",
    "STOPPED",
    "Call",
    "CallEnded",
    "CatalogSnapshot",
    "Failure",
    "Gate",
    "History",
    "Ledger",
    "Limits",
    "Metrics",
    "ModelDirectory",
    "Order",
    "Outcome",
    "OutputLimit",
    "Prepared",
    "Subject",
    "Terms",
    "Ticket",
    "calls_used",
    "fit_output_limit",
    "fitted_in_words",
    "prepare",
    "room_in_context",
]
