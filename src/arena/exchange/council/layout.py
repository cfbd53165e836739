"""Where the Council keeps what, and how its rounds are named."""

import re
from importlib.resources.abc import Traversable
from pathlib import Path

VOTES_ARRAY, VOTES_LINES = "votes.json", "votes.jsonl"
LOGS = "arena_logs"
META = f"{LOGS}/meta.json"
SESSIONS = f"{LOGS}/sessions"

KEY_PREFIX = "council:"
ROUND_ID = r"\A[0-9A-Za-z-]{1,64}\Z"
# Arena's own 24 digits fit into a UUID4 around this mark, so a round that comes back is known again.
_MARK = "4a7ea7e0"
_OWN_KEY = re.compile(r"([0-9a-f]{12})([0-9a-f]{12})")
_OWN_ROUND = re.compile(rf"([0-9a-f]{{12}}){_MARK}([0-9a-f]{{12}})")


def key_of(round_id: str) -> str:
    own = _OWN_ROUND.fullmatch(round_id)
    return own[1] + own[2] if own else KEY_PREFIX + round_id


def round_id_of(key: str) -> str | None:
    if own := _OWN_KEY.fullmatch(key):
        return own[1] + _MARK + own[2]
    round_id = key.removeprefix(KEY_PREFIX)
    return round_id if round_id != key and re.match(ROUND_ID, round_id) else None


def holds_council_files(folder: Traversable) -> bool:
    return (folder / LOGS).is_dir() or any((folder / name).is_file() for name in (VOTES_ARRAY, VOTES_LINES))


def is_council_file(path: Path) -> bool:
    path = path.resolve()
    is_votes = path.name in (VOTES_ARRAY, VOTES_LINES) and (path.parent / LOGS).is_dir()
    return is_votes or any(folder.name == LOGS for folder in path.parents)


def session_folders(root: Traversable) -> dict[str, Traversable]:
    """By round id, oldest first."""
    sessions = root / SESSIONS
    folders = sorted(sessions.iterdir(), key=lambda child: child.name) if sessions.is_dir() else []
    return {folder.name.rpartition("_")[2]: folder for folder in folders if folder.is_dir()}
