import asyncio
import json
from decimal import Decimal

import pytest

from arena.providers import FREE, Model, Price, ProviderError, offline_models
from arena.providers import catalog as catalog_module
from arena.providers.catalog import Catalog
from arena.settings import load_settings

pytestmark = pytest.mark.anyio

LAB = {"lab": {"base_url": "http://127.0.0.1:1/v1"}}


@pytest.fixture
def settings_of(tmp_path):
    def load(*keys, **content):
        path = tmp_path / "config.json"
        path.write_text(json.dumps(content))
        return load_settings(path, {f"{key}_API_KEY": "secret" for key in keys})

    return load


class Lister:
    def __init__(self, *ids):
        self.ids, self.calls, self.is_down = ids, 0, False
        self.may_answer = asyncio.Event()
        self.may_answer.set()

    async def __call__(self, provider):
        self.calls += 1
        await self.may_answer.wait()
        if self.is_down:
            raise ProviderError("Down.")
        return [Model(provider.name, each, each) for each in self.ids]


@pytest.fixture
def clock(monkeypatch):
    now = [0]
    monkeypatch.setattr(catalog_module, "monotonic", lambda: now[0])
    return now


async def ids_of(catalog):
    ids = [model.id for model in await catalog.models()]
    await asyncio.sleep(0.01)  # lets a refresh in the background run
    return ids


def tiers(models):
    return {model.tier: model.full_id for model in models if model.tier}


async def test_one_fetch_serves_everyone_for_five_minutes(settings_of, clock):
    lister = Lister("old")
    catalog = Catalog(settings_of(providers=LAB), lister)
    assert await asyncio.gather(*(ids_of(catalog) for _ in range(5))) == [["old"]] * 5
    lister.ids, clock[0] = ["new"], 299
    assert (await ids_of(catalog), lister.calls) == (["old"], 1)
    clock[0] = 301
    assert [await ids_of(catalog), await ids_of(catalog), lister.calls] == [["old"], ["new"], 2]


async def test_an_outage_keeps_the_last_list_and_is_not_hammered(settings_of, clock):
    lister = Lister("kestrel")
    catalog = Catalog(settings_of(providers=LAB), lister)
    await catalog.models()
    lister.is_down, clock[0] = True, 301
    assert [await ids_of(catalog) for _ in range(3)] == [["kestrel"]] * 3
    assert (lister.calls, catalog.problems) == (2, {"lab": "Down."})
    lister.is_down, clock[0] = False, 340
    await ids_of(catalog)
    assert catalog.problems == {}


async def test_listed_models_work_when_the_catalog_hangs(settings_of, monkeypatch):
    monkeypatch.setattr(catalog_module, "FETCH_TIMEOUT_SECONDS", 0.01)
    lister = Lister()
    lister.may_answer.clear()
    catalog = Catalog(settings_of(providers=LAB, models=[{"name": "kestrel", "provider": "lab"}]), lister)
    [model] = await catalog.models()
    assert (model.id, model.price, catalog.provider_for(model).name) == ("kestrel", FREE, "lab")
    assert "No list" in catalog.problems["lab"]


async def test_providers_are_asked_together_and_a_cancelled_caller_stops_no_fetch(settings_of):
    lister = Lister("kestrel")
    lister.may_answer.clear()
    catalog = Catalog(settings_of(providers=LAB | {"other": LAB["lab"]}), lister)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(catalog.models(), 0.02)
    assert lister.calls == 2
    lister.may_answer.set()
    assert (await ids_of(catalog), lister.calls) == (["kestrel"] * 2, 2)
    await catalog.close()


async def test_without_keys_nobody_is_contacted(settings_of):
    lister, settings = Lister(), settings_of()
    catalog = Catalog(settings, lister)
    assert await catalog.models() == offline_models(settings) != []
    assert lister.calls == 0
    assert "OPENROUTER_API_KEY" in catalog.problems["openrouter"]


async def test_anthropics_list_gets_prices_and_its_default_tiers(settings_of):
    lister = Lister("claude-haiku-4-5-20251001", "claude-sonnet-5", "claude-opus-4-7", "claude-unheard-of")
    models = {model.id: model for model in await Catalog(settings_of("ANTHROPIC"), lister).models()}
    assert tiers(models.values())["haiku"] == "anthropic:claude-haiku-4-5"
    assert (models["claude-sonnet-5"].tier, models["claude-sonnet-5"].price.output) == ("sonnet", 10)
    assert (models["claude-opus-4-7"].price.output, models["claude-unheard-of"].price) == (25, None)


@pytest.mark.parametrize(
    ("keys", "opus"),
    [
        ((), "anthropic:claude-opus-4-8"),
        (("OPENROUTER", "ANTHROPIC"), "anthropic:claude-opus-4-8"),
        (("OPENROUTER",), "openrouter:anthropic/claude-opus-4.8"),
    ],
)
def test_one_provider_holds_the_default_tiers(settings_of, keys, opus):
    models = offline_models(settings_of(*keys))
    assert (tiers(models)["opus"], sum(bool(model.tier) for model in models)) == (opus, 3)


def test_a_configured_tier_replaces_all_default_tiers(settings_of):
    models = offline_models(settings_of(models=[{"name": "claude-opus-4-8", "tier": "sonnet"}]))
    assert tiers(models) == {"sonnet": "anthropic:claude-opus-4-8"}


def test_an_entry_changes_only_what_it_names(settings_of):
    entry = {"name": "claude-sonnet-5", "max_context_tokens": 9000, "cache_read_multiplier": 0.5}
    [model] = [model for model in offline_models(settings_of(models=[entry])) if model.tier == "sonnet"]
    assert (model.context_tokens, model.max_output_tokens) == (9000, 128_000)
    assert model.price == Price(*map(Decimal, ("2", "10", "1", "2.5", "4")), surcharge=Decimal("1.1"))


def test_a_configured_price_counts_on_a_free_provider(settings_of):
    entry = {"name": "kestrel", "provider": "lab", "input_cost_per_mtok": 1, "output_cost_per_mtok": 5}
    [model] = offline_models(settings_of(providers=LAB, models=[entry]))
    assert model.price == Price(Decimal(1), Decimal(5))
