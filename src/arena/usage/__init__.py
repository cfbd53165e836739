"""The ledger as people read it. Calls of a hidden comparison only ever appear as one sum."""

from arena.usage.bookings import Booking, Bookings, list_bookings, release_booking
from arena.usage.history import CallHistory, CallRecord, call_history
from arena.usage.spending import (
    ROUTED_SOURCE,
    ModelSpend,
    Spend,
    Spending,
    hidden_spend,
    routed_traffic,
    spending,
    spent_today,
)

__all__ = [
    "ROUTED_SOURCE",
    "Booking",
    "Bookings",
    "CallHistory",
    "CallRecord",
    "ModelSpend",
    "Spend",
    "Spending",
    "call_history",
    "hidden_spend",
    "list_bookings",
    "release_booking",
    "routed_traffic",
    "spending",
    "spent_today",
]
