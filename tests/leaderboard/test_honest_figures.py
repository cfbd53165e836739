"""Figures that could be read as more than they are."""

import pytest

from arena.ranking.agreement import agreement_within
from arena.suites import agreement_in_words
from tests.support.routing import MODELS, teach
from tests.support.stand_in import Answer
from tests.support.voting import command, duels, vote_file


@pytest.fixture(autouse=True)
def two_models(configure):
    configure(models=MODELS)


def test_a_model_with_one_vote_is_provisional_and_not_the_best_guess():
    teach(duels("kestrel", "tern", wins=12, losses=8) + duels("wren", "kestrel", wins=1))

    board = command("leaderboard", "--json")

    assert [(row["model"], row["provisional"]) for row in board["models"]] == [
        ("wren", True),
        ("kestrel", False),
        ("tern", False),
    ]
    assert "rests on only 1 vote. If you must choose now, kestrel is the best guess." in board["detail"]
    assert "wren (provisional)" in command("leaderboard")


def test_mapped_models_get_a_saving_from_list_prices_that_is_called_an_estimate():
    teach(duels("gpt-4", "alpaca", wins=5, losses=5), "--map", "gpt-4=kestrel", "--map", "alpaca=tern")

    verdict = command("verdict", "kestrel", "tern", "--json")

    # 250 tokens in and 650 out: $22.00 against $0.90.
    assert (verdict["saving_per_1000_usd"], verdict["saving_is_estimated"]) == (21.1, True)
    assert (
        "At list prices, switching would save about $21.10 per 1,000 answers (95%)" in verdict["explanation"]
    )


def test_undated_votes_belong_to_no_period_even_after_an_export(tmp_path, monkeypatch):
    command("import", vote_file(duels("kestrel", "tern", wins=3)))
    command("export", tmp_path / "again.csv")

    def counted():
        return [command("leaderboard", "--period", period, "--json")["votes"] for period in ("today", "all")]

    assert counted() == [0, 3]
    assert "3 blind votes from before this period or with no date" in command(
        "leaderboard", "--period", "year"
    )
    monkeypatch.setenv("ARENA_HOME", str(tmp_path / "other"))
    command("import", tmp_path / "again.csv")
    assert counted() == [0, 3]


@pytest.mark.parametrize(("status", "calls", "failures"), [(401, 1, 0), (402, 1, 0), (503, 2, 1)])
def test_our_own_bad_key_or_empty_credit_is_not_the_models_failure(provider, serve, status, calls, failures):
    for model in ("kestrel", "tern"):
        provider.script(model, Answer("Yes."))
    arena = serve(models=MODELS)
    turn = arena.answered_turn("kestrel", "tern", blind=True)
    arena.vote(turn, responseId=turn["responses"][0]["id"])
    provider.script("tern", Answer(status=status))

    arena.answered_turn("kestrel", "tern")

    tern = next(row for row in arena.get("/api/leaderboard").json()["models"] if row["model"] == "tern")
    assert (tern["calls"], tern["failures"]) == (calls, failures)
    assert sum(row["failures"] for row in command("stats", "--json")["by_model"]) == failures


@pytest.mark.parametrize(("scores", "is_said"), [([0.5, 0.5], True), ([1, 0.5], True), ([1, 1], False)])
def test_agreement_says_when_ties_count(scores, is_said):
    agreement = agreement_within({(prompt, "pair"): scores for prompt in range(3)})

    assert ('Two ties count as agreeing, and "both bad"' in agreement_in_words(agreement)) == is_said
