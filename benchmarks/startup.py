"""How long the offline commands take, beside `import openai`; and what a server costs before any prompt.

python -m benchmarks.startup [--open-webui PROGRAM]
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import servers
from benchmarks.relay import open_webui

ROUNDS = 15
RESTARTS = 3
IDLE_SECONDS = 2
COMMANDS = {
    "import openai": ["-c", "import openai"],
    "arena --help": ["-m", "arena", "--help"],
    "arena route": ["-m", "arena", "route", "Why does this Python test hang?"],
}


def seconds(arguments: list[str], home: Path) -> float:
    started = time.perf_counter()
    command = [sys.executable, *arguments]
    subprocess.run(command, env={"ARENA_HOME": str(home)}, cwd=home, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def report_commands(home: Path) -> None:
    rounds = [[seconds(command, home) for command in COMMANDS.values()] for _ in range(ROUNDS)]
    best = [min(times) for times in zip(*rounds, strict=True)]
    for name, time_taken in zip(COMMANDS, best, strict=True):
        print(f"{name:14} {time_taken:.2f} s  {time_taken / best[0]:.0%}", flush=True)


def report_server(name: str, serve: Callable[[], AbstractContextManager[servers.Running]]) -> None:
    """The first start makes the database, and the others find it."""
    starts = []
    for _ in range(1 + RESTARTS):
        with serve() as server:
            time.sleep(IDLE_SECONDS)
            starts.append((server.seconds_to_first_page, server.memory_mb()))
    wait, memory = map(median, zip(*starts[1:], strict=True))
    print(f"{name:14} first page after {wait:.2f} s ({starts[0][0]:.2f} s when new), {memory:.0f} MB idle")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--open-webui", type=Path, metavar="PROGRAM")
    peer = parser.parse_args().open_webui
    with servers.scratch() as home:
        report_commands(home)
        report_server("arena serve", partial(servers.arena, home, {}))
    if peer:
        with servers.scratch() as home, servers.module("benchmarks.relay.upstream", "{port}") as upstream:
            report_server("Open WebUI", partial(open_webui.serve, peer, home, upstream.port))
    print(f"load {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
