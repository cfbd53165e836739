"""One entry for each wire format, with all that differs between them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from arena.providers.models import Request
from arena.providers.wire import (
    anthropic,
    anthropic_request,
    chat_completions,
    chat_completions_request,
    listings,
)
from arena.providers.wire.reader import StreamReader
from arena.settings import Provider
from arena.settings.hosts import WireName


@dataclass(frozen=True)
class WireFormat:
    chat_path: str
    models_path: str
    headers: Callable[[Provider], dict[str, str]]
    request_body: Callable[[Provider, Request], dict[str, Any]]
    reader: type[StreamReader]
    describe_model: listings.Describe
    lacks: tuple[str, ...] = ()  # what it has no way to say, in the words of `Model.lacks`
    check: Callable[[Request], None] = lambda _: None  # refuses the rest that it cannot say


_CHAT_COMPLETIONS = WireFormat(
    "/chat/completions",
    "/models",
    chat_completions_request.headers,
    chat_completions_request.request_body,
    chat_completions.ChatCompletionsReader,
    listings.describe_compatible,
)
_FORMATS: dict[WireName, WireFormat] = {
    "chat_completions": _CHAT_COMPLETIONS,
    "openrouter": replace(
        _CHAT_COMPLETIONS,
        request_body=chat_completions_request.openrouter_body,
        describe_model=listings.describe_openrouter,
    ),
    "messages": WireFormat(
        "/messages",
        "/models?limit=1000",
        anthropic_request.headers,
        anthropic_request.request_body,
        anthropic.MessagesReader,
        listings.describe_anthropic,
        anthropic_request.LACKS,
        anthropic_request.check,
    ),
}


def wire_of(provider: Provider | None) -> WireFormat:
    """The embedded models have no provider in the settings."""
    return _FORMATS[provider.host.wire] if provider else _CHAT_COMPLETIONS
