from dataclasses import replace
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.calls import CatalogSnapshot, Limits, Terms, prepare
from arena.core import Case
from arena.providers import FREE, Model, Price, offline_models, short_names
from arena.routing import Task, decide, explain
from arena.routing.tiers import as_known_offline
from arena.settings import TIERS, ModelSettings, Provider, RouterSettings, load_settings

EASY = "hello"
ORDINARY = "Write a Python function that merges two sorted lists."
HARD = "Prove that the square root of 2 is irrational."
LAB = Provider("lab", "openai", "http://127.0.0.1:1/v1")


def entry(name, tier=None, rate=1, provider="lab", **more):
    price = {} if rate is None else {"input_cost_per_mtok": 0, "output_cost_per_mtok": rate}
    return ModelSettings(name=name, provider=provider, tier=tier, **price, **more)


def three(**opus):
    return [
        entry("small", "haiku", 1),
        entry("middle", "sonnet", 10),
        entry("big", "opus", **{"rate": 50} | opus),
    ]


def settings_with(models, providers=(LAB,), **router):
    named = {provider.name: provider for provider in providers}
    defaults = load_settings(environment={"ARENA_HOME": "unused"})
    return replace(defaults, providers=named, models=tuple(models), router=RouterSettings(**router))


def route(prompt, entries, max_tokens=None, lifts=False, **options):
    task = Task(Case.of(prompt), settings_with(entries, **options), Limits(max_tokens, lifts))
    models = offline_models(task.settings)
    explained = explain(decide(task, models), task, short_names(models))
    return explained["decision"] | {
        "notes": " ".join(explained["notes"]),
        "candidates": explained["candidates"],
    }


@pytest.mark.parametrize(
    ("prompt", "capable", "thrifty"),
    [(EASY, "small", "small"), (ORDINARY, "middle", "small"), (HARD, "big", "middle")],
)
def test_the_band_picks_the_tier_or_the_one_below(prompt, capable, thrifty):
    assert route(prompt, three())["model"] == capable
    assert route(prompt, three(), prefer_capability=False)["model"] == thrifty


def test_the_limit_is_fitted_before_anything_is_downgraded():
    decision = route(HARD, three(), max_cost_usd="0.11")

    assert (decision["model"], decision["fallback_model"]) == ("big", None)
    assert decision["candidates"][2]["max_tokens"] == 2200
    assert decision["estimated_cost_usd"] == 0.065
    assert "fitted" in decision["notes"]


def test_without_room_for_a_full_answer_the_highest_tier_that_fits_is_taken():
    decision = route(HARD, three(), max_cost_usd="0.1")

    assert (decision["model"], decision["tier"], decision["fallback_model"]) == ("middle", "sonnet", "big")
    assert decision["rationale"][-1] == "downgraded to stay within budget"


def test_a_limit_that_was_asked_for_is_kept_and_an_equal_cost_fits():
    assert route(HARD, three(), 10_000, max_cost_usd="0.5")["model"] == "big"
    assert route(HARD, three(), 10_001, max_cost_usd="0.5")["model"] == "middle"


@pytest.mark.parametrize(("allowed", "model"), [(True, "small"), (False, "big")])
def test_a_route_over_budget_says_so(allowed, model):
    decision = route(HARD, three(), max_cost_usd="0.0001", allow_downgrade=allowed)

    assert decision["model"] == model
    assert "over budget" in decision["notes"]


def test_a_lifted_ceiling_neither_fits_nor_downgrades():
    decision = route(HARD, three(), lifts=True, max_cost_usd="0.0001")

    assert (decision["model"], decision["candidates"][2]["max_tokens"]) == ("big", 8192)


def test_a_missing_tier_gives_the_nearest():
    ends = [entry("small", "haiku"), entry("big", "opus")]

    assert route(ORDINARY, ends)["model"] == "big"
    assert route(HARD, ends, prefer_capability=False)["model"] == "small"
    assert route(EASY, ends[1:])["model"] == "big"


def test_the_last_of_a_tier_wins_across_providers():
    other = Provider("other", "openai", "http://127.0.0.1:2/v1")
    entries = [entry("first", "haiku", provider="other"), entry("last", "haiku")]

    assert route(EASY, entries, providers=(LAB, other))["model"] == "last"


def test_a_prompt_goes_to_a_context_that_holds_it():
    sizes = {"haiku": 2000, "sonnet": 3000, "opus": 9000}
    entries = [entry(tier, tier, max_context_tokens=size) for tier, size in sizes.items()]

    decision = route("你好。" * 1000, entries)
    assert decision["model"] == "opus"
    assert "moved to a model with a larger context" in decision["rationale"]
    assert "too long" in route("你好。" * 9000, entries)["notes"]


def test_an_unknown_price_is_no_way_to_save():
    entries = [entry("small", "haiku", 1), entry("mystery", "sonnet", None), entry("big", "opus", 500)]

    assert route(HARD, entries)["model"] == "small"
    unknown = route(ORDINARY, entries)
    assert (unknown["model"], unknown["estimated_cost_usd"]) == ("mystery", None)
    assert "price unknown" in unknown["notes"]


def test_without_tiers_the_price_ranks_them():
    entries = [entry("dear", rate=30), entry("mystery", rate=None), entry("cheap"), entry("fair", rate=5)]

    assert [route(each, entries)["model"] for each in (EASY, ORDINARY, HARD)] == ["cheap", "fair", "dear"]


def test_free_models_are_ranked_by_the_size_in_their_names():
    models = [Model("lab", name, name, FREE) for name in ("llama3:70b", "smollm2:360m", "qwen2.5:7b")]

    chosen = [
        decide(Task(Case.of(each), settings_with([])), models).chosen.model.id
        for each in (EASY, ORDINARY, HARD)
    ]
    assert chosen == ["smollm2:360m", "qwen2.5:7b", "llama3:70b"]


def test_default_tiers_give_way_to_a_provider_with_a_key_but_given_tiers_do_not():
    providers = (LAB, Provider("anthropic", "anthropic", "http://127.0.0.1:2/v1", "ANTHROPIC_API_KEY"))
    tiered = entry("claude-sonnet-5", "sonnet", provider="anthropic")

    assert route(EASY, [entry("mine")], providers=providers)["model"] == "mine"
    assert route(EASY, [entry("mine"), tiered], providers=providers)["model"] == "claude-sonnet-5"


def test_with_nothing_known_offline_the_live_catalog_is_used():
    live = [Model("lab", name, name, FREE) for name in ("listed", "other")]

    assert route(HARD, [])["model"] is None
    assert as_known_offline(live, settings_with([])) == live
    assert as_known_offline(live, settings_with([entry("listed")])) == live[:1]
    (sized,) = as_known_offline(live, settings_with([entry("listed", max_context_tokens=900)]))
    assert sized.context_tokens == 900


rates = st.decimals(0, 200, places=2)


@given(
    st.lists(st.tuples(rates, rates, st.sampled_from(TIERS), st.none() | st.integers(1, 20_000)), min_size=1),
    st.decimals(0, 1, places=3),
    st.sampled_from([EASY, ORDINARY, HARD, "😀" * 700]),
    st.none() | st.integers(1, 20_000),
)
def test_the_router_and_the_gate_agree_on_limit_and_cost(offers, ceiling, prompt, max_tokens):
    models = [
        Model("lab", str(at), "", Price(rate_in, rate_out), context, tier=tier)
        for at, (rate_in, rate_out, tier, context) in enumerate(offers)
    ]
    task = Task(Case.of(prompt), settings_with([], max_cost_usd=ceiling), Limits(max_tokens))
    chosen = decide(task, models).chosen
    catalog = CatalogSnapshot(task.settings, models)

    (spec,), limit = prepare(task.case, [chosen.contestant], catalog, Terms("", "", chosen.limits))

    assert (limit, spec.worst_case) == (chosen.limit, chosen.worst_case)
    assert chosen.is_over_ceiling == (chosen.worst_case > ceiling)
    assert Decimal(0) <= chosen.likely_cost <= chosen.worst_case
