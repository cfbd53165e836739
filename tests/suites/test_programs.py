"""A program in a decision: when it is asked again, and what its answers then become."""

from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from itertools import count
from pathlib import Path

import pytest
from sqlalchemy import func, select

import arena as library
from arena.errors import InvalidInputError
from arena.store.tables import calls, responses
from arena.suites.running import runs
from tests.support.deciding import suite_of, write_cases
from tests.support.endpoint import stored
from tests.support.program import Program, Reply
from tests.support.suites import SuiteApi
from tests.support.terminal import arena, arena_json
from tests.support.voting import command

CASES = 24
QUESTION = ("--answers", "old", "--current", "old", "--candidates", "rag", "--check", "exact")


def number(body):
    return int(body["question"].split()[-1])


def right_but_for(*wrong, answer="Wrong"):
    return lambda body: answer if number(body) in wrong else f"It is {number(body)}"


def write(cases=CASES, **columns):
    write_cases(
        cases, lambda at: f"It is {at}" * (at > 11) or "No", expected=lambda at: f"It is {at}", **columns
    )


@pytest.fixture
def program(configure):
    with Program() as service:
        service.reply = right_but_for()
        configure(programs=[service.entry(cost_per_call=0.002)])
        write()
        yield service


def decide(*flags, question=QUESTION, code=0):
    return arena_json("decide", "cases.csv", *question, *flags, "--yes", code=code)["candidates"][0]


def facts(candidate):
    return candidate["verdict"], candidate["version"], candidate["try_number"]


def test_changed_answers_are_the_next_version_and_unchanged_ones_use_no_try(each_engine, program):
    first, again = decide(), decide()
    assert (facts(first), facts(again), len(program.requests)) == (("yes", 1, 1), ("yes", 1, 1), 2 * CASES)
    assert (again["cost_per_1000_usd"], again["answered_at"] > first["answered_at"]) == (2, True)

    program.reply = right_but_for(3)
    said = arena("decide", "cases.csv", *QUESTION, "--yes").stdout
    assert "rag#1" in said
    assert facts(decide()) == ("yes", 2, 2)
    assert arena_json("suite", "diff", "cases", "rag")["broke"] == [4]
    assert [each["passed"] for each in arena_json("suite", "history", "cases")["versions"]] == [24, 23]
    assert stored(select(func.sum(calls.c.cost))) == [(4 * CASES * Decimal("0.002"),)]
    assert [each["calls"] for each in arena_json("stats")["by_model"]] == [4 * CASES]
    assert "rag#1" in arena("suite", "export", "cases", "all.csv").stdout + Path("all.csv").read_text()


def test_a_failure_is_an_answer_whatever_its_words(program):
    ticket = count()
    program.reply = lambda body: right_but_for(0, answer=Reply(f"Error {next(ticket)}", 500))(body)
    first, again = decide(), decide()
    assert (first["failures"], facts(first), facts(again)) == (1, ("yes", 1, 1), ("yes", 1, 1))

    program.reply = right_but_for()
    assert decide()["version"] == 2


def test_an_outage_gives_no_verdict_and_loses_nothing(each_engine, program):
    decide()
    program.reply = right_but_for(5, 6, answer=Reply("", 502))
    broken = arena_json("decide", "cases.csv", *QUESTION, "--yes", "--require", "yes", code=1)

    assert (broken["choice"], broken["candidates"][0]["reason"]) == (None, "partial")
    assert "has answered 22 cases so far" in broken["caveats"][0]
    assert arena_json("verdict", "old", "rag", "--suite", "cases")["verdict"] == "undecided"
    assert (
        command("suite", "check", "cases", "--models", "rag", "--json")["contestants"][0]["passed"] == CASES
    )

    program.reply = right_but_for()
    program.requests.clear()
    arena("suite", "run", "cases", "--models", "rag", "--yes")
    assert sorted(number(each.body) for each in program.requests) == [5, 6]
    assert facts(decide()) == ("yes", 1, 1)


@pytest.mark.parametrize("has_answered", [False, True])
def test_answers_from_before_and_after_an_outage_are_never_mixed(program, has_answered):
    if has_answered:
        decide()
    program.reply = right_but_for(5, answer=Reply("", 504))
    assert decide(code=1)["verdict"] == "undecided"
    program.reply = right_but_for(*range(6, CASES))

    edited = decide()
    assert (edited["verdict"], edited["version"], edited["checks"]["passed"]) == ("undecided", 2, 6)


def test_a_command_that_asks_nothing_gives_no_verdict_on_stale_answers(program):
    decide()
    rows = stored(select(func.count()).select_from(responses))

    assert decide("--dry-run")["verdict"] == "undecided"
    assert "Yes" not in arena("decide", "cases.csv", *QUESTION, "--yes", "--max-cost", "0", code=3).stdout
    assert (len(program.requests), stored(select(func.count()).select_from(responses))) == (CASES, rows)
    assert arena_json("verdict", "old", "rag", "--suite", "cases")["verdict"] == "yes"


def test_a_budget_is_not_passed(program, configure):
    configure(programs=[program.entry(cost_per_call=0.002)], budget={"daily_usd": 0.021})

    assert (decide(code=3)["verdict"], len(program.requests)) == ("undecided", 10)


@pytest.mark.parametrize(
    "question",
    [
        ("--answers", "old", "--current", "rag", "--candidates", "old", "--check", "exact"),
        (*QUESTION, "--by", "people"),
        (*QUESTION, "--by", "checks", "--by", "people"),
    ],
)
def test_as_the_current_one_or_by_votes_only_fresh_asks_again(program, question):
    def versions(*flags):
        found = arena_json("decide", "cases.csv", *question, *flags, "--yes")
        return max(found["current_figures"]["version"], found["candidates"][0]["version"]), len(
            program.requests
        )

    assert versions() == (1, CASES)
    program.reply = right_but_for(3)
    assert versions() == (1, CASES)
    assert versions("--fresh") == (2, 2 * CASES)
    assert versions("--fresh") == (2, 3 * CASES)


def test_a_version_that_is_named_by_number_is_never_called(program):
    decide()
    against_itself = ("--current", "rag#1", "--candidates", "rag", "--check", "exact")
    with pytest.raises(InvalidInputError, match="--models rag --fresh"):
        command("decide", "cases.csv", *against_itself, "--yes")
    program.reply = right_but_for(3)
    arena("suite", "run", "cases", "--models", "rag", "--fresh", "--yes")
    write(CASES + 5)
    program.requests.clear()

    found = decide("--fresh", question=against_itself)
    assert (found["version"], found["worse"], found["level"], len(program.requests)) == (2, 1, 23, CASES)
    with pytest.raises(InvalidInputError, match="earlier version"):
        command("suite", "run", "cases", "--models", "rag#1", "--yes")


def test_added_cases_are_answered_by_the_same_version(program):
    decide()
    write(CASES + 5)
    found = decide()

    assert (found["version"], found["answers"], found["verdict"]) == (1, CASES + 5, "yes")


def test_the_current_one_is_asked_again_where_a_field_has_changed(program, configure):
    configure(programs=[program.entry(body={"question": "{{prompt}}", "user": "{{customer}}"})])
    question = ("--answers", "old", "--current", "rag", "--candidates", "old", "--check", "exact")
    with pytest.raises(InvalidInputError, match='the field "customer"'):
        command("decide", "cases.csv", *question, "--yes")
    write(customer=lambda _: "Ann")
    decide(question=question)
    write(customer=lambda at: "Ann" if at else "Bob", note=lambda _: "New")
    decide(question=question)

    assert [each.body for each in program.requests[CASES:]] == [{"question": "Question 0", "user": "Bob"}]


def test_a_program_that_has_left_the_settings_gets_no_verdict_on_old_answers(program, configure):
    decide()
    configure()

    with pytest.raises(InvalidInputError, match="name it rag#1"):
        command("decide", "cases.csv", *QUESTION, "--yes")
    assert decide(question=(*QUESTION[:5], "rag#1", *QUESTION[6:]))["verdict"] == "yes"


@pytest.mark.parametrize(("price", "figure"), [({}, None), ({"cost_per_call": 0}, 0)])
def test_a_cost_that_is_not_given_is_unknown(each_engine, program, configure, price, figure):
    configure(programs=[program.entry(**price)])

    assert decide()["cost_per_1000_usd"] == figure


def test_a_missing_key_is_asked_for_before_any_call(program, configure):
    configure(programs=[program.entry(headers_env={"Authorization": "RAG_TOKEN"})])

    with pytest.raises(InvalidInputError, match="Set RAG_TOKEN"):
        command("decide", "cases.csv", *QUESTION, "--yes")
    assert not program.requests


def test_a_round_that_a_dead_process_left_open_is_closed(program, monkeypatch):
    decide()
    program.reply = right_but_for(3)
    with monkeypatch.context() as patched:
        patched.setattr(runs, "close_rounds", lambda *_: None)
        assert decide()["verdict"] == "undecided"
    arena("suite", "run", "cases", "--models", "rag", "--yes")

    assert arena_json("suite", "diff", "cases", "rag")["broke"] == [4]
    assert len(program.requests) == 2 * CASES


def test_two_decisions_at_once_each_get_their_verdict(program):
    decide()
    program.reply = right_but_for(3)

    def from_python(_):
        with library.Arena(quiet=True) as lab:
            return facts(lab.suite("cases").decide()[0])

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(from_python, range(3))) == [("yes", 2, 2)] * 3


def test_a_model_that_joins_later_is_paid_for_once(program, provider):
    decide()
    for _ in range(2):
        decide(question=(*QUESTION[:6], "kestrel", *QUESTION[6:]))

    assert (len(program.requests), len(provider.requests)) == (3 * CASES, CASES)


def test_on_the_page_each_question_asks_once(program, serve):
    decide()
    client = serve(programs=[program.entry(cost_per_call=0.002)])
    suite, program.reply = suite_of(client), right_but_for(3)
    address = f"{suite.address}/decision"

    assert client.post(f"{address}/quote", json={}).json() is None
    assert [client.put(address, json={}).json()["choice"] for _ in range(2)] == [None, None]
    assert client.post(f"{address}/quote", json={}).json()["calls"] == CASES
    client.post(f"{address}/run", json={})
    suite.ending()
    assert client.get(address).json()["candidates"][0]["version"] == 2
    assert (client.get(address).json()["choice"], client.post(f"{address}/quote", json={}).json()) == (
        "rag",
        None,
    )


def test_in_a_team_members_call_only_shared_programs(program, serve_team):
    team = serve_team(programs=[program.entry(), program.entry("open")], team={"shared_programs": ["open"]})
    member = team.join("cy", may_automate=True)
    theirs, admins = SuiteApi.made(member), SuiteApi.made(team.admin)
    chat = {"model": "rag", "messages": [{"role": "user", "content": "Question 1"}]}

    assert [each["id"] for each in member.get("/api/models").json()["programs"]] == ["open"]
    refusals = [
        theirs.start("rag"),
        member.put(f"{theirs.address}/decision", json={"current": "open", "candidates": ["rag"]})
        and member.post(f"{theirs.address}/decision/run", json={}),
        member.post("/v1/chat/completions", json=chat),
        member.post(
            "/api/arena/turns", json={"prompt": "Question 1", "threadId": None, "models": [{"id": "rag"}]}
        ),
    ]
    assert ([each.status_code for each in refusals], program.requests) == ([403] * 4, [])
    assert "3 of 3 calls done" in theirs.run("open")
    assert "3 of 3 calls done" in admins.run("rag")
    assert "It is 1" in team.admin.post("/v1/chat/completions", json=chat).text


def test_a_blind_round_hides_a_program_and_its_key(program, serve, monkeypatch, caplog):
    monkeypatch.setenv("RAG_TOKEN", "Bearer quietlysecrettoken")
    program.reply = lambda body: (
        Reply({"error": "Bad quietlysecrettoken"}, 500) if number(body) else "I am rag-v2-beta."
    )
    client = serve(programs=[program.entry("rag-v2-beta", headers_env={"Authorization": "RAG_TOKEN"})])
    suite = SuiteApi.made(client, 2)

    assert "status 500: Bad [key]" in suite.run("rag-v2-beta", "kestrel")
    assert "name hidden" in str(suite.sitting())
    assert "rag-v2-beta" not in str(suite.sitting())
    assert "quietlysecret" not in str(stored(select(responses))) + caplog.text


def test_versions_and_an_open_round_survive_a_backup(program, monkeypatch):
    decide()
    program.reply = right_but_for(3)
    decide()
    program.reply = right_but_for(5, answer=Reply("", 502))
    decide(code=1)
    arena("export", "all.jsonl")
    monkeypatch.setenv("ARENA_HOME", "elsewhere")
    arena("import", "all.jsonl", "--yes")

    assert arena_json("suite", "diff", "cases", "rag")["broke"] == [4]
    program.reply = right_but_for(3)
    assert facts(decide()) == ("yes", 2, 2)
