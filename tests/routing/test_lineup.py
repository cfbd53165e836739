from dataclasses import replace
from decimal import Decimal

from arena.providers import Model, Price
from arena.routing import starting_lineup
from arena.settings import load_settings
from arena.settings.schema import ModelSettings

NEWEST_FIRST = {
    "qwen/new": 3,
    "openai/terra-pro": 12,
    "openai/terra": 12,
    "anthropic/opus": 25,
    "google/flash-lite": 1,
    "anthropic/sonnet": 10,
    "google/flash": 4,
    "openai/older": 8,
}
CATALOG = [
    Model("openrouter", name, name, Price(Decimal(1), Decimal(rate))) for name, rate in NEWEST_FIRST.items()
]


def lineup(catalog, **changes):
    settings = load_settings(environment={"ARENA_HOME": "unused", "OPENROUTER_API_KEY": "key"})
    return [model.id for model in starting_lineup(catalog, replace(settings, **changes))]


def test_openrouter_starts_with_three_mid_priced_models_of_different_makers():
    assert lineup(CATALOG) == ["openai/terra", "anthropic/sonnet", "google/flash"]
    assert lineup(CATALOG[:6]) == ["openai/terra", "anthropic/sonnet", "qwen/new"]


def test_models_that_the_settings_list_come_first():
    listed = (ModelSettings(name="google/flash-lite", provider="openrouter"),)

    assert lineup(CATALOG, models=listed)[0] == "google/flash-lite"
