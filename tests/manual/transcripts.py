"""Runs the commands that a page of the manual shows, and can write their output back into it."""

import re
import shlex
import subprocess
from pathlib import Path

from tests.support.server import ARENA

ROOT = Path(__file__).parents[2]

_BLOCK = re.compile(r"(?<=```console\n).*?(?=```)", re.DOTALL)
_PROGRESS = re.compile(r"(?m)^[\w ]+: [\d,]+ of [\d,]+\n")  # a terminal shows a bar instead
_SECRET = re.compile(r"(?m)(?<=[/ ])([\w-]{6})[\w-]{30,}$")


def output_of(command, code=0):
    """Runs it in a shell, as a reader would, so that a missing quote shows."""
    done = subprocess.run(
        ["sh", "-c", re.sub(r"^arena ", lambda _: f"{shlex.join(ARENA)} ", command)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=1800,
    )
    assert done.returncode == code, done.stdout
    return _SECRET.sub(r"\1…", _PROGRESS.sub("", done.stdout)).replace(str(Path.cwd()), "…")


class Transcript:
    def __init__(self, name, first_block=0):
        self._path = ROOT / name
        self._text = self._path.read_text("utf-8")
        self._waiting = _BLOCK.findall(self._text)[first_block:]
        self._taken = []

    def snippets(self, language):
        return re.findall(rf"```{language}\n(.*?)```", self._text, re.DOTALL)

    def run_next(self, gate_code=0):
        """Runs the next console block. `gate_code` is the exit code of a command with `--require`."""
        commands = re.findall(r"(?m)^\$ (.*)", self._waiting.pop(0))
        outputs = [output_of(command, gate_code if "--require" in command else 0) for command in commands]
        self._taken.append("\n".join(map("$ {}\n{}".format, commands, outputs)))
        return self._taken[-1]

    def save(self):
        assert not self._waiting
        taken = iter(self._taken)
        self._path.write_text(_BLOCK.sub(lambda _: next(taken), self._text), "utf-8")
