"""Arena's operations. The commands, the server and the Python API are thin callers of these."""

from arena.suites.asking import CheckRequest, DecideRequest
from arena.workspace.assembly import Workspace, check_database, open_workspace
from arena.workspace.decisions import Decided, Mirror
from arena.workspace.results import Reader
from arena.workspace.spending import PaidStep, Spent, Supervisor, spending_json
from arena.workspace.threads import StoredTurn

__all__ = [
    "CheckRequest",
    "DecideRequest",
    "Decided",
    "Mirror",
    "PaidStep",
    "Reader",
    "Spent",
    "StoredTurn",
    "Supervisor",
    "Workspace",
    "check_database",
    "open_workspace",
    "spending_json",
]
