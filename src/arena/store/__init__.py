"""Tables, migrations and transactions, on SQLite or PostgreSQL."""

from arena.store.columns import UNDATED, new_id, now
from arena.store.database import Database, lock, upsert
from arena.store.location import database_url

# The one person of a server without sign-in, and of the commands.
LOCAL_USER = "local"

__all__ = ["LOCAL_USER", "UNDATED", "Database", "database_url", "lock", "new_id", "now", "upsert"]
