"""One model's process, watched from a thread.

llama.cpp aborts on some damaged files, prints to the terminal and cannot be interrupted, and a conversion
would starve the event loop. In a process of its own it can do none of that to Arena.
"""

import asyncio
import secrets
import subprocess
import sys
import threading
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace

import msgspec

from arena.errors import ArenaError
from arena.providers.embedded.progress import UPDATE_MARK, LoadProgress, Update, WorkerJob
from arena.providers.embedded.sources import ModelSource

FAILURE_CODE = "EMBEDDED_MODEL_FAILED"
MAX_CAUSE_LENGTH = 1500

_LOAD_ERROR = "error loading model: "
_FAILURES = {
    "downloading": "could not be downloaded",
    "converting": "could not be converted",
    "loading": "could not be loaded",
    "ready": "is no longer running",
}


class Runner:
    def __init__(self, source: ModelSource, threads: int) -> None:
        self.source = source
        self.api_key = secrets.token_urlsafe(32)
        self.context_tokens = source.context_tokens
        self.progress = LoadProgress("loading", "")
        self._address = ""
        self._settled: Future[None] = Future()
        self._settled.set_running_or_notify_cancel()  # so a waiter that gives up cannot cancel it for all
        self._stopping = False
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "arena.providers.embedded.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # out of reach of the terminal's Ctrl-C
        )
        job = WorkerJob(source, self.api_key, threads)
        self._watcher = threading.Thread(target=self._watch, args=(job,), name=source.id, daemon=True)
        self._watcher.start()

    async def address(self) -> str:
        await asyncio.wrap_future(self._settled)
        if self.progress.state == "failed":
            raise ArenaError(self.progress.message, code=FAILURE_CODE)
        return self._address

    def stop(self) -> None:
        self._stopping = True
        self._process.kill()
        self._watcher.join(timeout=5)

    def _watch(self, job: WorkerJob) -> None:
        process = self._process
        assert process.stdin is not None
        assert process.stdout is not None
        printed: deque[str] = deque(maxlen=20)
        cause = ""
        with suppress(OSError), process:  # a process that ended at once has closed its pipe
            process.stdin.write(msgspec.json.encode(job) + b"\n")
            process.stdin.flush()
            for line in process.stdout:
                if line.startswith(UPDATE_MARK):
                    update = msgspec.json.decode(line.removeprefix(UPDATE_MARK), type=Update)
                    if update.state == "failed":
                        cause = update.cause
                    else:
                        printed.clear()
                        self._apply(update)
                elif line.strip():
                    printed.append(line.decode(errors="replace"))
        self._fail(cause or f"Its process ended with status {process.wait()}.", printed)

    def _apply(self, update: Update) -> None:
        if update.state == "ready":
            self._address, self.context_tokens = update.address, update.context_tokens
        if update.total_bytes:
            self.progress = LoadProgress(update.state, "", update.done_bytes, update.total_bytes)
        else:
            self.progress = replace(self.progress, state=update.state)
        if update.state == "ready":
            self._settled.set_result(None)

    def _fail(self, cause: str, printed: deque[str]) -> None:
        if self._stopping:
            cause = "Arena stopped it."
        elif self.progress.state == "loading":
            # llama.cpp's exception says only that loading failed; a line that it printed says why.
            cause = next((line.partition(_LOAD_ERROR)[2] for line in printed if _LOAD_ERROR in line), cause)
        cause = " ".join(cause.split())[:MAX_CAUSE_LENGTH].rstrip(".")
        what = _FAILURES[self.progress.state]
        self.progress = replace(self.progress, state="failed", message=f"{self.source.name} {what}: {cause}.")
        if not self._settled.done():
            self._settled.set_result(None)
