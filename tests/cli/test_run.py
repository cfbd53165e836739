import json
import re
import signal
import subprocess
import threading
from contextlib import ExitStack

import pytest

from tests.support.client import eventually
from tests.support.server import priced
from tests.support.stand_in import Answer
from tests.support.terminal import arena, arena_json, arena_process, in_terminal, running

HOSTILE = "a\x1b[2Jb\x1b]8;;http://x\x07c\x9b1m [red]d[/red] <http://e/%1b%5d0;f> [g](http://h) List<i> &#12;"


@pytest.fixture
def kestrel(provider, configure):
    """Scripts the one model. Its worst case is two cents."""

    def script(*answers, **sections):
        provider.script("kestrel", *answers)
        configure(models=[priced("kestrel")], runtime={"max_output_tokens": 2000}, **sections)

    return script


def test_a_pipe_gets_the_text_and_standard_error_the_figures(kestrel, serve):
    kestrel(Answer("# Light\n**scatters**", usage=(1200, 50)))

    done = arena("run", "Why?")

    assert done.stdout == "# Light\n**scatters**\n"
    assert re.fullmatch(r"kestrel · 1,200 tokens in, 50 out · [\d.]+ s · \$0.0005\n", done.stderr)
    assert [thread["title"] for thread in serve().get("/api/arena/threads").json()] == ["Why?"]


def test_a_character_that_the_output_cannot_encode_does_not_lose_the_answer(kestrel, monkeypatch):
    kestrel(Answer("天 is sky"))
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")

    assert arena_process("run", "Why?").stdout == "? is sky\n"


def test_json_is_exact(kestrel):
    kestrel(Answer(HOSTILE + "\x7f é", reasoning="Hm.", usage=(12, 50)))

    printed = arena("run", "Why?", "--json").stdout
    result = json.loads(printed)

    assert printed.strip().isprintable()
    assert (result["model"], result["text"], result["reasoning"]) == ("kestrel", HOSTILE + "\x7f é", "Hm.")
    assert (result["usage"]["input_tokens"], result["usage"]["output_tokens"]) == (12, 50)
    assert (result["cost_usd"], result["cost_is_bound"], result["error"]) == (0.0005, False, None)


def test_a_failure_exits_one_and_still_prints_the_object(kestrel):
    kestrel(Answer(status=400, error="No \x1b[2J way"))

    done = arena("run", "Why?", "--json", code=1)
    result = json.loads(done.stdout)

    assert (result["error"], result["cost_usd"], result["usage"]["input_tokens"]) == (
        "No \x1b[2J way",
        0,
        None,
    )
    assert "\x1b" not in done.stderr


def test_a_refusal_exits_three_and_sends_nothing(kestrel, provider):
    kestrel(budget={"daily_usd": 0.01})

    result = arena_json("run", "Why?", "--allow-over-budget", code=3)

    assert (result["error_code"], result["cost_usd"]) == ("OVER_DAILY_BUDGET", 0)
    assert provider.requests == []


def test_a_named_model_is_fitted_or_refused_but_never_swapped(provider, configure):
    provider.script("big")
    models = [priced("small", 0, 1, tier="haiku"), priced("big", tier="opus")]

    configure(models=models, router={"max_cost_usd": 0.007})
    arena("run", "Hi", "--model", "big")
    configure(models=models, router={"max_cost_usd": 0.001})
    arena("run", "Hi", "--model", "big", code=3)

    assert [(request.body["model"], request.body["max_tokens"]) for request in provider.requests] == [
        ("big", 700)
    ]


def test_ollama_alone_is_enough(provider, monkeypatch):
    provider.script("llama3:70b")
    provider.script("llama3:8b")
    monkeypatch.setenv("OLLAMA_HOST", provider.url)

    assert arena_json("run", "hello")["model"] == "llama3:8b"


def test_with_no_key_it_names_the_variable():
    assert "ANTHROPIC_API_KEY" in arena("run", "hello", code=1).stderr


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        (["-"], " \n", "empty"),
        (["-"], "a\0b", "not plain text"),
        (["Hi", "--model", "kestrl"], "", "kestrel"),
    ],
)
def test_bad_input_exits_two(kestrel, arguments, stdin, cause):
    kestrel()

    assert cause in arena("run", *arguments, stdin=stdin, code=2).stderr


def test_a_terminal_gets_markdown_and_no_control_character(kestrel):
    kestrel(Answer(f"**Bold**\n\n{HOSTILE}\n\nEnd."))

    with in_terminal("run", "Why?", columns=200) as terminal:
        assert terminal.exit_code() == 0

    assert "\x1b[1mBold" in terminal.raw
    assert not re.search(r"\x1b]|\x1b\[2J|[\x07\x0c\x9b]", terminal.raw)
    assert all(each in terminal.text for each in ("[red]d[/red]", "g (http://h)", "List<i>", "End."))


@pytest.mark.parametrize("flags", [(), ("--no-store",)])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_call_and_books_it(kestrel, provider, number, flags):
    kestrel(Answer("One two", hold=threading.Event()))

    with running("run", "Why?", *flags) as process:
        assert process.stdout.read(3) == "One"
        process.send_signal(number)
        assert process.wait(30) == 128 + number
        assert process.stderr.read().endswith("at most $0.02 · Stopped.\n")

    eventually(lambda: provider.disconnects == 1)
    (call,) = arena_json("history")["calls"]
    assert (call["status"], call["cost_usd"], call["cost_is_bound"]) == ("stopped", 0.02, True)


def test_a_closed_pipe_ends_it_quietly_and_books_it(kestrel):
    kestrel(Answer("word " * 1500, delay=0.02))

    with running("run", "Why?") as process:
        process.stdout.read(1)
        process.stdout.close()
        process.wait(20)
        assert process.stderr.read() == ""

    assert [call["status"] for call in arena_json("history")["calls"]] == ["stopped"]


def test_a_killed_process_stays_booked(kestrel, provider):
    kestrel(Answer("One two", hold=threading.Event()), budget={"daily_usd": 0.03})

    with running("run", "Why?") as process:
        process.stdout.read(1)
        process.kill()

    assert "at most $0.02" in arena("history").stdout
    arena("run", "Why?", code=3)
    assert len(provider.requests) == 1


def test_of_ten_processes_racing_for_five_cents_two_go_out(each_engine, kestrel, provider):
    hold = threading.Event()
    kestrel(Answer("One two", hold=hold, usage=(0, 2000)), budget={"daily_usd": 0.05})

    with ExitStack() as stack:
        racers = [
            stack.enter_context(running("run", "-", *["--no-store"] * (at % 2), stdin=subprocess.PIPE))
            for at in range(10)
        ]
        for racer in racers:
            racer.stdin.write("Why?")
            racer.stdin.close()
        eventually(
            lambda: sum(racer.poll() is not None for racer in racers) + len(provider.requests) >= 10, 300
        )
        hold.set()
        assert sorted(racer.wait(60) for racer in racers) == [0] * 2 + [3] * 8

    stats = arena_json("stats")
    assert (len(provider.requests), stats["calls"], stats["cost_usd"]) == (2, 2, 0.04)
