"""A whole case, and an output, as safe HTML. `answer.css` styles both."""

import json
from collections.abc import Sequence
from html import escape

from arena.attachments import IMAGE_TYPES
from arena.core import Case, Document, Image, JsonSchema, Message, Output, Source, ToolCall
from arena.core.output import tidy_arguments
from arena.rendering.differences import mark_differences
from arena.rendering.markdown import render, text_html

ATTACHMENTS_PATH = "/api/attachments"
_WEB = ("http://", "https://")
_OUTWARDS = 'target="_blank" rel="noopener noreferrer nofollow"'
_SPEAKERS = {"system": "System", "user": "User", "assistant": "Assistant", "tool": "Result"}
_ENDINGS = {
    "length": "Cut off at the output limit.",
    "refusal": "The model declined, or its provider's content filter stopped the answer.",
}


def render_case(case: Case) -> str:
    """The user's last message and what followed it, with all else folded.

    Stored attachments are linked to the server. For a page without one, fill them in first.
    """
    messages = case.messages
    last = max((at for at, message in enumerate(messages) if message.role == "user"), default=0)
    tool_names = {call.id: call.name for message in messages for call in message.tool_calls}
    shown = [_message(message, tool_names) for message in messages]
    if len(messages) == last + 1 and messages[last].role == "user":
        shown[last] = _message(messages[last], tool_names, names_speaker=False)
    folds = (
        _fold("System prompt", _text(case.system or "")),
        _fold(_counted(len(case.tools), "tool"), _tools(case)),
        _fold("Settings", _settings(case)),
        _fold(_counted(last, "earlier message"), "".join(shown[:last])),
    )
    return f'<div class="case">{"".join(folds)}{"".join(shown[last:])}</div>'


def render_output(output: Output) -> str:
    """Its text, tool calls and sources, and a note if it did not end by itself. Mask a blind one first."""
    return _said(output) + _notes(output)


def render_pair(a: Output, b: Output) -> tuple[str, str]:
    """As `render_output`. If the two are nearly alike, what differs is marked."""
    said_a, said_b = mark_differences(_said(a), _said(b))
    return said_a + _notes(a), said_b + _notes(b)


def render_attachments(attachments: Sequence[Image | Document]) -> str:
    return f'<div class="attachments">{"".join(map(_attachment, attachments))}</div>' if attachments else ""


def _said(output: Output) -> str:
    return render(output.text) + "".join(map(_call, output.tool_calls))


def _notes(output: Output) -> str:
    sources = "".join(map(_source, output.sources))
    ending = _ENDINGS.get(output.finish or "")
    return (f'<ol class="sources" aria-label="Sources">{sources}</ol>' if sources else "") + (
        f'<p class="notice warn">{ending}</p>' if ending else ""
    )


def _source(source: Source) -> str:
    return f"<li>{_link(source.url, source.title or source.url)}</li>"


def _link(address: str, label: str) -> str:
    if not address.startswith(_WEB):
        return text_html(label)
    return f'<a href="{escape(address)}" {_OUTWARDS}>{text_html(label)}</a>'


def _call(call: ToolCall) -> str:
    """Without its id, which names the vendor."""
    return (
        f'<div class="call"><div class="call-name">Calls <code>{text_html(call.name)}</code></div>'
        f"{_code(tidy_arguments(call.arguments))}</div>"
    )


def _message(message: Message, tool_names: dict[str, str], *, names_speaker: bool = True) -> str:
    speaker = _SPEAKERS[message.role]
    if name := tool_names.get(message.tool_call_id or "") or message.name:
        speaker += f" of {name}" if message.role == "tool" else f" ({name})"
    heading = f'<div class="speaker">{text_html(speaker)}</div>' if names_speaker else ""
    body = _code(message.text) if message.role == "tool" else _text(message.text)
    attachments = render_attachments([part for part in message.parts if not isinstance(part, str)])
    return (
        f'<div class="message from-{message.role}">{heading}'
        f"{body}{attachments}{''.join(map(_call, message.tool_calls))}</div>"
    )


def _attachment(attachment: Image | Document) -> str:
    label = "Image"
    if isinstance(attachment, Document):
        label = attachment.name + (f", {_counted(attachment.pages, 'page')}" if attachment.pages else "")
    if attachment.is_stored:
        address = escape(f"{ATTACHMENTS_PATH}/{attachment.hash}")
        if isinstance(attachment, Image):
            return f'<a href="{address}" target="_blank"><img src="{address}" alt="Attached image"></a>'
        return f'<a class="file" href="{address}" download="{escape(attachment.name)}">{text_html(label)}</a>'
    if (inline := attachment.inline) and inline[0] in IMAGE_TYPES:
        return f'<img src="{escape(attachment.url)}" alt="Attached image">'
    # An address is never loaded: its host would learn who reads the case, and when.
    link = _link(attachment.url, label if inline else f"{label} at {attachment.url}")
    return f'<span class="file">{link}</span>'


def _tools(case: Case) -> str:
    return "".join(
        f'<div class="call"><div class="call-name"><code>{text_html(tool.name)}</code> '
        f"{text_html(tool.description or '')}</div>{_json(tool.schema) if tool.schema else ''}</div>"
        for tool in case.tools
    )


def _settings(case: Case) -> str:
    form, choice = case.json_output, case.tool_choice
    settings = {
        **case.sampling,
        "tool_choice": getattr(choice, "name", choice),
        "response_format": form.schema if isinstance(form, JsonSchema) else form and "json_object",
    }
    given = {name: value for name, value in settings.items() if value is not None}
    return _json(given) if given else ""


def _fold(summary: str, html: str) -> str:
    return f"<details><summary>{summary}</summary>{html}</details>" if html else ""


def _text(text: str) -> str:
    return f'<div class="said" dir="auto">{text_html(text)}</div>' if text else ""


def _code(text: str) -> str:
    return f"<pre><code>{text_html(text)}</code></pre>"


def _json(value: object) -> str:
    return _code(json.dumps(value, ensure_ascii=False, indent=2))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
