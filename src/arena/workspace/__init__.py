"""Arena's operations. The commands, the server and the Python API are thin callers of these."""

from arena.workspace.assembly import Workspace, check_database, open_workspace
from arena.workspace.suites import Audition, AuditionRequest, Spent, Supervisor
from arena.workspace.threads import StoredTurn

__all__ = [
    "Audition",
    "AuditionRequest",
    "Spent",
    "StoredTurn",
    "Supervisor",
    "Workspace",
    "check_database",
    "open_workspace",
]
