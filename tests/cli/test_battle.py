import re
import sqlite3
import threading
from contextlib import closing

import pytest

from arena.core import prompt_key
from tests.support.client import eventually
from tests.support.server import priced
from tests.support.stand_in import Answer
from tests.support.terminal import arena, arena_json, in_terminal

BOTH = ("--models", "kestrel", "heron")
QUESTION = "Which is best?"


@pytest.fixture(autouse=True)
def lab(provider, configure):
    """Worst cases: kestrel one cent, heron two, tern nothing."""
    provider.script("kestrel", Answer("I am Kestrel. Light scatters.", reasoning="Rayleigh."))
    provider.script("heron", Answer("Short waves bend."))
    provider.script("tern", Answer("It just is."))
    models = [priced("kestrel"), priced("heron", 0, 20)]

    def with_settings(**sections):
        configure(models=models, runtime={"max_output_tokens": 1000}, **sections)

    with_settings()
    return with_settings


@pytest.fixture
def query(tmp_path):
    def rows(sql):
        with closing(sqlite3.connect(tmp_path / "home/arena.db")) as database, database:
            return database.execute(sql).fetchall()

    return rows


@pytest.mark.parametrize(
    "words",
    [
        "Why? --models kestrel heron tern",
        "--models kestrel heron tern Why?",
        "--models kestrel heron tern --max-tokens 9 Why?",
        "--models=kestrel heron --models tern -",
        "--max-tokens 9 --models kestrel --models heron tern Why? --no-store",
    ],
)
def test_models_are_listed_with_spaces(words, provider):
    responses = arena_json("battle", *words.split(), stdin="Why?")["responses"]

    assert [response["model"] for response in responses] == ["kestrel", "heron", "tern"]
    assert {request.body["messages"][0]["content"] for request in provider.requests} == {"Why?"}


@pytest.mark.parametrize(
    ("words", "cause"),
    [("--models kestrel heron tern", "prompt is missing"), ("Why? --models kestrel", "2 to 4 models")],
)
def test_a_forgotten_prompt_or_model_sends_nothing(words, cause, provider):
    assert cause in arena("battle", *words.split(), code=2).stderr
    assert provider.requests == []


def test_one_failure_keeps_the_other_answer(provider):
    provider.script("kestrel", Answer(status=400, error="Not today"))

    done = arena("battle", "Why?", *BOTH, code=1)

    assert "## heron\n\nShort waves bend.\n" in done.stdout
    assert re.search("kestrel · .*Not today", done.stderr)


@pytest.mark.parametrize("flags", [(), ("--no-store",)])
def test_a_budget_that_covers_only_one_sends_neither(lab, provider, query, flags):
    lab(budget={"daily_usd": 0.025})

    responses = arena_json("battle", "Why?", *BOTH, *flags, code=3)["responses"]

    assert [response["error_code"] for response in responses] == ["OVER_DAILY_BUDGET"] * 2
    assert provider.requests == query("SELECT * FROM calls") == query("SELECT * FROM threads") == []


def test_all_get_the_limit_that_the_dearest_can_afford(lab, provider):
    lab(router={"max_cost_usd": 0.012})

    arena("battle", "Why?", *BOTH)

    assert [request.body["max_tokens"] for request in provider.requests] == [600, 600]


@pytest.mark.parametrize("flags", [(), ("--no-store",)])
def test_a_terminal_is_blind_until_the_vote(query, flags):
    with in_terminal("battle", "Why?", *BOTH, *flags) as terminal:
        terminal.wait_for(QUESTION)
        assert not re.search(r"kestrel|heron|rayleigh|\$|tokens", terminal.text, re.IGNORECASE)
        assert re.search("Response A ─+ │ Response B", terminal.text)
        assert arena_json("history")["calls"] == []
        heron = "A" if re.search(r"^Short waves bend\. +│", terminal.text, re.MULTILINE) else "B"
        terminal.type("c\n")
        terminal.wait_for("There is no finished answer C.")
        terminal.type(f"{heron.lower()}\n")
        assert terminal.exit_code() == 0

    assert f"{heron}: heron · 10 tokens in" in terminal.text
    assert query(
        """SELECT model_id, v.blind, hidden FROM votes v JOIN comparisons c ON c.id = v.comparison_id
        JOIN placings p ON vote_id = v.id JOIN entries e ON e.comparison_id = c.id AND e.position = p.position
        JOIN contestants m ON m.id = contestant_id WHERE place = 1"""
    ) == [("heron", 1, 0)]


def test_no_store_leaves_no_text_or_digest_in_any_file(tmp_path):
    (tmp_path / "prompt").write_text("Zanzibar?")
    with (
        (tmp_path / "prompt").open() as piped,
        in_terminal("battle", "-", *BOTH, "--no-store", stdin=piped) as terminal,
    ):
        terminal.wait_for(QUESTION)
        terminal.type("tie\n")
        assert terminal.exit_code() == 0

    kept = b"".join(path.read_bytes() for path in (tmp_path / "home").iterdir())
    assert "Your vote is saved: A = B." in terminal.text
    assert not re.search(f"Zanzibar|scatters|Rayleigh|Short waves|{prompt_key('Zanzibar?')}".encode(), kept)
    assert arena_json("stats")["cost_usd"] == 0.00015


@pytest.mark.parametrize(("columns", "side_by_side"), [(100, True), (60, False)])
def test_long_answers_are_shown_whole(provider, query, columns, side_by_side):
    for model in ("kestrel", "heron"):
        provider.script(model, Answer("".join(f"Line {at}.\n" for at in range(90))))

    with in_terminal("battle", "Why?", *BOTH, columns=columns) as terminal:
        terminal.wait_for(QUESTION)
        terminal.type("skip\n")
        assert terminal.exit_code() == 0

    final = terminal.text.rpartition("Response A ")[2]
    assert all(final.count(f"Line {at}.") == 2 for at in range(90))
    assert ("│" in final) == side_by_side
    assert (query("SELECT hidden FROM comparisons"), query("SELECT * FROM votes")) == ([(0,)], [])


def test_with_one_answer_there_is_no_vote_and_the_reason_comes_after_the_reveal(provider):
    provider.script("kestrel", Answer(status=400, error="Kestrel rests"))

    with in_terminal("battle", "Why?", *BOTH) as terminal:
        assert terminal.exit_code() == 1

    before, _, after = terminal.text.partition("A vote needs two finished answers.")
    assert "Kestrel" not in before
    assert "Kestrel rests" in after


@pytest.mark.parametrize(("flags", "stays_hidden"), [((), 1), (("--no-store",), 0)])
def test_ctrl_c_stops_and_books_both(provider, query, flags, stays_hidden):
    for model in ("kestrel", "heron"):
        provider.script(model, Answer("Light scatters a lot", hold=threading.Event(), hold_after=3))

    with in_terminal("battle", "Why?", *BOTH, *flags) as terminal:
        eventually(lambda: len(provider.requests) == 2, 60)
        terminal.wait_for("Light")
        terminal.type("\x03")
        assert terminal.exit_code() == 130

    assert "\x1b[?25h" in terminal.raw.rpartition("\x1b[?25l")[2], "the cursor is back"
    assert not re.search("kestrel|heron", terminal.text)
    assert query("SELECT state FROM calls") == [("stopped",)] * 2
    assert query("SELECT hidden FROM comparisons") == [(stays_hidden,)]
    assert arena_json("stats")["cost_usd"] == 0.03


def test_ctrl_c_at_the_question_leaves_the_vote_to_the_browser(serve):
    with in_terminal("battle", "Why?", *BOTH) as terminal:
        terminal.wait_for(QUESTION)
        terminal.type("\x03")
        assert terminal.exit_code() == 130

    browser = serve()
    (turn,) = browser.thread({"threadId": re.search(r"thread=(\w+)", terminal.text)[1]})["rounds"]
    assert browser.vote(turn, responseId=turn["responses"][0]["id"]).status_code == 200


def test_what_a_killed_unstored_battle_hid_is_revealed_after_a_day(query):
    with in_terminal("battle", "Why?", *BOTH, "--no-store") as terminal:
        terminal.wait_for(QUESTION)
    query("UPDATE comparisons SET created_at = datetime(created_at, '-25 hours')")

    arena("run", "Why?", "--no-store")

    assert query("SELECT hidden FROM comparisons") == [(0,)]


@pytest.mark.real_models
def test_the_real_embedded_models_fight():
    responses = arena_json("battle", "Who wrote Hamlet?", "--local", "--max-tokens", "20")["responses"]

    assert [response["model"] for response in responses] == ["smollm2-360m", "smollm2-135m"]
    assert all(
        response["text"] and response["usage"]["output_tokens"] and response["cost_usd"] == 0
        for response in responses
    )
