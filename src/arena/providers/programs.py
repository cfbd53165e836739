"""The user's own HTTP service as a model: a case goes in as JSON, and the answer is read from the reply."""

import asyncio
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from arena.core import Case
from arena.core.contestant import PLACEHOLDER, PROGRAMS, filled
from arena.core.output import MAX_ANSWER_CHARACTERS
from arena.providers.errors import ErrorKind, ProviderError, RefusedError, as_list, as_object, without_keys
from arena.providers.models import Model
from arena.providers.prices import FREE
from arena.providers.reply import Reply, ToolPiece
from arena.providers.wire.chat_completions import messages_json
from arena.providers.wire.formats import needs
from arena.providers.wire.think_tags import ThinkTags
from arena.providers.wire.transport import Transport
from arena.settings import Program
from arena.tabular import storable
from arena.words import excerpt

MAX_REPLY_BYTES = 8_000_000

# Any other error is the program's own failure on that case.
_OUTAGES: dict[int, ErrorKind] = {
    401: "auth",
    403: "auth",
    408: "timeout",
    429: "rate_limit",
    502: "server",
    503: "overloaded",
    504: "timeout",
}
_UNBILLED = (401, 403, 429, 503)  # the program did no work


def model_of(program: Program) -> Model:
    price = replace(FREE, per_request=program.cost_per_call)
    return Model(PROGRAMS, program.name, program.name, price, program=program)


def body_for(program: Program, case: Case) -> Any:
    """The program's body with the case's values in its texts. No value is read as JSON or as a template."""
    values = case.fields | {"prompt": case.prompt, "system": case.system_text}
    conversation = messages_json(case, program.service.host) if "messages" in program.named else []

    def fill(part: Any) -> Any:
        if isinstance(part, Mapping):
            return {key: fill(inner) for key, inner in part.items()}
        if isinstance(part, list):
            return [fill(inner) for inner in part]
        if not isinstance(part, str):
            return part
        is_conversation = (whole := PLACEHOLDER.fullmatch(part)) and whole[1].strip() == "messages"
        return conversation if is_conversation else filled(part, values, f"body of {program.name}")

    return fill(program.body)


def not_sent(program: Program, case: Case) -> tuple[str, ...]:
    """Names the parts of a case that the program's body has no place for."""
    if "messages" in program.named:
        return tuple(need for need in needs(case) if need not in ("images", "documents"))
    parts = {
        "system prompts": case.system_text and "system" not in program.named,
        "earlier messages": sum(message.role != "system" for message in case.messages) > 1,
    }
    return (*filter(parts.get, parts), *needs(case))


async def ask(transport: Transport, program: Program, case: Case, reply: Reply) -> None:
    """Calls the program once, and puts its answer in `reply`."""
    body = json.dumps(body_for(program, case)).encode()
    received = bytearray()
    reply.may_be_billed = True
    try:
        async with (
            transport.open(program.service, program.path, {}, body) as response,
            asyncio.timeout(transport.timeout_seconds),
        ):
            async for data in response.content.iter_any():
                received += data
                if len(received) > MAX_REPLY_BYTES:
                    break
    except ProviderError as error:
        raise _explained(error, reply, transport.timeout_seconds) from None
    if len(received) > MAX_REPLY_BYTES:
        raise _own_failure(f"Its reply is larger than {MAX_REPLY_BYTES // 1_000_000} MB.")
    try:
        text = received.decode(response.charset or "utf-8").removeprefix("\ufeff")
        _take(_answer_in(text, program, "json" in response.content_type), program, case, reply)
    except (UnicodeError, LookupError, RecursionError):
        raise _own_failure("Its reply cannot be read as text or as JSON.") from None


def _explained(error: ProviderError, reply: Reply, timeout_seconds: float) -> ProviderError:
    """Tells an outage from the program's own failure, by the status alone."""
    status = error.status
    if status is None:
        reply.may_be_billed = not isinstance(error, RefusedError)
        is_late = error.kind == "timeout"
        lost = (
            f"It timed out after {timeout_seconds:g} seconds." if is_late else "The connection to it broke."
        )
        return ProviderError(lost if reply.may_be_billed else error.message, kind=error.kind)
    reply.may_be_billed = status >= 400 and status not in _UNBILLED
    if status < 400:
        message = "Its url redirects, and Arena follows no redirect. Give the final address in the settings."
        return ProviderError(message, kind="model_not_found")
    said = f": {excerpt(error.provider_message, 300)}" if error.provider_message else "."
    return ProviderError(
        f"It answered with status {status}{said}",
        kind=_OUTAGES.get(status, "invalid_output"),
        status=status,
        retry_after=error.retry_after,
    )


def _answer_in(text: str, program: Program, says_json: bool) -> Any:
    """The value at the program's `answer`. Without one it is the whole reply, as text unless it is JSON."""
    if not (program.answer or says_json):
        return text
    try:
        found = json.loads(text)
    except ValueError:
        if program.answer:
            raise _own_failure(f'Its reply is not JSON, so it has no "{program.answer}".') from None
        return text
    for step in re.findall(r"[^.\[\]]+", program.answer or ""):
        parts = {str(at): part for at, part in enumerate(found)} if isinstance(found, list) else found
        if step not in as_object(parts):
            keys = without_keys(storable(", ".join(as_object(found))), program.service)
            there = f' In place of "{step}" it has: {excerpt(keys, 200)}.' if keys else ""
            raise _own_failure(f'Its reply has no "{program.answer}".{there}')
        found = parts[step]
    return found


def _take(answer: Any, program: Program, case: Case, reply: Reply) -> None:
    """Text stays as it is, an assistant's message gives its text and tool calls, and other data is JSON."""

    def as_text(value: Any) -> str:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if len(text) > MAX_ANSWER_CHARACTERS:
            raise _own_failure(f"An answer holds at most {MAX_ANSWER_CHARACTERS:,} characters.")
        return "" if value is None else without_keys(storable(text), program.service)

    message, calls = as_object(answer), []
    if _is_message(message):
        answer, calls = message.get("content"), list(map(as_object, as_list(message.get("tool_calls"))))
    tags = ThinkTags(reply, case.mentions)
    tags.feed(as_text(answer))
    tags.flush()
    for number, call in enumerate(calls):
        function = as_object(call.get("function")) or call
        name, arguments = as_text(function.get("name")), as_text(function.get("arguments"))
        reply.add_tool_piece(ToolPiece(number, f"call_{number}", name, arguments))
    if reply.output.is_empty:
        raise _own_failure("Its reply holds no answer.")
    reply.finish_reason = "stop"


def _is_message(value: Mapping[str, Any]) -> bool:
    said = {"content", "tool_calls"} & value.keys()
    return bool(said) and (
        value.get("role") == "assistant" or ("tool_calls" in said and said == value.keys())
    )


def _own_failure(message: str) -> ProviderError:
    return ProviderError(message, kind="invalid_output")
