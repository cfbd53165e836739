"""The Council's files: where it keeps what, and what they hold."""

import re
from datetime import datetime
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct, field

from arena.exchange.foreign import Figure, ForeignUsage, TokenCount
from arena.voting import LABELS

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

RoundId = Annotated[str, Meta(pattern=ROUND_ID)]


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


class Seat(Struct):
    selection_slot: TokenCount
    model_id: Annotated[str, Meta(pattern=r"\S")]
    model_label: str | None = None


class Rank(Struct):
    rank: Annotated[int, Meta(ge=1)]
    selection_slot: TokenCount


Seats = Annotated[list[Seat], Meta(min_length=1, max_length=len(LABELS))]


class VoteRecord(Struct):
    round_id: RoundId
    display_order: Seats
    ranking: list[Rank]
    timestamp: datetime | None = None
    prompt_text: str | None = None
    system_prompt: str | None = None
    blind: bool = True


class VoteFile(Struct):
    round_id: RoundId
    display_mapping: Seats
    ranking: list[Rank]
    submitted_at: datetime | None = None
    blind: bool = True


class CouncilPrompt(Struct):
    text: str = ""
    system_prompt: str | None = None


class RoundFile(Struct):
    prompt: CouncilPrompt = field(default_factory=CouncilPrompt)
    errored_slots: list[int] = []


class CouncilSummary(Struct):
    round_id: str
    errored_slots: list[int] = []


class MetaFile(Struct):
    round_summaries: list[CouncilSummary] = []


class Thought(Struct):
    text: str | None = None
    summary: str | None = None


class Stats(Struct):
    time_to_first_token: Figure | None = None
    total_generation_time: Figure | None = None


class CouncilMessage(Struct):
    role: str
    content: str = ""
    metadata: dict[str, object] | None = None


class Panel(Struct):
    """From generation.json; or from histories.json, which has only the messages."""

    selection_slot: TokenCount
    status: str = "complete"
    error: str | None = None
    final_response: str = ""
    reasoning_details: list[Thought] = []
    usage: ForeignUsage = field(default_factory=ForeignUsage)
    stats: Stats = field(default_factory=Stats)
    finish_reason: str | None = None
    cost: Figure | None = None
    completion_tokens: TokenCount | None = None
    reasoning_tokens: TokenCount | None = None
    message_history: list[CouncilMessage] = []


class PanelsFile(Struct):
    panels: list[Panel]
