import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from arena.settings import load_settings
from tests.support.client import eventually, parts_of, text_of
from tests.support.server import in_process, in_thread
from tests.support.stand_in import Answer


def kinds(parts):
    """The parts' types, with runs of deltas folded."""
    types = [part["type"] for part in parts]
    return [kind for at, kind in enumerate(types) if at == 0 or kind != types[at - 1]]


def only_response(arena, model="kestrel", **fields):
    return arena.turn(model, **fields)["responses"][0]


@pytest.fixture
def hold(provider, arena):
    """Kestrel writes "Half " and then waits for this."""
    event = threading.Event()
    provider.script("kestrel", Answer("Half and whole.", hold=event))
    return event


def test_the_stream_is_the_ai_sdks(arena):
    response = only_response(arena)

    reply = arena.answer(response)

    parts = parts_of(reply.text)
    assert kinds(parts) == [
        *("start", "start-step", "reasoning-start", "reasoning-delta", "reasoning-end"),
        *("text-start", "text-delta", "text-end", "finish-step", "finish"),
    ]
    assert text_of(parts) == "Light scatters."
    assert reply.headers["content-type"] == "text/event-stream"
    assert reply.headers["x-vercel-ai-ui-message-stream"] == "v1"
    assert reply.headers["x-model-id"] == "kestrel"
    result = arena.result(response)
    assert (result["status"], result["content"], result["reasoning"]) == (
        "completed",
        "Light scatters.",
        "Think of Rayleigh.",
    )
    assert parts[-1] == {
        "type": "finish",
        "finishReason": "stop",
        "messageMetadata": {"metrics": result["metrics"]},
    }
    assert result["metrics"].keys() == {"durationMs", "outputTokens", "timeToFirstTokenMs"}


@pytest.mark.parametrize(
    ("answer", "expected_parts", "code", "content"),
    [
        (Answer(status=429), ["start", "error"], "RATE_LIMITED", ""),
        (Answer(status=404), ["start", "error"], "MODEL_UNAVAILABLE", ""),
        (Answer(""), ["start", "start-step", "finish-step", "finish"], "EMPTY_RESPONSE", ""),
        (
            Answer("Half", error="The host fell over"),
            ["start", "start-step", "text-start", "text-delta", "error", "text-end", "finish-step", "finish"],
            "PROVIDER_ERROR",
            "Half",
        ),
    ],
)
def test_a_failure_is_streamed_stored_and_can_be_retried(
    arena, provider, answer, expected_parts, code, content
):
    provider.script("kestrel", answer)
    response = only_response(arena)

    assert kinds(parts_of(arena.answer(response).text)) == expected_parts
    result = arena.result(response)
    assert (result["status"], result["errorCode"], result["content"]) == ("failed", code, content)

    provider.script("kestrel", Answer("Better."))
    assert text_of(parts_of(arena.answer(response).text)) == "Better."
    assert arena.result(response)["errorCode"] is None


def test_an_answer_that_hit_the_limit_says_so(arena, provider):
    provider.script("kestrel", Answer("On and on", finish="length"))
    response = only_response(arena)

    assert parts_of(arena.answer(response).text)[-1]["finishReason"] == "length"
    assert arena.result(response)["hitLimit"]


def test_unreported_usage_is_unknown_and_not_zero(arena, provider):
    provider.script("kestrel", Answer("Hello.", usage=None))
    response = only_response(arena)
    arena.answer(response)

    result = arena.result(response)
    assert (result["metrics"], result["usage"]["outputTokens"]) == (None, None)


def test_of_racing_claims_one_wins(arena, provider, hold):
    response = only_response(arena)

    with ThreadPoolExecutor(8) as pool:
        statuses = sorted(pool.map(arena.start, [response] * 8))
    hold.set()

    assert statuses == [200] + [409] * 7
    eventually(lambda: arena.result(response)["status"] == "completed")
    assert len(provider.requests) == 1
    assert arena.answer(response).status_code == 409


def test_an_unknown_response(arena):
    assert arena.answer({"id": "nope"}).status_code == 409
    assert arena.get("/api/model-responses?id=nope").status_code == 404
    assert arena.get("/api/model-responses").status_code == 400
    assert arena.get("/api/model-responses/nope/stream").status_code == 404
    assert arena.post("/api/model-responses/nope/cancel").status_code == 404


def test_a_stalled_answer_holds_up_no_other_and_outlives_its_connection(arena, hold):
    stalled, quick = arena.turn("kestrel", "heron")["responses"]
    arena.start(stalled)

    assert text_of(parts_of(arena.answer(quick).text)) == "Short waves bend most."
    assert arena.result(stalled) == {"status": "in_progress"}

    with arena.stream("GET", f"/api/model-responses/{stalled['id']}/stream") as following:
        hold.set()
        assert text_of(parts_of(following.read().decode())) == "Half and whole."


@pytest.mark.parametrize("from_another_server", [False, True])
@pytest.mark.slow
def test_stop_keeps_the_text_and_closes_the_providers_connection(
    arena, provider, serve, hold, from_another_server
):
    other = serve() if from_another_server else arena
    turn = arena.turn("kestrel")
    (response,) = turn["responses"]
    arena.start(response)
    eventually(lambda: other.thread(turn)["rounds"][0]["responses"][0]["content"])

    with other.stream("GET", f"/api/model-responses/{response['id']}/stream") as following:
        result = other.post(f"/api/model-responses/{response['id']}/cancel").json()
        parts = parts_of(following.read().decode())

    assert (result["status"], result["errorCode"], result["content"]) == ("failed", "ABORTED", "Half ")
    assert (text_of(parts), parts[-1]["type"]) == ("Half ", "abort")
    eventually(lambda: provider.disconnects == 1)
    hold.set()
    assert text_of(parts_of(other.answer(response).text)) == "Half and whole."


def test_stopping_a_finished_answer_changes_nothing(arena):
    (response,) = arena.answered_turn("heron")["responses"]

    assert arena.post(f"/api/model-responses/{response['id']}/cancel").json()["status"] == "completed"


def test_deleting_a_thread_stops_its_answers(arena, provider, hold):
    turn = arena.turn("kestrel")
    arena.start(turn["responses"][0])
    eventually(lambda: provider.requests)

    arena.delete(f"/api/arena/threads/{turn['threadId']}")

    eventually(lambda: provider.disconnects == 1)


def test_the_page_gets_html_in_extra_parts(arena, provider):
    provider.script("kestrel", Answer("**Bold** <script>\n\nMore words here.", delay=0.06))

    reply = arena.post("/api/model-responses?html=true", json={"responseId": only_response(arena)["id"]})

    parts = parts_of(reply.text)
    assert any(part["type"] == "data-html" for part in parts)
    (final,) = (part["data"] for part in parts if part["type"] == "data-response")
    assert "<strong>Bold</strong> &lt;script&gt;" in final["html"]


def test_text_that_turns_out_to_be_reasoning_is_taken_back(arena, provider):
    provider.script("kestrel", Answer(chunks=["Let me see.", "\n</think>\n\n", "Four."], delay=0.2))

    parts = parts_of(arena.answer(only_response(arena)).text)

    restart = [part["type"] for part in parts].index("data-restart")
    assert text_of(parts[restart:]) == "Four."


@pytest.mark.parametrize("blind", [False, True])
def test_with_no_provider_each_panel_asks_for_the_key(blind):
    with in_thread(load_settings()) as arena:
        catalog = arena.get("/api/models").json()
        turn = arena.turn(*catalog["defaults"], blind=blind)
        errors = [parts_of(arena.answer(response).text)[-1]["errorText"] for response in turn["responses"]]

    assert not catalog["hasProvider"]
    assert len(errors) == 2
    assert all("API key is missing" in error for error in errors)


@pytest.mark.slow
def test_a_killed_server_leaves_its_text_and_a_response_to_retry(provider, configure):
    provider.script("kestrel", Answer("Half and whole.", hold=threading.Event()), Answer("Again."))
    settings = configure()
    with in_process() as doomed:
        turn = doomed.turn("kestrel")
        (response,) = turn["responses"]
        doomed.start(response)
        eventually(lambda: doomed.thread(turn)["rounds"][0]["responses"][0]["content"])
        doomed.process.kill()

    with in_thread(settings) as arena:
        eventually(lambda: arena.result(response)["status"] == "failed", 20)
        assert arena.result(response)["content"] == "Half "
        assert text_of(parts_of(arena.answer(response).text)) == "Again."
