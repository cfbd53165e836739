"""CPU of the jobs that grow with use: python -m benchmarks.busy_day [--beside SRC] [JOB ...]

SRC is the src folder of another checkout, which is measured in turn with this one.
"""

import argparse
import asyncio
import json
import os
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import aiohttp

from benchmarks import servers
from benchmarks.exchange_speed import write_votes
from benchmarks.relay.upstream import MODELS, prompt

TOKENS, CONCURRENCY = 300, 16
SHORT_CALLS, PACED_CALLS, EARLIER_CALLS = 300, 48, 100_000
CASES, VOTES = 1_000, 100_000
KEY = f"sk-{os.urandom(32).hex()}"  # for a gateway that wants one

_COUNTING = """
import atexit, itertools, sys
from sqlalchemy import Engine, event
from arena.cli import main

statements = itertools.count()
event.listen(Engine, "before_cursor_execute", lambda *_: next(statements))
atexit.register(lambda: print(next(statements)))
main()
"""


class Used(NamedTuple):
    cpu_seconds: float
    peak_mb: float
    output: str


def measure(command: list[str], environment: dict[str, str], folder: Path) -> Used:
    with subprocess.Popen(
        command, env=environment, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(output)
    return Used(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)


def write_cases(path: Path, count: int) -> None:
    rows = (f'"{prompt(str(number), TOKENS, "Yes", at_once=True)}"\n' for number in range(count))
    path.write_text("prompt\n" + "".join(rows))


class Bench:
    """One checkout, with a home of its own."""

    def __init__(self, source: Path, home: Path, upstream_port: int) -> None:
        self.home, self._source = home, str(source.absolute())
        price = {"provider": "lab", "input_cost_per_mtok": 1, "output_cost_per_mtok": 1}
        self._settings = {
            "providers": {"lab": {"kind": "openai", "base_url": f"http://127.0.0.1:{upstream_port}/v1"}},
            "models": [{"name": name, **price} for name in MODELS],
            "budget": {"daily_usd": 1000},
        }
        (home / "config.json").write_text(json.dumps(self._settings))

    def server(self):
        return servers.arena(self.home, self._settings, PYTHONPATH=self._source)

    def command(self, *arguments: str, program: tuple[str, ...] = ("-m", "arena")) -> Used:
        line = [sys.executable, *program, "--config", "config.json", *arguments]
        return measure(line, {"ARENA_HOME": str(self.home), "PYTHONPATH": self._source}, self.home)

    def run_suite(self, cases: int, **options) -> Used:
        write_cases(self.home / "cases.csv", cases)
        self.command("suite", "add", str(cases), "cases.csv")
        flags = ("--yes", "--concurrency", str(CONCURRENCY))
        return self.command("suite", "run", str(cases), "--models", *MODELS, *flags, **options)


def milliseconds_a_call(server: servers.Running, count: int, *, at_once: bool) -> float:
    body = {
        "model": MODELS[0],
        "messages": [{"role": "user", "content": prompt("a", TOKENS, "Yes", at_once)}],
    }

    async def ask(session: aiohttp.ClientSession) -> None:
        async with session.post(f"http://127.0.0.1:{server.port}/v1/chat/completions", json=body) as reply:
            if (await reply.json())["usage"]["completion_tokens"] != TOKENS:
                sys.exit("An answer did not arrive whole.")

    async def ask_all() -> None:
        connector, headers = aiohttp.TCPConnector(limit=CONCURRENCY), {"Authorization": f"Bearer {KEY}"}
        async with aiohttp.ClientSession(connector=connector, headers=headers) as session:
            await asyncio.gather(*(ask(session) for _ in range(count)))

    before = server.cpu_seconds()
    asyncio.run(ask_all())
    return (server.cpu_seconds() - before) / count * 1000


def copy_calls_in(database: Path) -> None:
    with closing(sqlite3.connect(database)) as connection, connection:
        _, *rest = connection.execute("SELECT * FROM calls").fetchone()
        copies = ((os.urandom(12).hex(), *rest) for _ in range(EARLIER_CALLS))
        connection.executemany(f"INSERT INTO calls VALUES (?{', ?' * len(rest)})", copies)


def ledger(bench: Bench) -> str:
    with bench.server() as server:
        milliseconds_a_call(server, CONCURRENCY * 2, at_once=True)
        first = milliseconds_a_call(server, SHORT_CALLS, at_once=True)
        copy_calls_in(bench.home / "arena.db")
        later = milliseconds_a_call(server, SHORT_CALLS, at_once=True)
    return f"{first:.1f} ms a call, and {later:.1f} after {EARLIER_CALLS:,}: {later / first:.2f} times"


def milliseconds_a_paced_call(server: servers.Running) -> float:
    milliseconds_a_call(server, CONCURRENCY * 2, at_once=True)
    return milliseconds_a_call(server, PACED_CALLS, at_once=False)


def paced(bench: Bench) -> str:
    with bench.server() as server:
        return f"{milliseconds_a_paced_call(server):.1f} ms a call"


def suite(bench: Bench) -> str:
    few = CASES // 10
    counted = bench.run_suite(few + 1, program=("-c", _COUNTING))
    small, large = bench.run_suite(few), bench.run_suite(CASES)
    more_calls = (CASES - few) * len(MODELS)
    return (
        f"{large.cpu_seconds:.1f} s and {large.peak_mb:.0f} MB for {CASES:,} cases by {len(MODELS)}; "
        f"a further call takes {(large.cpu_seconds - small.cpu_seconds) / more_calls * 1000:.1f} ms and "
        f"{(large.peak_mb - small.peak_mb) / more_calls * 1000:.1f} kB; "
        f"{int(counted.output.split()[-1]) / (few + 1) / len(MODELS):.1f} statements a call"
    )


def importing(bench: Bench) -> str:
    write_votes(bench.home / "votes.csv", VOTES)
    bench.command("stats")  # so that the schema is made beforehand
    used = bench.command("import", "votes.csv")
    return f"{used.cpu_seconds:.1f} s and {used.peak_mb:.0f} MB for {VOTES:,} votes"


def waiting(bench: Bench) -> str:
    """The one figure that is wall time."""
    write_votes(bench.home / "votes.csv", VOTES)
    with bench.server() as server, ThreadPoolExecutor(1) as thread:
        milliseconds_a_call(server, 1, at_once=True)
        work, waits = thread.submit(bench.command, "import", "votes.csv"), []
        while not work.done():
            began = time.monotonic()
            milliseconds_a_call(server, 1, at_once=True)
            waits.append(time.monotonic() - began)
            time.sleep(0.1)
        work.result()
    return f"the slowest call beside an import of {VOTES:,} votes took {max(waits):.1f} s"


JOBS = {"ledger": ledger, "paced": paced, "suite": suite, "import": importing, "waiting": waiting}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    parser.add_argument("--beside", type=Path, metavar="SRC")
    arguments = parser.parse_args()
    sources = {"this": servers.ROOT / "src"} | ({"beside": arguments.beside} if arguments.beside else {})
    with servers.module("benchmarks.relay.upstream", "{port}") as upstream:
        for job in arguments.jobs:
            for name, source in sources.items():
                with servers.scratch() as home:
                    line = JOBS[job](Bench(source, home, upstream.port))
                print(f"{job}, {name}: {line} (load {os.getloadavg()[0]:.1f})", flush=True)


if __name__ == "__main__":
    main()
