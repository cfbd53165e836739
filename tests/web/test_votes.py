import pytest

from tests.support.stand_in import Answer


def ids(turn):
    return [response["id"] for response in turn["responses"]]


@pytest.mark.parametrize("method", ["PUT", "POST"])
def test_a_vote_names_the_winning_model(arena, method):
    turn = arena.answered_turn("kestrel", "heron")

    reply = arena.request(
        method, "/api/arena/votes", json={"turnId": turn["turnId"], "responseId": ids(turn)[1]}
    )

    assert (reply.status_code, reply.json()["responseId"]) == (200, ids(turn)[1])
    assert arena.thread(turn)["rounds"][0]["winnerId"] == "heron"


def test_a_vote_keeps_its_whole_order(arena):
    turn = arena.answered_turn("kestrel", "heron", "tern", blind=True)
    a, b, c = ids(turn)

    for ballot, ranking, has_winner in [
        ({"ranking": [[c], [a, b]]}, [[c], [a, b]], True),
        ({"ranking": [[a, c]]}, [[a, c]], False),
        ({"allBad": True}, [], False),
    ]:
        shown = arena.vote(turn, **ballot).json()["round"]
        assert (shown["vote"]["ranking"], shown["vote"]["allBad"]) == (ranking, not ranking)
        assert (shown["winnerId"] is not None) == has_winner
        assert shown["blindVote"] == {"ranking": [[c], [a, b]], "allBad": False, "blind": True}


def test_a_vote_after_a_reveal_is_not_blind(arena):
    turn = arena.answered_turn("kestrel", "heron", blind=True)
    assert arena.reveal(turn)["vote"] is None

    shown = arena.vote(turn, responseId=ids(turn)[0]).json()["round"]

    assert (shown["vote"]["blind"], shown["blindVote"]) == (False, None)


def test_a_refused_vote_reveals_nothing(arena, provider):
    provider.script("tern", Answer(status=400))
    other = arena.answered_turn("kestrel", "heron")
    turn = arena.turn("kestrel", "heron", "tern", blind=True)
    assert "two finished" in arena.vote(turn, allBad=True).json()["error"]
    for response in turn["responses"]:
        arena.answer(response)
    (failed,) = (
        response["id"] for response in turn["responses"] if arena.result(response)["status"] == "failed"
    )
    good = next(each for each in ids(turn) if each != failed)

    refusals = [
        (arena.vote(turn, responseId=failed), 409),
        (arena.vote(turn, ranking=[[good], [failed]]), 409),
        (arena.vote(turn, responseId=ids(other)[0]), 409),
        (arena.vote(turn, ranking=[[good], [good]]), 400),
        (arena.vote(turn, ranking=[[]]), 400),
        (arena.vote(turn, responseId=good, allBad=True), 400),
        (arena.vote(turn), 400),
        (arena.vote({"turnId": "nope"}, responseId=good), 404),
    ]

    assert [reply.status_code for reply, _ in refusals] == [status for _, status in refusals]
    assert not arena.thread(turn)["rounds"][0]["revealed"]
    assert arena.vote(turn, responseId=good).status_code == 200


def test_a_third_answer_may_still_be_unfinished(arena):
    turn = arena.turn("kestrel", "heron", "tern")
    for response in turn["responses"][:2]:
        arena.answer(response)

    assert arena.vote(turn, responseId=ids(turn)[0]).status_code == 200
