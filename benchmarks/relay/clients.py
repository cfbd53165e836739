"""Clients that only note what arrives and when. They read it once the load is over."""

import asyncio
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from time import monotonic

import httptools
import msgspec

from benchmarks.relay.upstream import MODELS


class Recording(asyncio.Protocol):
    def __init__(self) -> None:
        self.reads: list[tuple[float, bytes]] = []
        self.ended = asyncio.Event()
        self._body = b""

    def data_received(self, data: bytes) -> None:
        self.reads.append((monotonic(), data))

    def connection_lost(self, _) -> None:
        self.ended.set()

    def on_body(self, data: bytes) -> None:
        self._body += data

    def json(self):
        httptools.HttpResponseParser(self).feed_data(b"".join(data for _, data in self.reads))
        return msgspec.json.decode(self._body)

    def events(self) -> Iterator[tuple[float, dict]]:
        parser = httptools.HttpResponseParser(self)
        for moment, data in self.reads:
            parser.feed_data(data)
            *lines, self._body = self._body.split(b"\n")
            yield from ((moment, msgspec.json.decode(line[6:])) for line in lines if line[:7] == b"data: {")


@dataclass
class Received:
    """One answer as its reader saw it."""

    text: list[tuple[float, str]] = field(default_factory=list)
    formatted: list[tuple[float, int]] = field(default_factory=list)  # how many characters, by when

    @property
    def whole_text(self) -> str:
        return "".join(text for _, text in self.text)


Unread = Callable[[], Received]


@dataclass(frozen=True)
class Address:
    port: int
    token: str = "none"

    async def request(self, path: str, body: object = None) -> Recording:
        content = b"" if body is None else json.dumps(body).encode()
        head = (
            f"{'POST' if content else 'GET'} {path} HTTP/1.1\r\nhost: 127.0.0.1:{self.port}\r\n"
            f"authorization: Bearer {self.token}\r\nconnection: close\r\n"
            f"content-type: application/json\r\ncontent-length: {len(content)}\r\n\r\n"
        )
        loop = asyncio.get_running_loop()
        transport, recording = await loop.create_connection(Recording, "127.0.0.1", self.port)
        transport.write(head.encode() + content)
        try:
            await recording.ended.wait()
        finally:
            transport.close()
        return recording


def chat_body(prompt: str) -> dict:
    return {"model": MODELS[0], "stream": True, "messages": [{"role": "user", "content": prompt}]}


async def chat_completion(address: Address, prompt: str, path: str = "/v1/chat/completions") -> Unread:
    recording = await address.request(path, chat_body(prompt))
    return lambda: Received(
        [
            (moment, text)
            for moment, event in recording.events()
            for choice in event.get("choices", ())
            if (text := choice["delta"].get("content"))
        ]
    )


async def arena_turn(address: Address, prompt: str, *, html: bool, blind: bool = True) -> Unread:
    """A turn for each stream, which is twice the set-up of a comparison of two."""
    body = {"prompt": prompt, "threadId": None, "blind": blind, "models": [{"id": MODELS[0]}]}
    (response,) = (await address.request("/api/arena/turns", body)).json()["responses"]
    path = "/api/model-responses?html=true" if html else "/api/model-responses"
    recording = await address.request(path, {"responseId": response["id"]})
    return lambda: _read_message_stream(recording)


def _read_message_stream(recording: Recording) -> Received:
    received = Received()
    for moment, part in recording.events():
        if part["type"] == "text-delta":
            received.text.append((moment, part["delta"]))
        elif part["type"] == "data-html":
            received.formatted.append((moment, part["data"]["covered"]))
        elif part["type"] == "data-response":
            received.formatted.append((moment, len(received.whole_text)))
    return received
