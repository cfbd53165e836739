import asyncio

import pytest

from arena.calls import ModelDirectory
from arena.errors import InvalidInputError
from arena.providers import Model, find_contestant, short_names
from arena.providers.catalog import Catalog
from arena.providers.embedded import EmbeddedModels
from arena.settings import load_settings

MODELS = [
    Model("router", "openai/gpt-5", "GPT-5", efforts=("low", "high")),
    Model("router", "shared", "Shared"),
    Model("lab", "shared", "Shared"),
    Model("lab", "llama3:8b", "Llama", any_effort=True),
    Model("lab", "@cf/model@high", "At", efforts=("low",)),
    Model("lab", "router:shared", "Looks prefixed"),
]


@pytest.mark.parametrize(
    ("name", "full_id", "effort"),
    [
        ("openai/gpt-5", "router:openai/gpt-5", None),
        (" OpenAI/GPT-5@High ", "router:openai/gpt-5", "high"),
        ("router:openai/gpt-5@low", "router:openai/gpt-5", "low"),
        ("router:shared", "router:shared", None),
        ("llama3:8b", "lab:llama3:8b", None),
        ("lab:llama3:8b@max", "lab:llama3:8b", "max"),
        ("@cf/model@high", "lab:@cf/model@high", None),
        ("@cf/model@high@low", "lab:@cf/model@high", "low"),
    ],
)
def test_names(name, full_id, effort):
    contestant = find_contestant(name, MODELS)
    assert (f"{contestant.provider}:{contestant.model_id}", contestant.effort) == (full_id, effort)


@pytest.mark.parametrize(
    ("name", "effort", "advice"),
    [
        ("gpt-5@high", None, "Did you mean openai/gpt-5"),
        ("lama3:8b", None, "Did you mean llama3:8b"),
        ("", None, "arena models"),
        ("x" * 10_000, None, "at most 300"),
        ("shared", None, "lab:shared or router:shared"),
        ("openai/gpt-5", "max", "It offers low, high"),
        ("llama3:8b@hihg", None, "It offers none, minimal"),
        ("lab:shared@low", None, "no choice of effort"),
        ("openai/gpt-5@low", "high", "names one effort"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_name_says_what_would_do(name, effort, advice):
    with pytest.raises(InvalidInputError, match=advice):
        find_contestant(name, MODELS, effort)


def test_short_names_find_their_models():
    names = short_names(MODELS)
    assert (names["lab:llama3:8b"], names["lab:shared"]) == ("llama3:8b", "lab:shared")
    assert [find_contestant(names[model.full_id], MODELS) for model in MODELS] == [
        model.contestant for model in MODELS
    ]


def test_a_key_for_another_vendor_makes_no_name_ambiguous():
    """The catalog is made here, so nothing is fetched."""
    settings = load_settings(environment={"OPENROUTER_API_KEY": "one", "GROQ_API_KEY": "two"})

    async def listed(provider):
        return [Model(provider.name, "maker/otter", "Otter")]

    async def providers_of(*names):
        directory = ModelDirectory(settings, Catalog(settings, listed), EmbeddedModels(()), None)
        return [(await directory.find_model(name)).provider for name in names]

    assert asyncio.run(providers_of("maker/otter", "groq:maker/otter")) == ["openrouter", "groq"]
