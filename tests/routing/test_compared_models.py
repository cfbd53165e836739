"""The router keeps to the models that were compared, and the back-test reports that same router."""

from collections import Counter

import pytest

from arena.routing import training_data
from tests.support.routing import EASY, HARD, MODELS, choice, route, teach
from tests.support.server import priced
from tests.support.stand_in import Answer
from tests.support.voting import command, duels

UNTIERED = [priced("wren", 0.1, 0.2), priced("lark", 1, 20)]
PROMPTS = [f"{prompt} ({number})" for number in range(20) for prompt in (EASY, HARD)]


@pytest.fixture(autouse=True)
def four_models(configure):
    configure(models=MODELS + UNTIERED)


@pytest.mark.parametrize(("ceiling", "shares"), [(0.5, (0.5, 0.5)), (0.02, (1, 0))])
def test_the_back_test_gives_each_model_the_prompts_that_the_router_does(configure, ceiling, shares):
    configure(models=MODELS + UNTIERED, router={"max_cost_usd": ceiling})
    teach([("wren", "lark", ("model_a", "model_b")[at // 2 % 2], text) for at, text in enumerate(PROMPTS)])

    routed = Counter(choice(prompt)[0] for prompt in (EASY, HARD))

    assert (routed["wren"] / 2, routed["lark"] / 2) == shares
    tested = command("router", "backtest", "--json")["router"]["shares"]
    assert (tested["wren"], tested["lark"]) == shares


def test_an_exact_tie_is_not_passed_off_as_evidence():
    teach(duels("wren", "lark", wins=10, losses=10))

    for prompt in (EASY, HARD):
        assert "no cause" in route(prompt)["decision"]["rationale"][-1]


@pytest.mark.parametrize("most_votes", [20_000, 30])
def test_an_imported_file_does_not_displace_ones_own_votes(provider, serve, monkeypatch, most_votes):
    monkeypatch.setattr(training_data, "MAX_VOTES", most_votes)
    for model in ("wren", "lark"):
        provider.script(model, Answer("Yes."))
    arena = serve(models=MODELS + UNTIERED)
    for prompt in PROMPTS[:10]:
        turn = arena.answered_turn("wren", "lark", prompt=prompt, blind=True)
        arena.vote(turn, ranking=[[response["id"] for response in turn["responses"]]])

    teach(duels("gpt-4", "alpaca", wins=60), "--map", "gpt-4=kestrel", "--map", "alpaca=tern")

    routed = route("Hi there")
    assert routed["decision"]["model"] == "wren"
    unused = min(60, most_votes - 10)
    assert f"from 10 blind votes. Not used: {unused} votes" in routed["router"]["basis"]


@pytest.mark.parametrize(("votes", "lacking"), [(0, 30), (4, 26), (29, 1)])
def test_it_says_how_many_prompts_are_missing(votes, lacking):
    if votes:
        teach(duels("wren", "lark", wins=votes))

    assert f"on {lacking} more prompt" in command("router", "backtest", "--json")["summary"]
    assert ("takes 6 more prompts" in route(EASY)["decision"]["rationale"][-1]) == (votes == 4)


def test_a_public_file_does_not_displace_ones_own_imported_votes(monkeypatch):
    monkeypatch.setattr(training_data, "MAX_VOTES", 50)
    teach(duels("wren", "lark", wins=12))
    public = duels("gpt-4", "alpaca", wins=30) + duels("gpt-4", "vicuna", wins=30)

    teach(public, "--map", "gpt-4=kestrel", "--map", "alpaca=tern")

    assert choice("Hi there")[0] == "wren"
