"""The parts of the Council's files that Arena reads."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct, field

from arena.exchange.council.layout import ROUND_ID
from arena.exchange.foreign import Count, Figure, ForeignUsage
from arena.voting import LABELS

RoundId = Annotated[str, Meta(pattern=ROUND_ID)]


class Seat(Struct):
    selection_slot: Count
    model_id: Annotated[str, Meta(pattern=r"\S")]
    model_label: str | None = None


class Rank(Struct):
    rank: Annotated[int, Meta(ge=1)]
    selection_slot: Count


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


class Summary(Struct):
    round_id: str
    errored_slots: list[int] = []


class MetaFile(Struct):
    round_summaries: list[Summary] = []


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

    selection_slot: Count
    status: str = "complete"
    error: str | None = None
    final_response: str = ""
    reasoning_details: list[Thought] = []
    usage: ForeignUsage = field(default_factory=ForeignUsage)
    stats: Stats = field(default_factory=Stats)
    finish_reason: str | None = None
    cost: Figure | None = None
    completion_tokens: Count | None = None
    reasoning_tokens: Count | None = None
    message_history: list[CouncilMessage] = []


class PanelsFile(Struct):
    panels: list[Panel]
