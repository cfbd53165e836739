"""While a turn is hidden, no figure and no refusal depends on who wrote what."""

import pytest

from tests.support.server import priced
from tests.support.stand_in import Answer
from tests.support.voting import command

SHORT, LONG = Answer("Yes.", usage=(7, 10)), Answer("Yes, and here is why.", usage=(7, 900))
MODELS = [priced("cheap", 0, 10), priced("dear", 0, 200)]  # at worst $0.01 and $0.20


@pytest.fixture
def start(provider, serve):
    provider.script("cheap", SHORT)
    provider.script("dear", SHORT)
    return lambda budget: serve(
        models=MODELS, runtime={"max_output_tokens": 1000}, budget={"daily_usd": budget}
    )


def figures(arena):
    """The sidebar, `arena stats`, and the refusal of one more call to the dear model."""
    refusal = arena.try_turn("dear", "dear", blind=True)
    assert refusal.status_code == 402
    stats = command("stats", "--json")
    assert stats["by_model"] == []
    return arena.get("/api/usage/today").json()["spentUsd"], stats["cost_usd"], refusal.json()["error"]


@pytest.mark.parametrize("odd_one", ["cheap", "dear"])
@pytest.mark.parametrize("answer", [Answer(status=503), LONG], ids=["fails", "is longer"])
def test_figures_and_refusals_are_the_same_whoever_differs(each_engine, start, provider, odd_one, answer):
    arena = start(0.5)
    provider.script(odd_one, answer)
    turn = arena.answered_turn("cheap", "dear", blind=True)

    sidebar, total, refusal = figures(arena)

    assert (sidebar, total) == (0.21, 0.21)
    assert "$0.29 is left" in refusal
    assert "vote or reveal" in refusal
    assert "at most $0.21" in arena.get("/usage").text
    arena.reveal(turn)
    assert arena.get("/api/usage/today").json()["spentUsd"] < 0.19


@pytest.mark.parametrize("stopped", [0, 1])
def test_stopping_one_answer_before_it_starts_tells_nothing(start, stopped):
    arena = start(0.5)
    responses = arena.turn("cheap", "dear", blind=True)["responses"]

    arena.post(f"/api/model-responses/{responses[stopped]['id']}/cancel")
    assert figures(arena)[:2] == (0.21, 0.21)
    for response in responses:
        assert arena.answer(response).status_code == 200
    assert figures(arena)[:2] == (0.21, 0.21)


@pytest.mark.parametrize("failing", ["cheap", "dear"])
def test_the_meter_agrees_with_a_refused_retry_and_stays_within_the_budget(start, provider, failing):
    arena = start(0.215)
    provider.script(failing, Answer(status=503))
    turn = arena.answered_turn("cheap", "dear", blind=True)
    failed = next(each for each in turn["responses"] if arena.result(each)["status"] == "failed")

    assert arena.answer(failed).status_code == 402
    assert arena.get("/api/usage/today").json() == {"spentUsd": 0.21, "budgetUsd": 0.215, "isBound": True}


def test_rounding_up_never_takes_the_meter_past_the_budget(start):
    arena = start(0.195)
    arena.answered_turn("cheap", "dear", blind=True, maxTokens=920)

    assert arena.get("/api/usage/today").json()["spentUsd"] == 0.195


def test_a_hidden_turn_takes_only_its_real_cost_from_other_people(provider, serve_team):
    for model in ("cheap", "dear"):
        provider.script(model, SHORT)
    team = serve_team(models=MODELS, runtime={"max_output_tokens": 1000}, budget={"daily_usd": 0.3})
    team.ann.answered_turn("cheap", "dear", blind=True)

    assert [each.try_turn("cheap", "dear", blind=True).status_code for each in (team.ann, team.bob)] == [
        402,
        201,
    ]
