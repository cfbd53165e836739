"""Reads Open WebUI's feedback export, in which a record is one thumb on one answer."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from arena.exchange.foreign import ForeignUsage, typed
from arena.exchange.incoming import (
    A_WINS,
    AGAINST_ITSELF,
    B_WINS,
    BOTH_BAD,
    TIE,
    ImportReport,
    Incoming,
    IncomingAnswer,
    ParsedImport,
    count_of,
    digest,
)

_WRAPPER = "arena-model"
_MAX_SIBLINGS = 50
# By the thumbs on the first and the second answer.
_OUTCOMES = {(1, 1): TIE, (-1, -1): BOTH_BAD}


class _Text(Struct):
    text: str = ""


class _Output(Struct):
    type: str = ""
    content: list[_Text] | str | None = None


class _Person(Struct):
    id: str = ""
    name: str | None = None


class _Message(Struct, rename="camel"):
    id: str = ""
    parent_id: str | None = None
    children_ids: list[str] = []
    content: str = ""
    model: str | None = None
    selected_model_id: str | None = None
    error: Any = None
    usage: Any = None
    output: list[_Output] | None = None
    user: _Person | None = None

    @property
    def name(self) -> str:
        return (self.selected_model_id or self.model or "").strip()


class _Data(Struct):
    rating: int | str | None = None
    model_id: str | None = None
    sibling_model_ids: Annotated[list[str | None], Meta(max_length=_MAX_SIBLINGS)] | None = None
    reason: str | None = None
    comment: str | None = None


class _Meta(Struct):
    arena: bool | None = None
    model_id: str | None = None
    message_id: str | None = None


class _Thumb(Struct):
    id: str
    data: _Data
    meta: _Meta = field(default_factory=_Meta)
    user_id: str = ""
    created_at: Annotated[int, Meta(ge=0, le=10**10)] | None = None

    @property
    def rating(self) -> int:
        return {"1": 1, "-1": -1}.get(str(self.data.rating), 0)


@dataclass(frozen=True)
class _Pair:
    thumb: _Thumb
    rated: _Message
    answers: tuple[_Message, _Message]  # in the order of the columns
    prompt: _Message | None


def is_feedback(record: dict[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and "type" in record and "id" in record


def read_feedback(records: Iterable[tuple[int, dict[str, Any]]]) -> ParsedImport:
    report = ImportReport("Open WebUI's feedback")
    pairs: dict[str, dict[str, _Pair]] = defaultdict(dict)
    for number, (_, record) in enumerate(records, 1):
        place = f"record {number}"
        try:
            thumb, messages = typed(record, _Thumb), typed(_history(record), dict[str, _Message])
        except ValueError as error:
            report.skip("the record cannot be read", f"{place}: {error}")
            continue
        if not thumb.rating:
            report.skip("neither a thumb up nor a thumb down", place)
        elif not thumb.data.sibling_model_ids:
            report.skip("no other answer to compare with", place)
        for pair in _pairs(thumb, messages) if thumb.rating else ():
            if fault := _fault(pair):
                report.skip(fault, place)
            else:
                key = digest("open-webui", thumb.user_id, *sorted(message.id for message in pair.answers))
                pairs[key].setdefault(pair.rated.id, pair)
    if merged := sum(len(pair) > 1 for pair in pairs.values()):
        report.notes.append(f"Thumbs on both answers of a pair were merged into {count_of(merged, 'vote')}.")
    # The export is newest first.
    return ParsedImport(report, [_merge(key, list(pairs[key].values())) for key in reversed(pairs)])


def _history(record: dict[str, Any]) -> object:
    found: Any = record
    for key in ("snapshot", "chat", "chat", "history", "messages"):
        found = found.get(key) if isinstance(found, dict) else None
    return found or {}


def _pairs(thumb: _Thumb, messages: dict[str, _Message]) -> Iterator[_Pair]:
    for message_id, message in messages.items():
        message.id = message_id
    names = thumb.data.sibling_model_ids or []
    rated = messages.get(thumb.meta.message_id or "")
    prompt = messages.get(rated.parent_id or "") if rated else None
    columns = (
        [messages[child_id] for child_id in prompt.children_ids if child_id in messages] if prompt else []
    )
    if rated is None or rated not in columns or len(columns) <= len(names):
        # With no snapshot of the chat, the names are all that is known.
        prompt, rated = None, _Message(thumb.id, model=thumb.data.model_id)
        columns = [rated, *(_Message(f"{thumb.id} {at}", model=name) for at, name in enumerate(names))]
    # An answer that was generated after the thumb is not among its siblings.
    for other in [message for message in columns if message is not rated][: len(names)]:
        in_order = (rated, other) if columns.index(rated) < columns.index(other) else (other, rated)
        yield _Pair(thumb, rated, in_order, prompt)


def _fault(pair: _Pair) -> str | None:
    meta, (first, second) = pair.thumb.meta, pair.answers
    if {first.name, second.name} & {"", _WRAPPER, meta.model_id if meta.arena else None}:
        return "the model behind the arena's own name was not recorded"
    if first.name.casefold() == second.name.casefold():
        return AGAINST_ITSELF
    if pair.prompt and any(message.error or not message.content.strip() for message in pair.answers):
        return "one of the answers failed"
    return None


def _merge(key: str, pairs: list[_Pair]) -> Incoming:
    pair, thumbs = pairs[0], [pair.thumb for pair in pairs]
    ratings = {pair.rated.id: pair.thumb.rating for pair in pairs}
    first, second = (ratings.get(message.id, 0) for message in pair.answers)
    seconds = max(thumb.created_at or 0 for thumb in thumbs)
    author = pair.prompt.user if pair.prompt else None
    remarks = (text for thumb in thumbs for text in (thumb.data.reason, thumb.data.comment) if text)
    return Incoming(
        key,
        tuple(message.name for message in pair.answers),
        _OUTCOMES.get((first, second), A_WINS if first > second else B_WINS),
        time=datetime.fromtimestamp(seconds, UTC) if seconds else None,
        prompt=pair.prompt.content if pair.prompt else None,
        voter=(author.name if author and author.id == pair.thumb.user_id else None) or pair.thumb.user_id,
        reason="\n".join(remarks) or None,
        blind=all(thumb.meta.arena for thumb in thumbs),
        answers=[_answer(seat, message) for seat, message in enumerate(pair.answers)] if pair.prompt else (),
    )


def _answer(seat: int, message: _Message) -> IncomingAnswer:
    thoughts = (output.content for output in message.output or () if output.type == "reasoning")
    reasoning = "".join(part.text for parts in thoughts if isinstance(parts, list) for part in parts)
    try:
        metrics = typed(message.usage, ForeignUsage).metrics()
    except ValueError:  # each provider has its own idea of usage, and the vote does not need it
        metrics = None
    return IncomingAnswer(message.id, seat, message.content, reasoning, metrics=metrics)
