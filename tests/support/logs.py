"""Logged requests, model-written in the shapes that the services document."""

import json
import struct
import zlib
from base64 import b64encode
from pathlib import Path

SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}}}
LOOK_UP = {
    "type": "function",
    "function": {"name": "look_up", "description": "Finds it.", "parameters": SCHEMA},
}


def png(shade=0, side=48):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress((b"\0" + bytes([shade % 256, 120, 200]) * side) * side))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


def png_url(shade=0):
    return f"data:image/png;base64,{b64encode(png(shade)).decode()}"


def called(arguments, call_id="call_9"):
    call = {"id": call_id, "type": "function", "function": {"name": "look_up", "arguments": arguments}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def conversation(number):
    """Every other one has an image. The logged reply is a tool call in two of three."""
    text = {"type": "text", "text": f"Where is order A-{number}?"}
    image = {"type": "image_url", "image_url": {"url": png_url(number)}}
    messages = [
        {"role": "system", "content": "You answer for a shop."},
        {"role": "user", "content": "Hello."},
        {"role": "assistant", "content": "How can I help?"},
        {"role": "user", "content": [text, image] if number % 2 else [text]},
    ]
    said = {"role": "assistant", "content": f"Order A-{number} left yesterday."}
    reply = called(json.dumps({"id": f"A-{number}"}), f"toolu_{number}") if number % 3 else said
    usage = {"prompt_tokens": 100, "completion_tokens": 50}
    return {
        "request": {"model": "tern", "messages": messages, "tools": [LOOK_UP], "temperature": 0.2},
        "response": {"model": "tern", "choices": [{"message": reply}], "usage": usage},
    }


def json_lines(records, name="log.jsonl"):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return name
