import csv
import json
from pathlib import Path

from sqlalchemy import select

from arena.store.tables import named_answers
from tests.support.endpoint import stored
from tests.support.logs import conversation, json_lines
from tests.support.server import priced
from tests.support.suites import SuiteApi, judge_preferring
from tests.support.voting import command

ROWS = [
    {"prompt": "Same", "category": "json", "old": '{"a": 1, "b": 2}', "new": '{"b":2,"a":1}'},
    {"prompt": "River", "expected": "Ebro", "old": "Swift Ebro", "new": "=ÉBRO <b>"},
    {"prompt": "Blank", "old": "Here", "new": ""},
]


def recorded(client, rows=ROWS):
    file = "".join(json.dumps(row) + "\n" for row in rows)
    reply = client.post("/api/suite-files?suite=Ours&answers=old&answers=new", content=file)
    return SuiteApi(client, reply.json()["suite"]["id"])


def grid(suite, path="", **query):
    reply = suite.client.post(f"{suite.address}/answers{path}", params=query)
    assert reply.status_code == 200, reply.text
    return reply.json()


def numbers(suite, **query):
    return [row["case"] for row in grid(suite, **query)["rows"]]


def test_filters_search_votes_and_reasons(each_engine, serve):
    suite = recorded(serve())
    state = suite.sitting()
    card = next(card for card in state["cards"] if "River" in str(card))
    suite.choose(card, "a" if "Swift" in card["a"]["html"] else "b", reason="It names it")
    assert grid(suite, search="nowhere")["counts"] == {"all": 0, "differ": 0, "failed": 0, "lost": 0}
    assert numbers(suite, show="lost") == []
    suite.sitting("/end")

    found = grid(suite)
    assert found["counts"] == {"all": 3, "differ": 2, "failed": 1, "lost": 1}
    assert [numbers(suite, show=show) for show in ("differ", "failed", "lost")] == [[2, 3], [3], [2]]
    assert (numbers(suite, search="ébro"), numbers(suite, category="json")) == ([2], [1])
    assert found["rows"][0]["cells"][1]["sameAs"] == "old"
    assert [(cell["wins"], cell["losses"]) for cell in found["rows"][1]["cells"]] == [(1, 0), (0, 1)]
    detail = grid(suite, "/2", show="differ")
    assert (detail["previous"], detail["next"]) == (None, 3)
    assert detail["opinions"] == [
        {"by": "You", "verdict": "old over new", "words": "It names it", "modelLabelled": False}
    ]
    assert "<b>" not in detail["answers"][1]["html"]


def test_only_the_answers_that_were_shown_count_as_read(serve):
    client = serve()
    suite = recorded(client, [{"prompt": f"Q{number}", "old": "a", "new": "b"} for number in range(30)])
    page = client.get(f"/suites/{suite.id}/answers").text
    assert "Q1" not in page
    assert stored(select(named_answers)) == []

    quick = grid(suite, page=9, atOnce=True)
    assert (quick["page"], quick["counts"], len(quick["rows"])) == (2, None, 5)
    assert len(stored(select(named_answers))) == 10
    assert suite.sitting()["left"] == 25


def test_an_export_has_checks_and_stays_text_in_a_spreadsheet(serve):
    suite = recorded(serve())
    command("suite", "check", "ours", "--check", "contains")
    command("suite", "export", "ours", "out.csv")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))

    assert [(row["case"], row["contestant"], row["passed"]) for row in rows[2:4]] == [
        ("2", "old", "true"),
        ("2", "new", "false"),
    ]
    assert (rows[3]["answer"], rows[5]["error"]) == ("'=ÉBRO <b>", "It gave no answer.")
    assert len(stored(select(named_answers))) == len(rows) == 6
    assert [(column["passed"], column["checked"]) for column in grid(suite)["contestants"]] == [
        (1, 1),
        (0, 1),
    ]


def test_an_export_has_tool_calls_and_costs(serve):
    serve(models=[priced("tern")])
    command("suite", "add", "Shop", json_lines([conversation(1)]))
    command("suite", "export", "shop", "out.jsonl")
    row = json.loads(Path("out.jsonl").read_text())

    assert (row["prompt"], row["contestant"], row["passed"], row["cost_usd"]) == (
        "Where is order A-1?",
        "logged",
        None,
        0.0005,
    )
    assert row["tool_calls"] == [{"name": "look_up", "arguments": {"id": "A-1"}}]


def test_a_judges_words_and_an_earlier_answer_can_be_read(serve, provider):
    provider.script("owl", judge_preferring("Swift"))
    suite = SuiteApi.made(serve(), 1)
    suite.run("kestrel", "heron")
    command("suite", "judge", "birds", "--judge", "owl", "--yes")
    command("suite", "run", "birds", "--models", "heron", "--fresh", "--yes")
    detail = grid(suite, "/1")

    assert sorted(answer["contestant"] for answer in detail["answers"]) == [
        "heron",
        "heron (earlier answer)",
        "kestrel",
    ]
    assert [(said["modelLabelled"], said["words"][:15]) for said in detail["opinions"]] == [
        (True, "I weighed both.")
    ] * 2


def test_a_teammate_who_may_review_cannot_read_names(serve_team):
    team = serve_team()
    suite, cleo = recorded(team.admin), team.join("cleo", may_automate=True)
    team.admin.patch(suite.address, json={"openToTeam": True})

    assert [
        cleo.post(f"{suite.address}/{path}").status_code for path in ("answers", "answers/1", "export")
    ] == [403] * 3
    assert "Ebro" not in cleo.get(f"/suites/{suite.id}/cases/2").text
