"""Arena on loopback: in a thread of this process, or as the real command."""

import asyncio
import re
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path

from uvicorn.loops.auto import auto_loop_factory

from arena.web.serving import Server, address_of, listen
from arena.workspace import open_workspace
from tests.support.client import Client, eventually

ARENA = (sys.executable, "-m", "arena")


def lab_config(provider, **sections):
    """Settings whose one provider, `lab`, is the stand-in. Its models are free unless priced."""
    return {"providers": {"lab": {"kind": "openai", "base_url": provider.url}}, **sections}


def priced(name, input_rate=0, output_rate=10, **more):
    """An entry for `models`. By default 1,000 output tokens cost one cent."""
    return {
        "name": name,
        "provider": "lab",
        "input_cost_per_mtok": input_rate,
        "output_cost_per_mtok": output_rate,
        **more,
    }


@contextmanager
def in_thread(settings, port=0):
    started = Future()

    async def run():
        try:
            async with open_workspace(settings) as workspace:
                server = Server(workspace)
                started.set_result(server)
                await server.serve([listener])
        except Exception as error:  # noqa: BLE001 - handed to the test's own thread
            started.set_exception(error)

    def run_as_the_command_does():
        with asyncio.Runner(loop_factory=auto_loop_factory()) as runner:
            runner.run(run())

    with listen("127.0.0.1", port) as listener:
        url = address_of(listener)
        thread = threading.Thread(target=run_as_the_command_does)
        thread.start()
        server = started.result()
        try:
            with Client(url) as client:
                client.app = server.config.app
                yield client
        finally:
            server.should_exit = True
            thread.join()


def in_process(*arguments, **options):
    return started([*ARENA, "serve", "--port", "0", *arguments], **options)


@contextmanager
def started(command, patience=120, **options):
    """Runs a command that serves. The client has the `process`, and `output()` for what it has printed."""
    with tempfile.TemporaryDirectory() as folder, (Path(folder) / "output").open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, **options)
        output = Path(log.name).read_text
        try:
            eventually(lambda: "Arena is at " in output() or process.poll() is not None, patience)
            assert process.poll() is None, output()
            with Client(re.search(r"Arena is at (\S+)", output())[1]) as client:
                client.process, client.output = process, output
                client.get("/healthz")
                yield client
        finally:
            process.terminate()
            process.wait(30)
