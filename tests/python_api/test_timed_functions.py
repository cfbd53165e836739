"""Functions as contestants: several at a time, and timed."""

import asyncio
import threading
from itertools import count

import pytest

import arena
from arena.python_api import functions


@pytest.fixture
def suite(configure):
    configure()
    with arena.Arena(quiet=True) as lab:
        suite = lab.suite("numbers")
        suite.add([{"prompt": f"Say {number}", "expected": str(number)} for number in range(8)])
        yield suite


def answers(suite):
    return [row["answer"] for row in suite.rows()]


def test_several_run_at_a_time_and_each_answer_finds_its_case(suite):
    together = threading.Barrier(4, timeout=30)

    def app(case):
        together.wait()
        return str(12 // int(case.expected))

    assert suite.add_answers("app", app, concurrency=4)[0]["failed"] == 1
    assert answers(suite) == ["", "12", "6", "4", "3", "2", "2", "1"]


def test_async_functions_run_at_a_time_too(suite):
    together = asyncio.Barrier(4)

    async def app(case):
        await asyncio.wait_for(together.wait(), 30)
        return case.expected

    suite.add_answers("app", app, concurrency=4)
    assert answers(suite) == list("01234567")


def test_unasked_a_function_stays_on_the_callers_thread(suite):
    suite.add_answers("app", lambda _: threading.current_thread().name)

    assert set(answers(suite)) == {threading.current_thread().name}
    with pytest.raises(arena.InvalidInputError, match="from 1 to 32"):
        suite.add_answers("app", str, concurrency=0)


def test_ctrl_c_keeps_the_earlier_version(suite):
    def stopping(case):
        if case.expected == "5":
            raise KeyboardInterrupt
        return "new"

    suite.add_answers("app", ["old"] * 8)
    with pytest.raises(KeyboardInterrupt):
        suite.add_answers("app", stopping, concurrency=2)
    assert answers(suite) == ["old"] * 8


def test_new_times_are_taken_and_make_no_version_or_try(each_engine, suite, monkeypatch):
    def decided():
        (found,) = suite.decide("old", "app", checks="exact")
        return found["p95_ms"], found["version"], found["try_number"], found["cost_per_1000_usd"]

    for name in ("old", "app"):
        suite.add_answers(name, list("01234567"))
    assert decided() == (None, 1, 1, None)
    for seconds in (3, 1):
        monkeypatch.setattr(functions, "perf_counter", count(0, seconds).__next__)
        suite.add_answers("app", lambda case: case.expected)
        assert decided() == (seconds * 1000, 1, 1, None)
