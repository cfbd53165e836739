"""`make run` on a system for which the embedded models have no build."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.server import started

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent
UV_WITHOUT_THE_WHEEL = """#!/bin/sh
case "$*" in *"[local]"*) echo "xllamacpp has no wheels with a matching platform tag" >&2; exit 1;; esac
echo "$*" >> installed
"""
ARENA_WITHOUT_THE_EXTRA = f"""#!{sys.executable}
import sys
sys.modules["xllamacpp"] = None
from arena.cli import main
main()
"""


@pytest.fixture
def checkout():
    for name in ("Makefile", "pyproject.toml", "requirements.lock"):
        shutil.copy(ROOT / name, name)
    programs = Path(".venv/bin")
    programs.mkdir(parents=True)
    for name, text in {"uv": UV_WITHOUT_THE_WHEEL, "arena": ARENA_WITHOUT_THE_EXTRA}.items():
        (programs / name).write_text(text)
        (programs / name).chmod(0o755)


def test_it_starts_without_them_and_says_so(checkout):
    with started(["make", "run", "ARGS=--port 0"]) as arena:
        assert arena.get("/").status_code == 200
        assert "installed without the embedded models" in arena.output()
        assert "Arena starts without the embedded models" in arena.output()

    assert Path("installed").read_text().endswith("--editable .\n")


def test_asking_for_them_by_name_still_fails(checkout):
    command = [".venv/bin/arena", "serve", "--local", "--port", "0"]

    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)

    assert (ended.returncode, '"local" extra' in ended.stderr) == (1, True)
