"""What one person can learn of another."""

import io
import re
import threading
import zipfile

import pytest

from tests.support.client import eventually, parts_of, text_of
from tests.support.server import priced
from tests.support.stand_in import Answer

SECRET = "the zebra merger"
RAW_ERROR = "org-4417 is out of credit"


def voted_turn(member, prompt):
    turn = member.answered_turn("kestrel", "heron", prompt=prompt, blind=True)
    assert member.vote(turn, responseId=turn["responses"][0]["id"]).is_success
    return turn


def everything_shown(reader, turn):
    streams = [f"/api/model-responses/{response['id']}/stream?html=true" for response in turn["responses"]]
    addresses = [f"/?thread={turn['threadId']}", f"/api/arena/threads?id={turn['threadId']}", *streams]
    replies = [reader.get(address) for address in addresses]
    assert all(reply.is_success for reply in replies)
    return "".join(f"{reply.headers}{reply.text}" for reply in replies)


def test_sharing_can_be_undone(team):
    turn = team.ann.answered_turn("kestrel")

    def share(shared):
        assert team.ann.patch(f"/api/arena/threads/{turn['threadId']}", json={"shared": shared}).is_success
        return team.stranger.thread(turn)

    assert share(True)["canInteract"] is False
    assert share(False)["code"] == "NOT_FOUND"


def test_a_shared_hidden_turn_stays_blind_and_so_does_its_preview(provider, serve_team):
    provider.script("kestrel", Answer("I am kestrel.", reasoning="Think of Rayleigh."))
    team = serve_team(team={"public_url": "https://arena.test"})
    turn = team.ann.answered_turn("kestrel", "heron", prompt='Say "<hi>"', blind=True, shared=True)

    shown = everything_shown(team.stranger, turn)

    assert not re.search("kestrel|heron|Rayleigh", shown)
    assert '<meta property="og:title" content="Say &#34;&lt;hi&gt;&#34;">' in shown
    assert f'content="https://arena.test/?thread={turn["threadId"]}"' in shown


def test_a_guest_sees_no_cost_and_no_refusal(serve_team):
    team = serve_team(models=[priced("kestrel"), priced("heron", 0, 5000)])
    turn = team.ann.turn("kestrel", "heron", shared=True)
    for response in turn["responses"]:
        team.ann.answer(response)
    assert {"costUsd", "ceiling of"} == set(
        re.findall("costUsd|ceiling of", everything_shown(team.ann, turn))
    )

    for guest in (team.stranger, team.bob):
        assert not re.search("costUsd|ceiling of", everything_shown(guest, turn))


def test_a_stranger_follows_a_running_answer(provider, serve_team):
    hold = threading.Event()
    provider.script("kestrel", Answer("Light scatters.", hold=hold))
    team = serve_team()
    (response,) = team.ann.turn("kestrel", shared=True)["responses"]
    team.ann.start(response)

    with team.stranger.stream("GET", f"/api/model-responses/{response['id']}/stream") as reply:
        hold.set()
        assert text_of(parts_of(reply.read().decode())) == "Light scatters."


def test_a_running_answer_stops_reaching_a_stranger_once_it_is_private(provider, serve_team):
    hold = threading.Event()
    provider.script("kestrel", Answer(f"About {SECRET}", hold=hold))
    team = serve_team()
    turn = team.ann.turn("kestrel", shared=True)
    (response,) = turn["responses"]
    team.ann.start(response)

    with team.stranger.stream("GET", f"/api/model-responses/{response['id']}/stream?html=true") as reply:
        lines = reply.iter_lines()
        next(line for line in lines if "About" in line)
        team.ann.patch(f"/api/arena/threads/{turn['threadId']}", json={"shared": False})
        hold.set()
        rest = "".join(lines)

    assert ("zebra" in rest, "does not exist" in rest) == (False, True)
    assert eventually(lambda: team.ann.result(response).get("content")) == f"About {SECRET}"


def test_a_providers_error_goes_to_the_log_and_not_to_people(provider, serve_team, caplog):
    provider.script("kestrel", Answer(status=402, error=RAW_ERROR))
    team = serve_team()
    turn = team.ann.answered_turn("kestrel")
    asked = {"model": "kestrel", "messages": [{"role": "user", "content": "Hi"}]}

    shown = everything_shown(team.ann, turn) + team.admin.post("/v1/chat/completions", json=asked).text

    assert RAW_ERROR not in shown
    assert team.ann.result(turn["responses"][0])["error"] == "The model could not answer. Try again."
    logged = next(record.fields for record in caplog.records if record.message == "call_failed")
    assert (logged["model"], logged["user_id"]) == ("lab:kestrel", team.ann.id)
    assert RAW_ERROR in logged["error"]


def test_so_does_a_catalogs(provider, serve_team, caplog):
    provider.catalog_status = 400
    team = serve_team()

    shown = team.ann.get("/api/models").text + team.ann.try_turn("kestrel").text

    assert "The catalog is down" not in shown
    assert "The catalog is down" in next(
        record.fields["error"] for record in caplog.records if record.message == "catalog_failed"
    )


@pytest.mark.parametrize("reader", ["bob", "admin"])
def test_votes_are_pooled_but_prompts_and_spend_are_not(each_engine, serve_team, reader):
    team = serve_team(models=[priced("kestrel")])
    other = getattr(team, reader)
    voted_turn(team.ann, SECRET)
    assert other.get("/api/usage/today").json()["spentUsd"] == 0
    assert "kestrel" not in other.get("/usage").text
    voted_turn(other, "my own question")

    def appearances(voter):
        return other.get("/api/leaderboard", params={"voter": voter}).json()["models"][0]["appearances"]

    assert (appearances("everyone"), appearances("mine")) == (2, 1)
    assert other.get("/api/arena/threads", params={"q": "zebra"}).json() == []
    assert other.get("/api/export?format=jsonl").status_code == 403
    council = zipfile.ZipFile(io.BytesIO(other.get("/api/export?format=council").content))
    for shown in (
        other.get("/leaderboard/prompts?model=kestrel&rival=heron").text,
        other.get("/api/export?format=csv").text,
        b"".join(map(council.read, council.namelist())).decode(),
    ):
        assert ("my own question" in shown, SECRET in shown) == (True, False)


def test_a_files_prompts_are_for_admins(serve_team):
    team = serve_team()
    votes = f"model_a,model_b,winner,prompt\nkestrel,heron,model_a,{SECRET}\n"
    assert team.admin.post("/api/import", content=votes).json()["imported"] == 1

    pages = [
        each.get("/leaderboard/prompts?model=kestrel&rival=heron").text for each in (team.admin, team.ann)
    ]

    assert [SECRET in page for page in pages] == [True, False]

    def similar(member):
        return member.post("/api/router/decisions", json={"prompt": "zebra merger"}).json()["similar"]

    assert eventually(lambda: similar(team.admin))[0]["prompt"] == SECRET
    assert similar(team.ann) == []
