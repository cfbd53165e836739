"""Things that happen, told to whoever listens, so that the code in which they happen knows no listener."""

import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar
from uuid import uuid4

Event = TypeVar("Event")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Origin:
    """The HTTP request that set things going. A task that it starts inherits it."""

    scope: Mapping[str, Any]  # ASGI's
    trace_id: str = field(default_factory=lambda: str(uuid4()))

    def header(self, name: str) -> str:
        value: bytes = dict(self.scope["headers"]).get(name.encode(), b"")
        return value.decode("latin-1")

    @property
    def token(self) -> str | None:
        scheme, _, token = self.header("authorization").partition(" ")
        # Anthropic's clients send theirs as x-api-key.
        return token.strip() if scheme.lower() == "bearer" else self.header("x-api-key").strip() or None


ORIGIN: ContextVar[Origin] = ContextVar("origin")


@dataclass(frozen=True)
class CallAsked:
    """Screened before any money is reserved."""

    user_id: str
    prompt: str
    is_counted: bool = True  # towards the person's calls of the day


class ThreadAsked:
    """Screened before a stranger is shown a thread."""


@dataclass(frozen=True)
class PromptSent:
    user_id: str
    thread_id: str
    turn_id: str
    model_count: int
    model_ids: list[str]  # empty if the turn is blind


@dataclass(frozen=True)
class VoteCast:
    """Published once the vote is stored, and before the voter gets the reply."""

    user_id: str
    turn_id: str
    winner_id: str | None  # the one response in first place


class Events:
    def __init__(self) -> None:
        self._listeners: dict[type, list[Callable[[Any], Awaitable[object]]]] = defaultdict(list)

    def listen(self, kind: type[Event], listener: Callable[[Event], Awaitable[object]]) -> None:
        self._listeners[kind].append(listener)

    async def screen(self, event: object) -> None:
        """As `publish`, for what has not happened yet: a listener refuses it by raising."""
        for listener in self._listeners[type(event)]:
            await listener(event)

    async def publish(self, event: object) -> None:
        """Waits for each listener in turn. One that fails is logged, and undoes nothing."""
        for listener in self._listeners[type(event)]:
            try:
                await listener(event)
            except Exception:  # noqa: BLE001 - no listener may undo what has happened
                _log.exception("A listener to %s failed.", type(event).__name__)
