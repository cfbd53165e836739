"""Outside services on loopback: a real OpenID provider, and stand-ins for Arcjet and PostHog."""

import fcntl
import gzip
import json
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import uvicorn
from arcjet.proto.decide.v1alpha1 import decide_pb2
from arcjet.proto.decide.v1alpha1.decide_connect import DecideServiceASGIApplication
from fastapi import FastAPI, Request
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse, Response

from arena.web.serving import address_of, listen
from tests.support.client import eventually
from tests.support.postgres import free_port

_TOOLS = Path(__file__).parents[2] / ".tools"
BROWSER_AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"


def _tool(name, inside):
    """The Makefile installs it, once."""
    with (_TOOLS.parent / "Makefile").open() as makefile:
        fcntl.flock(makefile, fcntl.LOCK_EX)  # another worker may want the same tool
        subprocess.run(["make", "--silent", "-C", _TOOLS.parent, f".tools/{name}/.ready"], check=True)
    return _TOOLS / name / inside


@contextmanager
def openid_provider(*users):
    port = free_port()
    command = [_tool("oidc", "bin/oidc-provider-mock"), "--port", str(port), "--require-nonce", "true"]
    claims = [part for user in users for part in ("--user-claims", json.dumps(user))]
    url = f"http://127.0.0.1:{port}"

    def is_up():
        with suppress(httpx2.TransportError):
            return httpx2.get(f"{url}/.well-known/openid-configuration", trust_env=False).is_success

    with subprocess.Popen([*command, *claims], stdout=sys.stderr) as process:
        try:
            eventually(is_up, 60)
            yield url
        finally:
            process.terminate()


@contextmanager
def serving(app):
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_level="error"))
    with listen("127.0.0.1", 0) as listener:
        url = address_of(listener)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


class Arcjet:
    """Allows everything, until a test sets `reason`."""

    def __init__(self):
        self.requests, self.reason = [], None
        self.app = DecideServiceASGIApplication(self)

    async def decide(self, request, _):
        self.requests.append(request)
        conclusion = decide_pb2.CONCLUSION_DENY if self.reason else decide_pb2.CONCLUSION_ALLOW
        return decide_pb2.DecideResponse(
            decision={"id": "1", "conclusion": conclusion, "reason": self.reason}
        )

    async def report(self, *_):
        return decide_pb2.ReportResponse()


class PostHog:
    """Keeps the server's `events`, and the bodies that a browser sends."""

    def __init__(self):
        self.events, self.from_browser = [], []
        app = self.app = FastAPI()
        app.add_middleware(
            CORSMiddleware,
            allow_origin_regex=".*",
            allow_headers=["*"],
            allow_methods=["*"],
            allow_credentials=True,
        )
        config = {"sessionRecording": {"endpoint": "/s/"}, "heatmaps": True, "supportedCompression": []}

        @app.post("/i/v1/{kind}/events")
        async def take(request: Request):
            self.events += (await request.json())["batch"]
            return {"results": {}}

        @app.get("/static/{path:path}")
        def script(path: str):
            return FileResponse(_tool("posthog-js", "node_modules/posthog-js/dist") / Path(path).name)

        @app.get("/array/{token}/{name}")
        def settings(name: str):
            return config if name == "config" else Response(status_code=404)

        @app.post("/{path:path}")
        async def record(request: Request):
            body = await request.body()
            self.from_browser.append((gzip.decompress(body) if body[:2] == b"\x1f\x8b" else body).decode())
            return config

    def named(self, name):
        return [event for event in self.events if event["event"] == name]
