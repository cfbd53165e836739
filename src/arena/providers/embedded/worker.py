"""The process that fetches and serves one model.

It reads a `WorkerJob` from standard input, writes an `Update` a line, and ends when standard input closes,
which also happens when Arena is killed.
"""

import os
import signal
import sys
import threading

import msgspec

from arena.errors import ArenaError
from arena.providers.embedded.progress import UPDATE_MARK, State, Update, WorkerJob


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Arena decides when its models stop
    job = msgspec.json.decode(sys.stdin.buffer.readline(), type=WorkerJob)
    # On Windows, a read that waits on standard input itself blocks the loading of native libraries.
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_serve, args=(job,), daemon=True).start()
    os.read(lifeline, 1)
    os._exit(0)


def _serve(job: WorkerJob) -> None:
    try:
        from arena.providers.embedded.fetch import fetch
        from arena.providers.embedded.llama import LlamaServer

        weights = fetch(job.source, _report)
        _send(Update("loading"))
        server = LlamaServer(job.source, weights, job.api_key, job.threads)
        _send(Update("ready", address=server.address, context_tokens=server.context_tokens()))
        threading.Event().wait()
    except Exception as error:  # noqa: BLE001 - whatever it was, Arena must hear of it
        cause = error.message if isinstance(error, ArenaError) else f"{type(error).__name__}: {error}"
        _send(Update("failed", cause=cause))
        os._exit(1)


def _report(state: State, done_bytes: int, total_bytes: int) -> None:
    _send(Update(state, done_bytes, total_bytes))


def _send(update: Update) -> None:
    sys.stdout.buffer.write(b"\n" + UPDATE_MARK + msgspec.json.encode(update) + b"\n")
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
