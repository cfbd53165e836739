"""A user's own HTTP service, on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.support.stand_in import Received


class Reply(NamedTuple):
    body: object = ""  # bytes go as they are, and anything else as JSON
    status: int = 200
    headers: dict = {}  # noqa: RUF012


class Program(ThreadingHTTPServer):
    """`reply` takes a request's body. It gives a `Reply`, an answer, or None to drop the connection."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests = []
        self.reply = lambda body: body["question"]
        self.url = f"http://127.0.0.1:{self.server_port}/ask"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Arena may hang up on a reply that is late or too large."""

    def entry(self, name="rag", **more):
        """For `programs` in the settings."""
        return {
            "name": name,
            "url": self.url,
            "body": {"question": "{{prompt}}"},
            "answer": "result.text",
        } | more


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(Received(self.path, self.headers, body))
        if (reply := self.server.reply(body)) is None:
            return
        reply = reply if isinstance(reply, Reply) else Reply({"result": {"text": reply}})
        is_raw = isinstance(reply.body, bytes)
        data = reply.body if is_raw else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        usual = {"content-type": "text/plain" if is_raw else "application/json", "content-length": len(data)}
        for name, value in (usual | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
