"""Follows a response from its start, whichever process is running it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, replace
from time import monotonic
from typing import Protocol

from sqlalchemy import Connection, select

from arena.calls import Call
from arena.core import Output
from arena.errors import NotFoundError
from arena.store import Database
from arena.store.tables import threads
from arena.threads.generation import Generations
from arena.threads.records import ThreadRecord, load_one_turn, turn_of_response
from arena.voting import Answer, EvenFrames, Masker, show

TICK_SECONDS = 0.05
_POLL_SECONDS = 0.4
_WAIT_FOR_START_SECONDS = 30
_QUIET_SECONDS = 5
_PORTION_CHARACTERS = 100_000  # so that a viewer who stops reading holds no copy of a long answer
_QUICK_TO_MASK = 2_000  # characters; more would hold up every other stream
_PIECES_A_FRAME = 1_000


@dataclass(frozen=True)
class Frame:
    """What one tick brings. An empty frame only shows that the stream is alive."""

    text: list[str]
    reasoning: str = ""
    restarts: bool = False  # forget all that came before


@dataclass(frozen=True)
class FeedUpdate:
    text: str
    reasoning: str
    restarts: bool
    has_ended: bool
    is_whole: bool  # it ended where the model meant it to


class Feed(Protocol):
    async def news(self) -> FeedUpdate:
        """What has arrived since the last time, with names."""


class CallFeed:
    """A call that runs in this process."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._revision = call.reply.revision
        self._text_parts = self._reasoning_parts = 0

    async def news(self) -> FeedUpdate:
        call, reply = self._call, self._call.reply
        if not call.stirred.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(call.stirred.wait(), _QUIET_SECONDS)
        restarts = reply.revision != self._revision
        if restarts:
            self._revision, self._text_parts, self._reasoning_parts = reply.revision, 0, 0
        reasoning, self._reasoning_parts = _next_portion(reply.reasoning_parts, self._reasoning_parts)
        text, self._text_parts = _next_portion(reply.text_parts, self._text_parts)
        is_behind = self._text_parts < len(reply.text_parts) or self._reasoning_parts < len(
            reply.reasoning_parts
        )
        has_ended = call.outcome.done() and not is_behind
        is_whole = has_ended and call.outcome.result().failure is None and not reply.hit_limit
        return FeedUpdate(text, reasoning, restarts, has_ended, is_whole)


def _next_portion(parts: list[str], start: int) -> tuple[str, int]:
    """The text, and where the next portion starts."""
    end, length = start, 0
    while end < len(parts) and length < _PORTION_CHARACTERS:
        end, length = end + 1, length + len(parts[end])
    return "".join(parts[start:end]), end


class _GuestFeed:
    """A feed for someone with the link, which ends when the thread is no longer shared."""

    def __init__(self, feed: Feed, database: Database, thread_id: str) -> None:
        self._feed, self._database, self._thread_id = feed, database, thread_id

    async def news(self) -> FeedUpdate:
        news = await self._feed.news()
        if news.text or news.reasoning:
            await self._database.read(_check_shared, self._thread_id)
        return news


def _check_shared(connection: Connection, thread_id: str) -> None:
    if not connection.execute(select(threads.c.shared).where(threads.c.id == thread_id)).scalar():
        raise NotFoundError("That does not exist, or it has been deleted.")


class _StoredFeed:
    """A response that has ended, or that another process is running."""

    def __init__(self, database: Database, viewer_id: str | None, answer: Answer) -> None:
        self._database = database
        self._viewer_id = viewer_id
        self._answer = answer
        self._began = self._read_at = monotonic()
        self._text = self._reasoning = ""

    async def news(self) -> FeedUpdate:
        if monotonic() - self._read_at > _POLL_SECONDS:
            thread = await self._database.read(_load, self._viewer_id, self._answer.id)
            self._answer = thread.response(self._answer.id)[1].answer
            self._read_at = monotonic()
        answer = self._answer
        text, reasoning = answer.output.text, answer.output.reasoning
        restarts = not (text.startswith(self._text) and reasoning.startswith(self._reasoning))
        if restarts:
            self._text = self._reasoning = ""
        never_started = answer.status == "pending" and monotonic() - self._began > _WAIT_FOR_START_SECONDS
        has_ended = never_started or answer.status in ("completed", "failed")
        is_whole = answer.status == "completed" and not answer.output.hit_limit
        news = FeedUpdate(
            text[len(self._text) :], reasoning[len(self._reasoning) :], restarts, has_ended, is_whole
        )
        self._text, self._reasoning = text, reasoning
        return news


async def follow(
    generations: Generations, viewer_id: str | None, response_id: str
) -> tuple[Answer, AsyncIterator[Frame]]:
    """The response as the viewer may see it now, without its output, and the frames that bring that."""
    database = generations.database
    thread = await database.read(_load, viewer_id, response_id)
    turn, response = thread.response(response_id)
    answer, masker, call = response.answer, thread.masker(turn), generations.running_here(response_id)
    feed: Feed = CallFeed(call) if call else _StoredFeed(database, viewer_id, answer)
    if call and thread.owner_id != viewer_id:
        feed = _GuestFeed(feed, database, thread.id)
    return show(replace(answer, output=Output()), masker), frames(feed, masker)


async def frames(feed: Feed, masker: Masker | None) -> AsyncIterator[Frame]:
    """With a masker: no names, no reasoning, and text in even frames."""
    blind = _BlindStream(masker) if masker else None
    while True:
        news = await feed.news()
        if blind is None:
            yield Frame([news.text] if news.text else [], news.reasoning, news.restarts)
        else:
            is_quick = len(news.text) <= _QUICK_TO_MASK
            pieces = blind.pieces(news) if is_quick else await asyncio.to_thread(blind.pieces, news)
            yield Frame(pieces[:_PIECES_A_FRAME], "", news.restarts)
            for start in range(_PIECES_A_FRAME, len(pieces), _PIECES_A_FRAME):
                await asyncio.sleep(0)
                yield Frame(pieces[start : start + _PIECES_A_FRAME])
        if news.has_ended:
            return
        await asyncio.sleep(TICK_SECONDS)


class _BlindStream:
    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._masked, self._even = masker.stream(), EvenFrames()

    def pieces(self, news: FeedUpdate) -> list[str]:
        if news.restarts:
            self._masked, self._even = self._masker.stream(), EvenFrames()
        text = self._masked.feed(news.text) if news.text else ""
        if news.is_whole:
            text += self._masked.finish()
        return self._even.flush(text) if news.has_ended else self._even.tick(text)


def _load(connection: Connection, viewer_id: str | None, response_id: str) -> ThreadRecord:
    return load_one_turn(connection, turn_of_response(connection, response_id), viewer_id, or_shared=True)
