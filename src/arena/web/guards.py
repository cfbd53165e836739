"""Checks on every request. Without them any web page could read the threads and spend the money."""

import re

from fastapi import Request
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from arena.attachments import MAX_ATTACHMENT_BYTES
from arena.integrations import replay_of
from arena.settings import Settings, is_loopback
from arena.web.errors import error_response

MAX_VALUES = 100_000
# About one of these stands before each value. A NUL means UTF-16 or 32, whose strings this cannot tell.
_MARKS = (b",", b"[", b"{")

MAX_BODY_BYTES = 16_000_000
IMPORT_PATH, MAX_IMPORT_BYTES = "/api/import", 200_000_000
_FILE_CHECK_PATH = "/api/attachments/checks"
SUITE_FILE_PATH = "/api/suite-files"
_TABLE_PATHS = (IMPORT_PATH, SUITE_FILE_PATH, f"{SUITE_FILE_PATH}/preview")
_LARGER_BODIES = {
    **dict.fromkeys(_TABLE_PATHS, MAX_IMPORT_BYTES),
    _FILE_CHECK_PATH: MAX_ATTACHMENT_BYTES,
    "/api/arena/turns": MAX_BODY_BYTES + MAX_ATTACHMENT_BYTES * 3 // 2,  # base64 adds a third
}
_HOST = re.compile(r"(?:\[(?P<v6>[0-9a-f:]+)\]|(?P<name>[a-z0-9.-]+))(?::\d+)?")
_POLICY = (
    "default-src 'self'; img-src 'self' data:; style-src-attr 'unsafe-inline'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_DEFAULT_HEADERS = {
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cache-control": b"no-store",
}


class ValueCounter:
    def __init__(self) -> None:
        self.count = 0
        self._in_string = False
        self._backslash = b""

    def feed(self, chunk: bytes) -> None:
        plain = (self._backslash + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._backslash = b"\\" if plain.endswith(b"\\") else b""
        pieces = plain.split(b'"')
        outside = b"".join(pieces[self._in_string :: 2])
        self._in_string ^= len(pieces) % 2 == 0
        self.count += sum(map(outside.count, _MARKS)) + chunk.count(0)


class Guard:
    """Plain ASGI, because Starlette's own middleware class triples the cost of a streamed chunk."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings
        replay = replay_of(settings)
        policy = f"{_POLICY}; {replay.policy}" if replay else _POLICY
        self._headers = {b"content-security-policy": policy.encode(), **_DEFAULT_HEADERS}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        received, values = 0, ValueCounter()

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > _body_limit(scope):
                raise HTTPException(413, _too_large(scope))
            if scope["path"] not in (*_TABLE_PATHS, _FILE_CHECK_PATH):
                values.feed(message.get("body", b""))
                if values.count > MAX_VALUES:
                    raise HTTPException(413, f"The request holds more than {MAX_VALUES:,} JSON values.")
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                present = {name for name, _ in message["headers"]}
                missing = [header for header in self._headers.items() if header[0] not in present]
                message["headers"] = [*message["headers"], *missing]
            await send(message)

        request = Request(scope)
        refusal = _refusal(request, self._settings)
        handler = error_response(request, *refusal) if refusal else self._app
        return await handler(scope, receive_within_limit, send_with_headers)


def _refusal(request: Request, settings: Settings) -> tuple[int, str, str] | None:
    host = request.headers.get("host", "").lower()
    parts = _HOST.fullmatch(host)
    # A team server may have any name: its cookie does not go to a name that was merely pointed at it.
    if not parts or not (settings.is_team or is_loopback(parts["v6"] or parts["name"])):
        return 403, "This server answers only to localhost and loopback addresses.", "FOREIGN_HOST"
    if request.method not in ("GET", "HEAD", "OPTIONS") and _is_cross_site(request, host, settings):
        return 403, "Requests from other sites may not change anything here.", "CROSS_SITE"
    length = request.headers.get("content-length", "")
    if length.isdecimal() and int(length) > _body_limit(request.scope):
        return 413, _too_large(request.scope), "REQUEST_ENTITY_TOO_LARGE"
    return None


def _body_limit(scope: Scope) -> int:
    return _LARGER_BODIES.get(scope["path"], MAX_BODY_BYTES)


def _too_large(scope: Scope) -> str:
    return f"The request is larger than {_body_limit(scope) // 1_000_000} MB."


def _is_cross_site(request: Request, host: str, settings: Settings) -> bool:
    """Browsers send at least one of these two headers; other programs send neither."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin not in (None, settings.team.public_url) and str(origin).lower().partition("://")[2] != host
