"""The real SDK against a stand-in. This proves the wiring, not PostHog's service."""

import pytest

from arena.settings import load_settings
from tests.support.server import in_thread, priced
from tests.support.services import PostHog, serving
from tests.support.stand_in import Answer
from tests.support.team import team_of

SESSION = "0190b7c2-7c1e-7000-8000-000000000001"


@pytest.fixture
def posthog(monkeypatch):
    stand_in = PostHog()
    with serving(stand_in.app) as url:
        monkeypatch.setenv("NEXT_PUBLIC_POSTHOG_PROJECT_TOKEN", "phc_test")
        monkeypatch.setenv("NEXT_PUBLIC_POSTHOG_HOST", url)
        yield stand_in


@pytest.fixture
def compare(provider, configure):
    """Runs a server for one voted turn with one failure. Its exit sends what is queued."""

    def run(session=SESSION, **sections):
        provider.script("tern", Answer(status=400, error="No credit"))
        configure(models=[priced("kestrel")], **sections)
        with in_thread(load_settings(team=True)) as server, team_of(server) as team:
            team.ann.headers["x-posthog-session-id"] = session
            turn = team.ann.turn("kestrel", "heron", "tern", prompt="the zebra merger")
            traces = [team.ann.answer(response).headers["x-trace-id"] for response in turn["responses"]]
            assert team.ann.vote(turn, responseId=turn["responses"][0]["id"]).is_success
            assert "replay.js" not in team.ann.get("/").text
        return team.ann.id, turn, traces

    return run


def test_the_funnel_and_each_call_are_reported_without_text(posthog, compare):
    user_id, turn, traces = compare()

    funnel = [event["event"] for event in posthog.events if event["event"] != "$ai_generation"]
    assert funnel == ["prompt_sent", *["model_response_finished"] * 2, "model_response_failed", "vote_cast"]
    assert {(event["distinct_id"], event["session_id"]) for event in posthog.events} == {(user_id, SESSION)}
    assert posthog.named("prompt_sent")[0]["properties"]["model_ids"] == ["kestrel", "heron", "tern"]
    assert posthog.named("vote_cast")[0]["properties"]["response_id"] == turn["responses"][0]["id"]
    calls = [each["properties"] for each in posthog.named("$ai_generation")]
    assert [call["$ai_trace_id"] for call in calls] == traces
    assert [call["$ai_is_error"] for call in calls] == [False, False, True]
    assert (calls[0]["$ai_model"], calls[0]["$ai_total_cost_usd"]) == ("kestrel", 0.00005)
    assert not any(text in str(posthog.events) for text in ("zebra", "scatters", "No credit"))


def test_text_is_sent_when_the_operator_asks_and_an_odd_session_never(posthog, compare):
    compare(session="x" * 201, posthog={"send_text": True})

    first = posthog.named("$ai_generation")[0]
    assert first["properties"]["$ai_input"] == [{"role": "user", "content": "the zebra merger"}]
    assert first["properties"]["$ai_output_choices"][0]["content"] == "Light scatters."
    assert "x" * 201 not in str(posthog.events)


def test_without_a_team_nothing_is_sent(posthog, configure):
    with in_thread(configure(posthog={"replay": True})) as arena:
        arena.answered_turn("kestrel")
        assert "replay.js" not in arena.get("/").text

    assert posthog.events == []


def test_an_outage_loses_no_answer_or_vote(compare, monkeypatch):
    monkeypatch.setenv("POSTHOG_PROJECT_TOKEN", "phc_test")
    with serving(PostHog().app) as stopped:
        monkeypatch.setenv("POSTHOG_HOST", stopped)

    _, _, traces = compare()

    assert len(set(traces)) == 3
