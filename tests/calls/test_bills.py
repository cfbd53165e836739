"""What providers really bill, and how their answers end."""

import json
from decimal import Decimal

import pytest

from arena.calls import CONTESTANT_FAULTS, OUR_FAULTS, breaker
from arena.errors import StorageError
from tests.support.client import eventually
from tests.support.endpoint import HI, ledger
from tests.support.server import priced
from tests.support.stand_in import Answer, data_line
from tests.support.terminal import arena

LOST = Answer(raw=b"", break_off=True)


@pytest.fixture
def asker(provider, serve):
    def start(*answers, kind="openai", model="kestrel", **sections):
        provider.script(model, *answers)
        lab = {"kind": kind, "base_url": provider.url}
        server = serve(**{"providers": {"lab": lab}, "models": [priced(model)], **sections})

        def ask(**fields):
            body = {"model": model, "messages": HI, "max_tokens": 1000, **fields}
            return server.post("/v1/chat/completions", json=body)

        ask.server = server
        return ask

    return start


def answered(**fields):
    """With those fields in its last chunk."""
    last = {"choices": [{"delta": {"content": "One"}, "finish_reason": "stop"}], **fields}
    return Answer(raw=data_line(last) + b"data: [DONE]\n\n")


def counts(**more):
    return {"prompt_tokens": 10, "completion_tokens": 5, **more}


def test_a_request_fee_is_booked_and_then_reserved(asker):
    cost = {"request_cost": 0.005, "total_cost": 0.005015}
    ask = asker(answered(usage=counts(cost=cost)), budget={"daily_usd": 0.02})
    assert [ask(max_tokens=10).status_code for _ in range(5)] == [200, 200, 200, 402, 402]
    assert ledger("cost") == [(Decimal("0.005015"),)] * 3


def test_another_process_reserves_a_fee_that_was_met(each_engine, asker):
    answer = answered(usage=counts(cost={"request_cost": 0.005, "total_cost": 0.005015}))
    asker(answer)(max_tokens=10)
    asker(answer)(max_tokens=10)

    assert sorted(ledger("worst_case")) == [(Decimal("0.0001"),), (Decimal("0.0051"),)]


TIMED_OUT_IN_THE_STREAM = Answer(raw=b": keep-alive\n\n" + data_line({"error": {"code": 504}}))


@pytest.mark.parametrize(
    "answer", [*(Answer(status=status) for status in (408, 502, 504, 524)), TIMED_OUT_IN_THE_STREAM]
)
def test_a_status_that_leaves_the_bill_in_doubt_is_booked_and_not_retried(asker, provider, answer):
    ask = asker(answer, budget={"daily_usd": 0.025})
    assert [ask().status_code == 402 for _ in range(3)] == [False, False, True]
    assert (len(provider.requests), ledger("cost", "cost_is_bound")) == (2, [(Decimal("0.01"), True)] * 2)


def test_openrouters_own_502_costs_nothing(asker):
    asker(Answer(status=502), kind="openrouter")()
    assert ledger("cost") == [(0,)]


def test_a_provider_that_keeps_losing_calls_is_paused_and_then_tried_again(asker, provider, monkeypatch):
    ask = asker(LOST, LOST, LOST, Answer("Back"))
    replies = [ask() for _ in range(6)]
    assert (len(provider.requests), sum(cost for (cost,) in ledger("cost"))) == (3, Decimal("0.03"))
    assert "paused" in replies[-1].json()["error"]["message"]
    assert ledger("error_code")[-1][0] in OUR_FAULTS

    monkeypatch.setattr(breaker, "FIRST_PAUSE_SECONDS", 0)
    assert ask().status_code == 200
    monkeypatch.setattr(breaker, "FIRST_PAUSE_SECONDS", 60)
    assert ask().status_code == 200


@pytest.mark.slow
def test_the_pause_holds_in_another_process_and_spares_other_models(asker, provider):
    provider.script("tern")
    ask = asker(LOST, models=[priced("kestrel"), priced("tern")])
    for _ in range(3):
        ask()
    assert "paused" in arena("run", "Hi", "--model", "kestrel", code=1).stderr
    assert (len(provider.requests), ask(model="tern").status_code) == (3, 200)


def test_xai_has_an_allowance_and_its_bill_is_read_from_ticks(asker):
    usage = counts(completion_tokens_details={"reasoning_tokens": 20_000}, cost_in_usd_ticks=2_000_000_000)
    asker(answered(usage=usage), kind="xai", model="grok-4.7")()
    assert ledger("worst_case", "cost", "output_tokens") == [(Decimal("0.26"), Decimal("0.2"), 20_005)]


def test_us_inference_is_reserved_and_booked_at_its_surcharge(asker):
    usage = {"input_tokens": 10, "output_tokens": 1000, "inference_geo": "us"}
    message = {"type": "message", "content": [{"text": "One"}], "stop_reason": "max_tokens", "usage": usage}
    asker(Answer(raw=json.dumps(message).encode()), kind="anthropic", model="claude-sonnet-5")()
    assert ledger("worst_case", "cost") == [(Decimal("0.011"), Decimal("0.011"))]


def test_ollamas_cloud_models_are_not_free(asker, provider):
    provider.script("small:8b")
    ask = asker(kind="ollama", model="big:120b-cloud", models=[])
    assert (ask().json()["error"]["code"], ask(model="small:8b").status_code) == ("unknown_price", 200)


@pytest.mark.parametrize(
    ("answer", "state", "finish", "code"),
    [
        (Answer("The first step is", finish="content_filter"), "completed", "refusal", None),
        (Answer("The first step is", finish="content_filter: RECITATION"), "completed", "refusal", None),
        (Answer("Done.", finish="eos"), "completed", "stop", None),
        (Answer("The first step is", finish="aborted"), "failed", None, "PROVIDER_ERROR"),
        (Answer("The first", finish="insufficient_system_resource"), "failed", None, "PROVIDER_ERROR"),
        (answered(x_groq={"error": "over capacity", "usage": counts()}), "failed", "stop", "PROVIDER_ERROR"),
        (
            Answer("So", finish="function_call_filter: MALFORMED_FUNCTION_CALL"),
            "failed",
            None,
            "INVALID_OUTPUT",
        ),
    ],
)
def test_how_an_answer_ends(asker, answer, state, finish, code):
    asker(answer)()
    assert ledger("state", "finish", "error_code", "cost") == [(state, finish, code, Decimal("0.00005"))]
    assert (code in CONTESTANT_FAULTS) == (code == "INVALID_OUTPUT")


@pytest.mark.slow
def test_a_filtered_answer_is_marked_and_fails_the_command(asker):
    asker(Answer("The first step is", finish="content_filter"))
    assert "filtered" in arena("run", "Hi", "--model", "kestrel", code=1).stderr


@pytest.mark.parametrize(
    "refusal",
    [Answer(status=401), Answer(status=402), Answer(status=400, error="Please pass a valid API key")],
)
def test_our_own_key_or_credit_is_not_the_models_failure(asker, refusal):
    assert asker(refusal)().status_code == 502
    assert ledger("error_code") == [("ACCOUNT_ERROR",)]


@pytest.mark.parametrize("stream", [False, True])
def test_a_paid_answer_is_delivered_while_the_disk_is_full_and_booked_later(asker, monkeypatch, stream):
    def full(*_):
        raise StorageError("The disk is full.")

    ask = asker(Answer("Paid for."))
    with monkeypatch.context() as patch:
        patch.setattr("arena.calls.Ledger.settle", full)
        reply = ask(stream=stream)
    assert (reply.status_code, "for." in reply.text, "error" in reply.text) == (200, True, False)
    eventually(lambda: ledger("cost") == [(Decimal("0.00005"),)])


@pytest.mark.parametrize("limit", [1e31, 10**31])
def test_an_absurd_limit_is_refused(asker, limit):
    reply = asker()(max_tokens=limit)
    assert (reply.status_code, reply.json()["error"]["param"]) == (400, "max_tokens")
