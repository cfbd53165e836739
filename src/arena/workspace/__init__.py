"""Arena's operations. The commands, the server and the Python API are thin callers of these."""

from arena.workspace.assembly import Workspace, check_database, open_workspace
from arena.workspace.decisions import Audition, AuditionRequest, CheckRequest, DecideRequest
from arena.workspace.spending import PaidStep, Spent, Supervisor, spending_json
from arena.workspace.threads import StoredTurn
from arena.workspace.verdicts import VerdictRequest

__all__ = [
    "Audition",
    "AuditionRequest",
    "CheckRequest",
    "DecideRequest",
    "PaidStep",
    "Spent",
    "StoredTurn",
    "Supervisor",
    "VerdictRequest",
    "Workspace",
    "check_database",
    "open_workspace",
    "spending_json",
]
