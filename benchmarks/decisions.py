"""Checks, their tables, a review's votes and the Decision tab, at 500 cases by 6 and at ten times as many."""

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


def text_row(case: int) -> dict[str, object]:
    return {"expected": case} | {name: f"{name}: {ANSWER} {case}" for name in NAMES}


def add_suite(client: Client, name: str, cases: int, row: Callable[[int], dict[str, object]]) -> SuiteApi:
    rows = ({"prompt": f"Where is order {case}?"} | row(case) for case in range(cases))
    query, content = {"suite": name, "answers": NAMES}, "\n".join(map(json.dumps, rows))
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


def both_ms(server: psutil.Process, work: Callable[[], object]) -> tuple[float, float]:
    began = time.perf_counter()
    return cpu_ms(server, work), (time.perf_counter() - began) * 1000


def measure(client: Client, server: psutil.Process, cases: int) -> dict[str, float]:
    suite = add_suite(client, f"{cases} cases", cases, text_row)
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


def after_a_start(home: Path, config: dict[str, object], name: str) -> tuple[float, float]:
    """The CPU time and the wall time of the Decision tab, as the first suite that a new server opens."""
    with servers.arena(home, config) as server, Client(f"http://127.0.0.1:{server.port}") as client:
        found = next(suite for suite in client.get("/api/suites").json() if suite["name"] == name)
        return both_ms(server.process, SuiteApi(client, found["id"]).page)


def field_row(case: int) -> dict[str, object]:
    """An invoice with ten fields. Each contestant has one of them wrong in a tenth of the cases."""
    items = [{"name": f"Part {at}", "price": case + at, "count": at} for at in range(3)]
    right = {"items": items} | {f"field_{at}": f"Value {case}" for at in range(7)}
    answers = (right | {f"field_{at}": "Other"} if case % 10 == at else right for at in range(len(NAMES)))
    return {"expected": right} | dict(zip(NAMES, map(json.dumps, answers), strict=True))


def label_row(case: int) -> dict[str, object]:
    """One of 50 labels, named in a sentence. Each contestant takes every seventh for the next."""
    said = (f"This is about topic {(case + (case % 7 == at)) % 50}, I think." for at in range(len(NAMES)))
    return {"expected": f"topic {case % 50}"} | dict(zip(NAMES, said, strict=True))


def tables(client: Client, server: psutil.Process, cases: int) -> dict[str, float]:
    """Grades every answer and makes the table, and then decides with a requirement."""
    found = {}
    for table, row, check, limit in (
        ("fields", field_row, "json", "field:field_1>=95%"),
        ("labels", label_row, "label", "recall:topic 1>=80%"),
    ):
        suite = add_suite(client, f"{cases} {table}", cases, row)
        checking = partial(client.post, f"{suite.address}/checks", json={"checks": [check]}, timeout=600)
        found[table], found[f"{table}, by the clock"] = both_ms(server, checking)
        assert all(each[table] for each in checking().json()["contestants"])
        question = {"current": NAMES[0], "candidates": NAMES[1:], "must": [limit]}
        client.put(f"{suite.address}/decision", json=question, timeout=600).raise_for_status()
    return found


def main() -> None:
    with StandIn() as provider, servers.scratch() as home:
        config = lab_config(provider)
        with servers.arena(home, config) as server, Client(f"http://127.0.0.1:{server.port}") as client:
            # The first warms up.
            _, small, large = (
                measure(client, server.process, cases) | tables(client, server.process, cases)
                for cases in (50, 500, 5000)
            )
        for found, cases in ((small, 500), (large, 5000)):
            for kind in ("cases", "fields", "labels"):
                job = f"tab of {kind}, after a start"
                found[job], found[f"{job}, by the clock"] = after_a_start(home, config, f"{cases} {kind}")
    for name, spent in small.items():
        print(f"{name}: {spent:,.0f} ms, then {large[name]:,.0f} ms: {large[name] / spent:.1f} times")
    print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")


if __name__ == "__main__":
    main()
