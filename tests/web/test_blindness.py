import re

from tests.support.client import parts_of, text_of
from tests.support.stand_in import Answer

TELLS = re.compile(
    r"kestrel|heron|\btern\b|claude|anthropic|rayleigh|\blab\b|metrics|usage|costUsd", re.IGNORECASE
)


def lineup(arena, turn):
    """Which stand-in is behind each label, told by its words."""
    return [response["content"] for response in arena.thread(turn)["rounds"][-1]["responses"]]


def test_nothing_before_the_vote_ties_a_label_to_a_model(arena, provider):
    provider.script(
        "heron", Answer(chunks=["I'm Cla", "ude, made by Anth", "ropic. Waves bend."], delay=0.08)
    )
    provider.script("tern", Answer(status=429, error="Rate limit reached for tern"))
    replies = [arena.try_turn("kestrel", "heron", "tern", blind=True)]
    turn = replies[0].json()
    for response in turn["responses"]:
        address = f"/api/model-responses/{response['id']}"
        replies += [
            arena.post("/api/model-responses?html=true", json={"responseId": response["id"]}),
            arena.get(f"{address}/stream?html=true"),
            arena.get(f"/api/model-responses?id={response['id']}"),
            arena.post(f"{address}/cancel"),
        ]
    replies.append(arena.get(f"/api/arena/threads?id={turn['threadId']}&html=true"))

    assert all(response.keys() == {"id", "label"} for response in turn["responses"])
    assert not TELLS.findall("".join(f"{reply.headers}{reply.text}" for reply in replies))
    assert "RATE_LIMITED" not in replies[-1].text

    revealed = {response["modelId"]: response for response in arena.reveal(turn)["responses"]}
    assert revealed["heron"]["content"] == "I'm Claude, made by Anthropic. Waves bend."
    assert revealed["kestrel"]["reasoning"] == "Think of Rayleigh."
    assert revealed["tern"]["errorCode"] == "RATE_LIMITED"
    assert "Rate limit reached for tern" in revealed["tern"]["error"]


def test_chunk_size_tells_nothing(arena, provider):
    text = "The same words, cut in two ways, must look the same on the wire. " * 2
    provider.script("kestrel", Answer(chunks=list(text)))
    provider.script("heron", Answer(chunks=[text[:77], text[77:]], delay=0.1))

    streams = [
        parts_of(arena.answer(response).text)
        for response in arena.turn("kestrel", "heron", blind=True)["responses"]
    ]

    assert streams[0] == streams[1]
    assert text_of(streams[0]) == text


def test_an_answer_that_breaks_off_in_a_name_keeps_the_half_back(arena, provider):
    provider.script("kestrel", Answer(chunks=["Hello. I'm Cla"], break_off=True))
    (response,) = arena.turn("kestrel", blind=True)["responses"]

    streamed = text_of(parts_of(arena.answer(response).text))

    assert streamed == arena.result(response)["content"] == "Hello. I'm "


def test_an_answer_cut_at_the_limit_keeps_its_last_ordinary_word(arena, provider):
    provider.script("kestrel", Answer("It goes on and further", finish="length"))
    (response,) = arena.turn("kestrel", blind=True)["responses"]

    assert text_of(parts_of(arena.answer(response).text)) == "It goes on and further"
    assert arena.result(response)["hitLimit"]


def test_labels_stay_until_a_reveal_and_are_shuffled_after_it(arena):
    turn = arena.answered_turn("kestrel", "heron", "tern", blind=True)
    first = lineup(arena, turn)
    for _ in range(3):
        turn = arena.answered_turn(threadId=turn["threadId"], blind=True)
        assert lineup(arena, turn) == first

    orders = set()
    for _ in range(12):
        orders.add(tuple(response["modelId"] for response in arena.reveal(turn)["responses"]))
        turn = arena.turn(threadId=turn["threadId"], blind=True)

    assert len(orders) > 1


def test_a_reveal_reaches_every_turn_that_shares_its_labels(arena):
    first = arena.answered_turn("kestrel", "heron", blind=True)
    second = arena.answered_turn(threadId=first["threadId"], blind=True)

    arena.vote(first, responseId=first["responses"][0]["id"])

    assert not arena.vote(second, responseId=second["responses"][0]["id"]).json()["round"]["vote"]["blind"]


def test_an_open_follow_up_counts_as_a_reveal(arena):
    first = arena.answered_turn("kestrel", "heron", blind=True)

    arena.turn(threadId=first["threadId"])

    assert not arena.vote(first, responseId=first["responses"][0]["id"]).json()["round"]["vote"]["blind"]


def test_one_missing_key_among_working_providers_is_a_plain_failure(provider, serve):
    provider.script("kestrel")
    providers = {
        "lab": {"base_url": provider.url},
        "locked": {"base_url": provider.url, "api_key_env": "LOCKED_KEY"},
    }
    arena = serve(providers=providers, models=[{"name": "heron", "provider": "locked"}])

    turn = arena.answered_turn("kestrel", "heron", blind=True)

    assert "key" not in str(arena.thread(turn))
    assert "LOCKED_KEY" in str(arena.reveal(turn))
