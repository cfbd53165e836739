import asyncio
import json
import shutil
import threading
from _thread import interrupt_main
from pathlib import Path

import pandas
import pytest
from openai.types.chat import ChatCompletionMessage

import arena
from arena import progress
from tests.support.server import priced
from tests.support.stand_in import Answer
from tests.support.voting import command

CASES = [{"prompt": f"Say {number}", "expected": str(number)} for number in range(4)]


@pytest.fixture
def open_lab(provider, configure, empty_database):
    def opened(**sections):
        home = configure(models=[priced("kestrel")], **sections).home
        home.mkdir(exist_ok=True)
        shutil.copy(empty_database, home)
        return arena.Arena()

    provider.script("kestrel", Answer("1", usage=(10, 1000)))
    return opened


@pytest.fixture
def suite(open_lab):
    with open_lab() as lab:
        suite = lab.suite("numbers")
        suite.add(CASES)
        yield suite


def column(suite, key):
    return [row[key] for row in suite.rows()]


def test_a_function_that_raises_fails_that_case_alone(suite, capsys):
    suite.add_answers("app", lambda case: str(6 // int(case.expected)))
    assert column(suite, "answer") == ["", "6", "3", "2"]
    assert "1 × <lambda> raised ZeroDivisionError" in capsys.readouterr().err
    result = suite.check(lambda case, output: 1 / (int(output) - 3) != 0)
    assert column(suite, "passed") == [False, True, False, True]
    assert "ZeroDivisionError" in column(suite, "check_reason")[2]
    assert "ZeroDivisionError" in str(result)


def test_what_a_function_may_return(suite):
    async def later():
        await asyncio.sleep(0)
        return "awaited"

    call = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": '{"id": 7}'}}
    message = ChatCompletionMessage(role="assistant", tool_calls=[call])
    values = [
        None,
        {"city": "Oslo"},
        message,
        later(),
        iter(["a", None, "b"]),
        7,
        {"tool_calls": [call]},
        "ok",
    ]
    suite.add([f"More {number}" for number in range(4)])
    suite.add_answers("app", lambda case: values.pop(0))
    assert column(suite, "answer") == ["", '{"city": "Oslo"}', "", "awaited", "ab", "7", "", "ok"]
    assert [at for at, calls in enumerate(column(suite, "tool_calls")) if calls] == [2, 6]
    assert suite.check(lambda case, output: bool(output.tool_calls))[0]["passed"] == 2


def test_functions_run_on_the_callers_thread_inside_a_running_loop(suite):
    threads = set()

    async def cell():
        suite.add_answers("app", lambda case: threads.add(threading.current_thread()) or "1")
        return suite.check(lambda case, output: threads.add(threading.current_thread()) or output == "1")

    assert asyncio.run(cell())[0]["passed"] == 4
    assert threads == {threading.current_thread()}


@pytest.mark.parametrize(
    ("mistake", "complaint"),
    [
        (lambda suite: suite.add_answers("app", ["1"]), "4 cases, and the list has 1 answer"),
        (lambda suite: suite.add_answers("app", "1234"), "or a list"),
        (lambda suite: suite.add_answers("app", lambda: "1"), r"must take \(case\)"),
        (lambda suite: suite.check(lambda output: True), r"must take \(case, output\)"),
        (lambda suite: suite.check(lambda case, output: (False, "why")), "must return True or False"),
        (lambda suite: suite.check(lambda case, output: 0.1), "must return True or False"),
        (lambda suite: suite.run("kestrel", max_cost=float("nan")), "max_cost"),
        (lambda suite: suite.run("kestrel", concurrency=0), "concurrency"),
        (lambda suite: suite.decide("app", [len]), "by name"),
        (lambda suite: suite.add([{"words": "Hello"}]), 'columns={"prompt": "NAME"}'),
    ],
)
def test_a_mistake_is_explained_and_loses_nothing(suite, mistake, complaint):
    suite.add_answers("app", list("0123"))
    with pytest.raises(arena.InvalidInputError, match=complaint):
        mistake(suite)
    assert column(suite, "answer") == list("0123")


def test_a_run_keeps_to_its_cap_and_carries_on(suite, provider):
    assert suite.run("kestrel", dry_run=True, max_tokens=1000)[0]["calls"] == 4
    assert not provider.requests
    capped = suite.run("kestrel", max_cost=0.025, max_tokens=1000)
    assert (capped.ending, capped.cost_usd) == ("over_budget", 0.02)
    assert suite.run(["kestrel"]).ending == "finished"
    assert len(provider.requests) == 4


def test_without_a_cap_the_daily_budget_holds(open_lab, provider):
    with open_lab(budget={"daily_usd": 0.015}) as lab:
        lab.suite("numbers").add(CASES)
        assert lab.suite("numbers").run("kestrel", max_tokens=1000).ending == "over_budget"
    assert len(provider.requests) == 1
    with pytest.raises(arena.ArenaError, match="closed"):
        lab.suite("numbers")


@pytest.mark.parametrize(
    ("presses", "said"),
    [(1, "1 of 4 calls done. Spent $0.01."), (2, "0 of 4 calls done. Spent at most $0.082")],
)
def test_ctrl_c_finishes_the_calls_in_flight_and_a_second_aborts_them(
    suite, provider, capsys, monkeypatch, presses, said
):
    hold = threading.Event()
    slow = Answer("1 2", hold=hold, usage=(10, 1000))
    provider.script("kestrel", lambda body: interrupt_main() or slow, Answer("1"))
    monkeypatch.setattr(
        progress, "finishing_in_words", lambda _: (hold.set if presses == 1 else interrupt_main)() or ""
    )
    with pytest.raises(KeyboardInterrupt):
        suite.run("kestrel", concurrency=1)
    hold.set()
    assert len(provider.requests) == 1
    assert said in capsys.readouterr().err
    assert suite.run("kestrel")[0]["done"] == 2 + presses


def test_ctrl_c_never_mixes_two_versions_of_a_function(suite):
    def stopping(text):
        def app(case):
            if case.expected == "2":
                raise KeyboardInterrupt
            return text

        return app

    for text in ("first", "second"):
        with pytest.raises(KeyboardInterrupt):
            suite.add_answers("app", stopping(text))
        assert column(suite, "answer") == ["first", "first"]


def test_a_decision_grades_new_answers_by_the_last_function(suite):
    suite.add_answers("app", list("0123"))
    suite.check(lambda case, output: output == case.expected)
    decision = suite.decide(current="app", candidates=["kestrel"])
    frame = pandas.DataFrame(decision)
    assert frame[["checks_passed", "checks_current_passed"]].to_numpy().tolist() == [[1, 4]]
    assert decision.choice is None
    assert str(decision).startswith(decision.details.headline)


def test_a_frame_goes_in_and_the_rows_are_those_of_the_export(suite):
    frame = pandas.DataFrame({"text": ["One", "Two"], "reply": ["1", None], "expected": [1, None]})
    suite.add(frame.convert_dtypes(), columns={"prompt": "text"}, answers={"reply": "today"})
    assert suite.cases()[-1].expected is None
    command("suite", "export", "numbers", "rows.jsonl")
    assert suite.rows() == [json.loads(line) for line in Path("rows.jsonl").read_text().splitlines()]
    assert pandas.DataFrame(suite.rows())["answer"][0] == "1"


def test_text_stays_text_in_a_notebook_and_a_terminal(suite):
    suite.add_answers("<b>app</b>", ["<script>x()</script>\x1b[2J"] * 4)
    for result in (suite.rows(), suite.check("exact")):
        assert "&lt;b&gt;app" in result._repr_html_()
        assert "<script" not in result._repr_html_()
        assert "\x1b" not in repr(result)


def test_a_question_keeps_its_functions_while_another_is_tried(suite):
    suite.add_answers("old", lambda case: case.expected)
    suite.add_answers("new", lambda case: "Wrong")
    suite.decide("old", "new", checks=lambda case, output: output == case.expected)
    assert [row["rate"] for row in suite.check(lambda case, output: True)] == [1, 1]

    assert command("decide", suite.name, "--json")["candidates"][0]["checks"]["rate"] == 0
    assert suite.check(lambda case, output: not output, dry_run=True)[0]["rate"] == 0
    suite.add_answers("new", lambda case: "Also wrong")

    assert [(row["checks_rate"], row["version"]) for row in suite.decide()] == [(0, 2)]
    assert [row["version"] for row in suite.history()] == [2, 1]
