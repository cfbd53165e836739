import json
import re
from collections import Counter
from datetime import timedelta
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pytest

from arena.suites.review import reviews
from tests.support.server import priced
from tests.support.stand_in import Answer
from tests.support.suites import WORDS, SuiteApi, script_birds
from tests.support.terminal import arena, arena_json


@pytest.fixture
def client(serve):
    return serve()


def answered(client, *models, prompts=3):
    suite = SuiteApi.made(client, prompts)
    suite.run(*models or ("kestrel", "heron"))
    return suite


def board(client):
    return client.get("/api/leaderboard").json()


def pair_of(card):
    return frozenset(card[side]["html"] for side in "ab")


def test_a_sitting_holds_no_name_and_no_id_that_could_be_matched(provider, client):
    provider.script("kestrel", Answer("I am Kestrel.", reasoning="Secret thoughts"))
    suite = answered(client, "kestrel", "heron", "tern")

    states = [suite.sitting(), suite.vote_for("Brisk", 5)]
    text = json.dumps(states) + client.get(f"/suites/{suite.id}/review").text

    assert not re.search("kestrel|heron|\\btern|Secret", text, re.IGNORECASE)
    assert set(re.findall("[0-9a-f]{24}", json.dumps(states))) == {
        each for state in states for each in state["order"]
    }


def test_nothing_outside_moves_until_the_sitting_ends(each_engine, client):
    suite = answered(client)
    doors = ("/api/leaderboard", "/leaderboard", "/usage", "/api/export?format=csv")
    before = [client.get(door).text for door in doors]

    suite.vote_for("Swift", 3, reason="Shorter")

    assert [client.get(door).text for door in doors] == before
    assert 'id="calls"' not in before[2]
    assert "Swift" not in suite.page() + suite.report()
    assert "3 votes in reviews that are still open" in suite.page()

    revealed = suite.sitting("/end")

    assert [(each[each["choice"]], each["reason"]) for each in revealed] == [("kestrel", "Shorter")] * 3
    first = board(client)["models"][0]
    assert (first["model"], first["wins"], first["calls"]) == ("kestrel", 3, 3)
    assert suite.sitting("/end") == []


@pytest.mark.slow
def test_single_calls_and_named_answers_stay_out_of_history_and_exports(provider, serve):
    script_birds(provider, usage=(10, 1000))
    client = serve(models=[priced("kestrel"), priced("heron")])
    suite = answered(client)
    suite.vote_for("Swift", 1)
    suite.sitting("/end")

    history = arena_json("history")
    council = ZipFile(BytesIO(client.get("/api/export?format=council").content))

    assert (history["calls"], history["hidden"]["calls"]) == ([], 6)
    assert arena_json("stats")["cost_usd"] == 0.06
    assert not any(b"Swift" in council.read(name) for name in council.namelist())


@pytest.mark.slow
def test_each_pair_comes_once_spread_over_prompts_and_sides(client):
    suite, cards = answered(client, *WORDS, prompts=10), []
    while waiting := suite.sitting()["cards"]:
        cards.append(waiting[0])
        suite.choose(waiting[0], "skip" if len(cards) % 4 == 0 else "tie")
        if len(cards) == 15:
            suite.sitting("/end")

    assert len(cards) == len(set(map(pair_of, cards))) == 30
    assert len({card["prompt"] for card in cards[:10]}) == 10
    assert len(Counter(re.search("Swift|Patient|Brisk", card["a"]["html"])[0] for card in cards)) == 3


def test_undo_removes_the_vote_and_brings_its_card_back(each_engine, client):
    suite = answered(client)
    card = suite.sitting()["cards"][0]
    suite.choose(card, "a")

    assert suite.choose(card, "a")["votes"] == 1
    assert (
        client.post(
            f"{suite.address}/sitting/choices", json={"cardId": card["id"], "choice": "b"}
        ).status_code
        == 409
    )
    state = suite.sitting("/undo")

    assert (state["cards"][0], state["votes"], state["canUndo"]) == (card, 0, False)
    assert suite.sitting("/end") == []
    assert board(client)["votes"] == 0


def test_an_abandoned_sitting_loses_no_vote(each_engine, client, serve, monkeypatch):
    suite = answered(client)
    suite.vote_for("Swift", 2)

    assert SuiteApi(serve(), suite.id).sitting()["votes"] == 2
    monkeypatch.setattr(reviews, "ABANDONED_AFTER", timedelta(0))
    suite.page()
    assert board(client)["votes"] == 2


def test_deleting_a_suite_keeps_its_votes(each_engine, client):
    suite = answered(client)
    suite.vote_for("Swift", 2)

    client.delete(suite.address)

    assert board(client)["votes"] == 2
    assert "Question" not in client.get("/api/export").text


def test_it_says_when_the_verdict_is_in(client):
    suite = answered(client, prompts=30)

    assert not suite.vote_for("Swift", 3)["verdictIsIn"]
    assert suite.vote_for("Swift", 17)["verdictIsIn"]
    suite.sitting("/end")
    assert "kestrel is best" in suite.page()


def test_a_vote_on_an_answer_whose_name_was_shown_is_marked(client):
    suite = answered(client, *WORDS, prompts=1)
    for _ in range(2):
        suite.vote_for("Swift", 1)
        suite.sitting("/end")

    assert (board(client)["votes"], board(client)["votesAfterReveal"]) == (2, 1)


def test_teammates_vote_on_an_opened_suite_and_their_agreement_shows(each_engine, serve_team):
    team = serve_team(budget={"user_daily_calls": 1})
    owner = team.join("owner", may_automate=True)
    suite = answered(owner, prompts=4)
    anns, admins = SuiteApi(team.ann, suite.id), SuiteApi(team.admin, suite.id)

    assert [each.client.post(f"{suite.address}/sitting", json={}).status_code for each in (anns, admins)] == [
        404,
        404,
    ]
    assert "Birds" not in team.ann.get("/suites").text
    owner.patch(suite.address, json={"openToTeam": True})
    card = suite.sitting()["cards"][0]
    stolen = team.ann.post(f"{suite.address}/sitting/choices", json={"cardId": card["id"], "choice": "a"})
    suite.vote_for("Swift", 4)
    anns.vote_for("Swift", 3)
    anns.vote_for("Patient", 1)
    for each in (suite, anns):
        each.sitting("/end")

    assert stolen.status_code == 404
    assert [each.start("tern").status_code for each in (anns, admins)] == [403, 403]
    assert "Voters agree with each other 75% of the time" in anns.page()
    assert "Question" not in team.bob.get("/leaderboard/prompts?model=kestrel&rival=heron").text


@pytest.mark.slow
def test_a_backup_carries_a_suite_and_its_open_sitting(client, monkeypatch, tmp_path):
    suite = answered(client)
    suite.vote_for("Swift", 1)
    suite.sitting("/end")
    suite.report()
    suite.vote_for("Swift", 1)
    arena("export", "first.jsonl")

    monkeypatch.setenv("ARENA_HOME", str(tmp_path / "elsewhere"))
    arena("import", "first.jsonl")
    arena("export", "second.jsonl")

    assert '"showings"' in Path("first.jsonl").read_text()
    assert Path("first.jsonl").read_text() == Path("second.jsonl").read_text()
