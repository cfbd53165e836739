"""The real SDK against a stand-in. This proves the wiring, not Arcjet's detection."""

import pytest

from tests.support.client import Client
from tests.support.services import BROWSER_AGENT, Arcjet, serving

SLACK = "Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)"


@pytest.fixture
def arcjet(monkeypatch):
    stand_in = Arcjet()
    with serving(stand_in.app) as url:
        monkeypatch.setenv("ARCJET_KEY", "ajkey_test")
        monkeypatch.setenv("ARCJET_BASE_URL", url)
        yield stand_in


def rules_of(request):
    return {rule.WhichOneof("rule") for rule in request.rules}


def signed_in(team, agent):
    client = Client(team.url, headers={"user-agent": agent})
    client.post(team.ann.post("/api/account/links").json()["signInUrl"])
    return client


@pytest.mark.slow
def test_a_call_is_screened_without_its_credentials(arcjet, serve_team):
    team = serve_team()
    browser = signed_in(team, BROWSER_AGENT)

    browser.answered_turn("kestrel", prompt="Hello there")
    team.ann.answered_turn("kestrel")
    team.admin.post(
        "/v1/chat/completions", json={"model": "kestrel", "messages": [{"role": "user", "content": "Hi"}]}
    )

    always = {"shield", "prompt_injection_detection"}
    assert [rules_of(request) for request in arcjet.requests] == [
        always | {"bot_v2", "rate_limit"},
        always | {"rate_limit"},
        always,
    ]
    details = arcjet.requests[0].details
    assert (details.ip, details.extra["userId"]) == ("127.0.0.1", team.ann.id)
    assert details.extra["detectPromptInjectionMessage"] == "Hello there"
    assert not any(
        each in str(arcjet.requests) for each in (team.ann.token, browser.cookies["arena_session"])
    )


@pytest.mark.parametrize(
    ("reason", "status", "code"),
    [
        ({"rate_limit": {"max": 50, "reset_in_seconds": 90}}, 429, "RATE_LIMITED"),
        ({"prompt_injection": {"injection_detected": True}}, 400, "REQUEST_BLOCKED"),
        ({"shield": {"shield_triggered": True}}, 403, "REQUEST_BLOCKED"),
    ],
)
def test_a_refusal_leaves_a_response_that_can_be_retried(arcjet, provider, serve_team, reason, status, code):
    ann = serve_team().ann
    (response,) = ann.turn("kestrel")["responses"]
    arcjet.reason = reason

    reply = ann.answer(response)

    assert (reply.status_code, ann.result(response)["errorCode"]) == (status, code)
    assert reply.headers.get("retry-after") == ("90" if status == 429 else None)
    assert not provider.requests
    arcjet.reason = None
    assert [ann.answer(response).status_code for _ in range(2)] == [200, 409]
    assert len(arcjet.requests) == 2


def test_a_bot_with_a_session_may_not_call(arcjet, serve_team):
    bot = signed_in(serve_team(), "curl/8.5.0")

    assert bot.answer(bot.turn("kestrel")["responses"][0]).status_code == 403


def test_public_reads_allow_preview_bots_and_no_others(arcjet, serve_team):
    team = serve_team()
    turn = team.ann.answered_turn("kestrel", shared=True)
    stream = f"/api/model-responses/{turn['responses'][0]['id']}/stream"

    read = [
        team.stranger.get(stream, headers={"user-agent": each})
        for each in (BROWSER_AGENT, SLACK, "curl/8.5.0")
    ]

    assert [each.status_code for each in read] == [200, 200, 403]
    assert rules_of(arcjet.requests[-1]) == {"shield", "bot_v2", "rate_limit"}


def test_an_outage_loses_no_answer_or_vote_and_keeps_strangers_out(serve_team, monkeypatch):
    monkeypatch.setenv("ARCJET_KEY", "ajkey_test")
    with serving(Arcjet().app) as stopped:
        monkeypatch.setenv("ARCJET_BASE_URL", stopped)
    team = serve_team()

    turn = team.ann.answered_turn("kestrel", "heron", shared=True)

    assert team.ann.vote(turn, allBad=True).is_success
    assert team.stranger.get("/", params={"thread": turn["threadId"]}).status_code == 503
    assert team.stranger.get("/").is_success
