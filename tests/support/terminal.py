"""The command: in this process, or in one of its own with pipes or on a pseudo-terminal."""

import json
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest
from typer.testing import CliRunner

from arena.cli.app import run_command
from tests.support.client import eventually
from tests.support.server import ARENA

_STYLE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def arena(*arguments, code=0, stdin=""):
    """Runs the command in this process, which is fifty times as quick as `arena_process`."""
    done = invoke(lambda: run_command(list(map(str, arguments))), stdin)
    assert done.returncode == code, done.stderr
    return done


def arena_process(*arguments, code=0, stdin=""):
    done = subprocess.run(
        [*ARENA, *arguments], input=stdin, capture_output=True, encoding="utf-8", timeout=600
    )
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr
    return done


def invoke(work, stdin=""):
    """Runs a command with a workspace of its own, as another process would have. Two cannot run at once."""
    # In a thread, since Playwright keeps an event loop running in this one.
    with CliRunner().isolation(stdin) as (output, errors, _), ThreadPoolExecutor(1) as thread:
        try:
            thread.submit(work).result()
        except SystemExit as ending:
            code = ending.code or 0
        sys.stdout.flush()
        sys.stderr.flush()
        return subprocess.CompletedProcess((), code, output.getvalue().decode(), errors.getvalue().decode())


def arena_json(*arguments, **options):
    return json.loads(arena(*arguments, "--json", **options).stdout)


@contextmanager
def running(*arguments, **options):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*ARENA, *arguments], encoding="utf-8", **streams | options) as process:
        try:
            yield process
        finally:
            process.kill()


class Terminal:
    def __init__(self, process, descriptor):
        self.process = process
        self._descriptor = descriptor
        self._received = b""
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with suppress(OSError):  # Linux reports the end of a terminal as an error
            while data := os.read(self._descriptor, 65536):
                self._received += data

    @property
    def raw(self):
        return self._received.decode(errors="ignore")

    @property
    def text(self):
        """All that was ever drawn, without styles."""
        return _STYLE.sub("", self.raw).replace("\r", "")

    def wait_for(self, text):
        eventually(lambda: text in self.text or not self._reader.is_alive(), 60)
        assert text in self.text

    def type(self, keys):
        os.write(self._descriptor, keys.encode())

    def exit_code(self):
        code = self.process.wait(60)
        self._reader.join(10)
        assert "Traceback" not in self.text
        return code


@contextmanager
def in_terminal(*arguments, columns=100, rows=20, stdin=None):
    """It is the command's controlling terminal, so a typed Ctrl-C is a signal."""
    termios, fcntl = pytest.importorskip("termios"), pytest.importorskip("fcntl")
    ours, theirs = os.openpty()
    options = {
        "stdin": theirs if stdin is None else stdin,
        "stdout": theirs,
        "stderr": theirs,
        "env": os.environ | {"TERM": "xterm", "COLUMNS": str(columns), "LINES": str(rows), "PYTHONUTF8": "1"},
        "start_new_session": True,
        "preexec_fn": lambda: fcntl.ioctl(1, termios.TIOCSCTTY, 0),
    }
    try:
        with running(*arguments, **options) as process:
            os.close(theirs)
            yield Terminal(process, ours)
    finally:
        os.close(ours)
