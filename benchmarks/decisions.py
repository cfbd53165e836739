"""Checks, a review's votes and the Decision tab, at 500 cases by 6 and at ten times as many."""

import json
import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psutil

from benchmarks import servers
from tests.support.client import Client
from tests.support.server import lab_config
from tests.support.stand_in import StandIn
from tests.support.suites import SuiteApi

NAMES = [f"v{number}" for number in range(6)]
REPEATS = 30
ANSWER = "The parcel left our warehouse yesterday, and should be with you within two working days. " * 6


def add_suite(client: Client, cases: int) -> SuiteApi:
    rows = (
        {"prompt": f"Where is order {case}?", "expected": case}
        | {name: f"{name}: {ANSWER} {case}" for name in NAMES}
        for case in range(cases)
    )
    query, content = {"suite": f"{cases} cases", "answers": NAMES}, "\n".join(map(json.dumps, rows))
    reply = client.post("/api/suite-files", params=query, content=content, timeout=600)
    return SuiteApi(client, reply.json()["suite"]["id"])


def cpu_ms(server: psutil.Process, work: Callable[[], object], repeats: int = 1) -> float:
    """The server's, for one go."""
    began = sum(server.cpu_times()[:2])
    for _ in range(repeats):
        work()
    return (sum(server.cpu_times()[:2]) - began) * 1000 / repeats


def vote_ms(server: psutil.Process, suite: SuiteApi) -> float:
    states = [suite.sitting()]

    def vote() -> None:
        first, *held = states[-1]["order"]
        states.append(suite.sitting("/choices", cardId=first, choice="tie", held=held))

    spent = cpu_ms(server, vote, REPEATS)
    suite.sitting("/end")
    return spent


def wall_ms(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def measure(client: Client, server: psutil.Process, cases: int) -> dict[str, float]:
    suite = add_suite(client, cases)
    checks = {"checks": ["number", "not-icontains:sorry", r"regex:\d+$"]}
    question = {"current": NAMES[0], "candidates": NAMES[1:], "by": ["checks", "people"]}
    found = {"first reading": cpu_ms(server, suite.page), "vote, with no question": vote_ms(server, suite)}
    found["three checks"] = cpu_ms(
        server, partial(client.post, f"{suite.address}/checks", json=checks, timeout=600)
    )
    client.put(f"{suite.address}/decision", json=question, timeout=600).raise_for_status()
    found["vote, for a question"] = vote_ms(server, suite)
    found["tab, first after a review"] = cpu_ms(server, suite.page)
    found["tab"] = cpu_ms(server, suite.page, REPEATS)
    return found | {"tab, by the clock": statistics.median(wall_ms(suite.page) for _ in range(REPEATS))}


def after_a_start(home: Path, config: dict[str, object], cases: int) -> float:
    """The wall time of the Decision tab, as the first suite that a new server opens."""
    with servers.arena(home, config) as server, Client(f"http://127.0.0.1:{server.port}") as client:
        found = next(suite for suite in client.get("/api/suites").json() if suite["prompts"] == cases)
        return wall_ms(SuiteApi(client, found["id"]).page)


def main() -> None:
    with StandIn() as provider, servers.scratch() as home:
        config = lab_config(provider)
        with servers.arena(home, config) as server, Client(f"http://127.0.0.1:{server.port}") as client:
            # The first warms up.
            _, small, large = (measure(client, server.process, cases) for cases in (50, 500, 5000))
        for found, cases in ((small, 500), (large, 5000)):
            found["tab, after a start, by the clock"] = after_a_start(home, config, cases)
    for name, spent in small.items():
        print(f"{name}: {spent:,.0f} ms, then {large[name]:,.0f} ms: {large[name] / spent:.1f} times")
    print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")


if __name__ == "__main__":
    main()
