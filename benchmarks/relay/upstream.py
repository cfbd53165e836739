"""A provider that streams at a steady pace, as cheaply as Python can, and notes when it sent each chunk."""

import asyncio
import gc
import json
import re
import socket
import sys
from functools import cache
from time import monotonic

import uvloop

from benchmarks.relay.answer import CHUNKS_PER_SECOND, chunks

MODELS = ("kestrel-2", "heron-3")
_SLOTS = 10  # streams are spread over the time between two chunks
_WISH = re.compile(rb"Stream (\w+), (\d+) chunks, opening with (\w+)(, at once)?")
_STREAMED = re.compile(rb'"stream": ?true')
_HEAD = b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: %b\r\n%b\r\n\r\n"

slots: list[set["Exchange"]] = [set() for _ in range(_SLOTS)]
sent: dict[str, list[float]] = {}  # by the key in the prompt


def prompt(key: str, count: int, opening: str, at_once: bool = False) -> str:
    return f"Stream {key}, {count} chunks, opening with {opening}{', at once' * at_once}."


def _event(delta: dict, finish: str | None = None, **more: object) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish, "native_finish_reason": finish}
    body = {
        "id": "gen-1766000000-Zq3xV8kLm2Np5Rt7Wy9B",
        "provider": "Loopback",
        "model": MODELS[0],
        "object": "chat.completion.chunk",
        "created": 1766000000,
        "choices": [choice | {"logprobs": None}],
    }
    return b"data: %b\n\n" % json.dumps(body | more, separators=(",", ":")).encode()


def _framed(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data)


def _whole(value: object) -> bytes:
    body = json.dumps(value).encode()
    return _HEAD % (b"application/json", b"content-length: %d" % len(body)) + body


@cache
def _writes(count: int, opening: str, is_streamed: bool) -> list[bytes]:
    usage = {"prompt_tokens": 20, "completion_tokens": count, "total_tokens": 20 + count}
    if not is_streamed:
        message = {"role": "assistant", "content": "".join(chunks(count, opening))}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        body = {"id": "gen-1", "object": "chat.completion", "model": MODELS[0], "choices": [choice]}
        return [b""] * (count - 1) + [_whole(body | {"usage": usage})]
    writes = [_framed(_event({"role": "assistant", "content": chunk})) for chunk in chunks(count, opening)]
    writes[0] = _HEAD % (b"text/event-stream", b"transfer-encoding: chunked") + writes[0]
    writes[-1] += _framed(_event({}, "stop", usage=usage) + b"data: [DONE]\n\n") + _framed(b"")
    return writes


class Exchange(asyncio.Protocol):
    def connection_made(self, transport) -> None:
        self.transport, self.request, self.slot = transport, b"", set()

    def connection_lost(self, _) -> None:
        self.slot.discard(self)

    def data_received(self, data: bytes) -> None:
        self.request += data
        if self.request.startswith(b"GET /sent"):
            self._answer(sent)
            sent.clear()
        elif self.request.startswith(b"GET"):
            self._answer({"data": [{"id": name} for name in MODELS]})
        elif self.request.endswith(b"}") and (wish := _WISH.search(self.request)):
            self.writes = _writes(int(wish[2]), wish[3].decode(), bool(_STREAMED.search(self.request)))
            self.times = []
            if wish[4]:
                self.writes = [b"".join(self.writes)]
            sent[wish[1].decode()] = self.times
            self.began = monotonic()
            self.slot = slots[int(self.began * CHUNKS_PER_SECOND * _SLOTS) % _SLOTS]
            self.slot.add(self)
            self.send_next()

    def send_next(self) -> None:
        self.times.append(monotonic())
        self.transport.write(self.writes[len(self.times) - 1])
        if len(self.times) == len(self.writes):
            self.slot.discard(self)
            self.transport.close()

    def _answer(self, value: object) -> None:
        self.transport.write(_whole(value))
        self.transport.close()


async def serve(port: int) -> None:
    await asyncio.get_running_loop().create_server(Exchange, "127.0.0.1", port, backlog=socket.SOMAXCONN)
    ticks_per_second = CHUNKS_PER_SECOND * _SLOTS
    tick = int(monotonic() * ticks_per_second)
    while True:
        tick += 1
        due = tick / ticks_per_second
        await asyncio.sleep(due - monotonic())
        for exchange in list(slots[tick % _SLOTS]):
            if exchange.began < due:
                exchange.send_next()


if __name__ == "__main__":
    gc.disable()
    uvloop.run(serve(int(sys.argv[1])))
