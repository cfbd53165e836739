"""A vote counts only against answers that had the same chance, and that the voter saw."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import Engine, event

from tests.support.server import priced
from tests.support.stand_in import Answer
from tests.support.suites import SuiteApi
from tests.support.voting import board, cast, response_of, rows_of, signature

BIRDS = ("kestrel", "heron", "tern")


@pytest.fixture
def arena(provider, serve):
    for bird in BIRDS:
        provider.script(bird, Answer(f"{signature(bird)} Light scatters."))
    return serve(models=[priced("kestrel", efforts=["low", "high"]), priced("heron")])


def test_another_effort_keeps_the_history(arena, provider):
    first = arena.answered_turn({"id": "kestrel", "effort": "low"}, "heron")
    arena.answered_turn("heron", {"id": "kestrel", "effort": "high"}, threadId=first["threadId"])

    assert [len(request.body["messages"]) for request in provider.requests] == [1, 1, 3, 3]


def test_a_newcomer_to_a_thread_is_announced_and_not_rated(each_engine, arena):
    thread_id = arena.answered_turn("kestrel", "heron")["threadId"]
    body = {"prompt": "And?", "threadId": thread_id}
    estimates = [
        arena.post("/api/arena/estimates", json=body | {"models": [{"id": bird} for bird in birds]}).json()
        for birds in (BIRDS, BIRDS[:2])
    ]

    turn = cast(arena, "tern", "kestrel", "heron", threadId=thread_id)

    assert ["unevenHistory" in estimate for estimate in estimates] == [True, False]
    assert arena.thread(turn)["rounds"][-1]["unrated"] == {response_of(arena, turn, "tern"): "history"}
    assert list(rows_of(arena)) == ["kestrel", "heron"]
    exported = arena.get("/api/export", params={"format": "csv"}).text
    assert ("kestrel" in exported, "tern" in exported) == (True, False)


def test_the_warning_does_not_tell_whose_hidden_answer_failed(arena, provider):
    provider.script("tern", Answer(status=400))
    body = {"prompt": "And?", "threadId": arena.answered_turn(*BIRDS, blind=True)["threadId"]}

    for birds in (BIRDS[:2], BIRDS[1:]):
        estimate = arena.post(
            "/api/arena/estimates", json=body | {"models": [{"id": bird} for bird in birds]}
        )
        assert estimate.json()["unevenHistory"]


def test_an_answer_that_the_voter_did_not_see_finish_takes_no_loss(arena):
    turn = arena.answered_turn(*BIRDS, blind=True)
    seen = [response_of(arena, turn, bird) for bird in BIRDS[:2]]

    arena.vote(turn, ranking=[seen], among=seen)

    assert set(rows_of(arena)) == {"kestrel", "heron"}


def test_votes_that_are_cast_together_stand_or_fall_together(arena):
    first = arena.answered_turn("kestrel", "heron", blind=True)
    second = arena.answered_turn(prompt="And?", threadId=first["threadId"], blind=True)
    elsewhere = arena.answered_turn("kestrel", "heron", blind=True)

    def along_with(turn, **ballot):
        return arena.vote(first, allBad=True, alongWith=[{"turnId": turn["turnId"], **ballot}]).status_code

    assert [along_with(elsewhere, allBad=True), along_with(second, responseId="nobody")] == [400, 409]
    assert board(arena)["models"] == []
    assert along_with(second, allBad=True) == 200
    assert [each["vote"]["blind"] for each in arena.thread(first)["rounds"]] == [True, True]


def test_an_answer_that_only_a_lower_limit_cut_off_is_not_rated(arena, provider):
    provider.script("heron", Answer(status=400), Answer(f"{signature('heron')} Light", finish="length"))
    turn = arena.answered_turn("kestrel", "heron")
    kestrel, heron = (response["id"] for response in turn["responses"])

    arena.post("/api/model-responses", json={"responseId": heron, "maxTokens": 20})

    assert provider.requests[-1].body["max_tokens"] == 20
    assert arena.vote(turn, responseId=kestrel).json()["round"]["unrated"] == {heron: "limit"}
    assert board(arena, votes="open")["models"] == []


def test_a_saved_follow_up_brings_the_winners_history_but_no_hidden_one(arena, provider):
    first = arena.answered_turn("kestrel", "heron", blind=True, prompt="One", systemPrompt="Be brief.")
    heron = response_of(arena, first, "heron")
    second = arena.answered_turn(prompt="Two", threadId=first["threadId"], blind=True)

    def save():
        return arena.post("/api/arena/saved-cases", json={"turnId": second["turnId"], "suite": "Kept"})

    assert save().status_code == 409
    arena.vote(first, responseId=heron)
    saved, again = save().json(), save().json()
    SuiteApi(arena, saved["suiteId"]).run("tern")

    assert (saved["added"], again["added"]) == (True, False)
    said = [message["content"] for message in provider.requests[-1].body["messages"]]
    assert said == ["Be brief.", "One", f"{signature('heron')} Light scatters.", "Two"]


def test_turns_and_deletions_take_their_locks_in_one_order(postgres, provider, serve, monkeypatch):
    """Arena would retry a deadlock, so this asks the database whether there was any."""
    monkeypatch.setenv("ARENA_DATABASE_URL", postgres.new_database())
    lineups = [[f"bird-{number}-{letter}" for letter in "abcd"] for number in range(12)]
    for lineup in lineups:
        for bird in lineup:
            provider.script(bird, Answer("Hello.", hold=threading.Event()))
    arena, deadlocks = serve(), []

    def note(context):
        deadlocks.extend(re.findall("deadlock detected", str(context.original_exception)))

    event.listen(Engine, "handle_error", note)
    with ThreadPoolExecutor(5) as pool:
        for lineup in lineups:
            turn, _ = pool.map(lambda birds: arena.turn(*birds, blind=True), (lineup, lineup[::-1]))
            starts = [pool.submit(arena.start, response) for response in turn["responses"]]
            assert arena.delete(f"/api/arena/threads/{turn['threadId']}").status_code == 204
            assert {start.result() for start in starts} <= {200, 404, 409}
    event.remove(Engine, "handle_error", note)

    assert deadlocks == []


def test_an_answer_is_not_rated_against_one_that_a_retry_gave_more_history(provider, arena):
    provider.script("kestrel", Answer(status=400), Answer("Without"))
    provider.script("heron", Answer(status=400), Answer(status=400), Answer("With"))
    first = arena.answered_turn("kestrel", "heron", blind=False)
    second = arena.answered_turn(threadId=first["threadId"], prompt="And?", blind=True)
    by_text = {response["content"]: response for response in arena.thread(second)["rounds"][1]["responses"]}

    arena.answer(first["responses"][1])
    arena.answer(by_text[""])
    voted = arena.vote(second, responseId=by_text[""]["id"]).json()

    assert voted["round"]["unrated"] == {by_text["Without"]["id"]: "history"}
