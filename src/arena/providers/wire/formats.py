"""One entry for each wire format, with all that differs between them, and what each cannot say."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from arena.core import Case, JsonSchema, ToolDefinition
from arena.providers.errors import UnsupportedError
from arena.providers.models import Model, Request, denies_data_collection
from arena.providers.wire import (
    anthropic,
    chat_completions,
    listings,
    ollama,
    responses,
)
from arena.providers.wire.reader import StreamReader
from arena.providers.wire.spelling import check_no_speakers
from arena.settings import Provider
from arena.settings.hosts import WireName

# The features that are not called by the name of the parameter that asks for them.
_ASKED_BY = {
    "images": ("messages", "an image_url part"),
    "documents": ("messages", "a PDF"),
    "forced_tool": ("tool_choice", "a tool_choice that forces a call"),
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

    def body_for(self, provider: Provider, request: Request) -> dict[str, Any]:
        """As that provider takes it."""
        host, omitted = provider.host, provider.omitted
        fields: dict[str, Any] = self.request_body(provider, request) | dict(host.fixed_fields)
        if denies_data_collection(provider, request.model):
            fields["provider"] = {**fields.get("provider", {}), "data_collection": "deny"}
        return {host.renamed_fields.get(name, name): fields[name] for name in fields if name not in omitted}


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
    "responses": replace(
        _CHAT_COMPLETIONS,
        chat_path="/responses",
        request_body=responses.request_body,
        reader=responses.ResponsesReader,
        lacks=responses.LACKS,
        check=check_no_speakers,
    ),
    "ollama": replace(
        _CHAT_COMPLETIONS,
        chat_path="/../api/chat",  # beside /v1, whose list of models serves
        request_body=ollama.request_body,
        reader=ollama.OllamaReader,
        lacks=ollama.LACKS,
        check=ollama.check,
    ),
}


def wire_of(provider: Provider | None, model: Model | None = None) -> WireFormat:
    """The embedded models have no provider in the settings."""
    return _FORMATS[(model and model.wire) or provider.host.wire] if provider else _CHAT_COMPLETIONS


def fallback_wire_of(provider: Provider) -> WireFormat | None:
    return _FORMATS[name] if (name := provider.host.fallback_wire) else None


def needs(case: Case) -> list[str]:
    """In the words of `Model.lacks`."""
    features = {
        "images": bool(case.images),
        "documents": bool(case.documents),
        "tools": bool(case.tools),
        "tool_choice": case.tool_choice is not None,
        "forced_tool": case.tool_choice == "required" or isinstance(case.tool_choice, ToolDefinition),
        "response_format": case.json_output == "object",
        "structured_outputs": isinstance(case.json_output, JsonSchema),
    }
    return [feature for feature, is_needed in features.items() if is_needed] + list(case.sampling)


def lacking(wire: WireFormat, model: Model) -> set[str]:
    return {*model.lacks, *wire.lacks}


def on_an_able_wire(provider: Provider | None, request: Request) -> Request:
    """Its model's usual wire format, or else its host's spare one. Refuses what neither can say."""
    try:
        check_abilities(wire_of(provider, request.model), request)
    except UnsupportedError:
        if not (spare := provider and provider.host.spare_wire):
            raise
        request = replace(request, model=replace(request.model, wire=spare))
        check_abilities(_FORMATS[spare], request)
    return request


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
