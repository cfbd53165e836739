"""One entry for each wire format, with all that differs between them, and what each cannot say."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from arena.core import Case, JsonSchema
from arena.providers.errors import UnsupportedError
from arena.providers.models import Model, Request
from arena.providers.wire import (
    anthropic,
    chat_completions,
    listings,
)
from arena.providers.wire.reader import StreamReader
from arena.settings import Provider
from arena.settings.hosts import WireName

# The features that are not called by the name of the parameter that asks for them.
_ASKED_BY = {
    "images": ("messages", "an image_url part"),
    "documents": ("messages", "a PDF"),
    "response_format": ("response_format", "a response_format of type json_object"),
    "structured_outputs": ("response_format", "a response_format of type json_schema"),
}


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
    chat_completions.headers,
    chat_completions.request_body,
    chat_completions.ChatCompletionsReader,
    listings.describe_compatible,
)
_FORMATS: dict[WireName, WireFormat] = {
    "chat_completions": _CHAT_COMPLETIONS,
    "openrouter": replace(
        _CHAT_COMPLETIONS,
        request_body=chat_completions.openrouter_body,
        describe_model=listings.describe_openrouter,
    ),
    "messages": WireFormat(
        "/messages",
        "/models?limit=1000",
        anthropic.headers,
        anthropic.request_body,
        anthropic.MessagesReader,
        listings.describe_anthropic,
        anthropic.LACKS,
        anthropic.check,
    ),
}


def wire_of(provider: Provider | None) -> WireFormat:
    """The embedded models have no provider in the settings."""
    return _FORMATS[provider.host.wire] if provider else _CHAT_COMPLETIONS


def needs(case: Case) -> list[str]:
    """In the words of `Model.lacks`."""
    features = {
        "images": bool(case.images),
        "documents": bool(case.documents),
        "tools": bool(case.tools),
        "tool_choice": case.tool_choice is not None,
        "response_format": case.json_output == "object",
        "structured_outputs": isinstance(case.json_output, JsonSchema),
    }
    return [feature for feature, is_needed in features.items() if is_needed] + list(case.sampling)


def lacking(wire: WireFormat, model: Model) -> set[str]:
    return {*model.lacks, *wire.lacks}


def check_abilities(wire: WireFormat, request: Request) -> None:
    """What no catalog rules out is passed on, for the provider to accept or refuse."""
    model, lacks = request.model, lacking(wire, request.model)
    if not model.offers(request.effort):
        offer = f"It offers {', '.join(model.efforts)}." if model.efforts else "It offers no choice."
        message = f'{model.id} does not take the reasoning_effort "{request.effort}". {offer}'
        raise UnsupportedError(message, "reasoning_effort")
    for feature in needs(request.case):
        if feature in lacks:
            parameter, what = _ASKED_BY.get(feature, (feature, feature))
            raise UnsupportedError(f"{model.id} does not take {what}.", parameter)
    wire.check(request)
