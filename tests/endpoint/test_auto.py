import openai
import pytest

from tests.support.endpoint import PNG, TIERS, WEATHER, ask, ledger, looking_at
from tests.support.stand_in import Answer

HARD = [
    {
        "role": "user",
        "content": "Design a fault-tolerant distributed database architecture, prove that its consensus "
        "protocol is linearizable, and analyze the trade-offs of a zero-downtime production migration.",
    }
]


def test_the_reply_names_the_model_that_the_router_chose(connect, stream):
    client = connect()
    replies = [ask(client, "arena/auto", stream=stream), ask(client, "arena/auto", HARD, stream=stream)]
    assert [reply.model for reply in replies] == ["tern", "kestrel"]
    assert [reply.choices[0].message.content for reply in replies] == ["I am tern.", "I am kestrel."]
    assert ledger("source") == [("auto",)] * 2


@pytest.mark.parametrize("silent", [Answer(status=401), Answer(break_off=True), Answer("")])
def test_a_failure_before_output_moves_on_and_each_attempt_is_booked(connect, provider, stream, silent):
    provider.script("tern", silent)
    reply = ask(connect(), "arena/auto", stream=stream)
    assert (reply.model, reply.choices[0].message.content) == ("heron", "I am heron.")
    assert ledger("model_id", "state") == [("tern", "failed"), ("heron", "completed")]


def test_when_all_fail_the_last_failure_is_told(connect, provider):
    for model in TIERS:
        provider.script(model["name"], Answer(status=503))
    with pytest.raises(openai.InternalServerError, match="kestrel"):
        ask(connect(), "arena/auto")
    assert ledger("model_id") == [("tern",), ("heron",), ("kestrel",)]


def test_candidates_that_cannot_do_it_are_passed_over(connect, provider):
    client = connect("openrouter", endpoint={"strict": True})
    text_only = {"architecture": {"input_modalities": ["text"]}}
    provider.script("tern", supported_parameters=["stop"], **text_only)
    provider.script("heron", supported_parameters=["tools"], **text_only)
    provider.script("kestrel", supported_parameters=["tools"])
    provider.script("untiered", supported_parameters=["seed"], pricing={"prompt": "0", "completion": "0"})

    assert ask(client, "arena/auto", tools=[WEATHER]).model == "heron"
    assert ask(client, "arena/auto", looking_at(PNG)).model == "kestrel"
    with pytest.raises(openai.BadRequestError, match="does not take seed") as raised:
        ask(client, "arena/auto", seed=1)
    assert (raised.value.param, len(provider.requests)) == ("seed", 2)


def test_the_whole_request_counts_against_the_context(connect):
    client = connect(models=[TIERS[0] | {"max_context_tokens": 2000}, *TIERS[1:]])
    messages = [{"role": "system", "content": "word " * 3000}, {"role": "user", "content": "Hi"}]
    assert ask(client, "arena/auto", messages).model == "heron"


def test_a_budget_that_refuses_the_choice_may_allow_a_cheaper_one(connect):
    budget = {"daily_usd": 0.1}
    assert ask(connect(budget=budget), "arena/auto", HARD).model == "heron"
    with pytest.raises(openai.APIStatusError) as raised:
        ask(connect(budget=budget, router={"allow_downgrade": False}), "arena/auto", HARD)
    assert raised.value.status_code == 402


def test_with_no_model_it_says_where_to_look(connect, provider):
    provider.catalog = {"data": []}
    with pytest.raises(openai.BadRequestError, match="arena doctor"):
        ask(connect(models=[]), "arena/auto")
