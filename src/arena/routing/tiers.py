"""Which models the router may choose from, each with a tier."""

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from arena.providers import Model, offline_models
from arena.settings import TIERS, Settings

_PARAMETERS = re.compile(r"(?<![a-z\d.])(\d{1,4}(?:\.\d{1,2})?)([bm])(?![a-z\d])")


def with_keys(models: Sequence[Model], settings: Settings) -> list[Model]:
    """Those that can be called. With no key at all, every one, so that a call can name the missing key."""
    keyless = {name for name, provider in settings.providers.items() if provider.lacks_key}
    usable = [model for model in models if model.provider not in keyless]
    return usable if usable or settings.has_usable_provider else list(models)


def trusted(models: Sequence[Model], settings: Settings) -> list[Model]:
    """Leaves out those whose free hosts may train on prompts, unless the settings ask for them."""
    if settings.runtime.allow_data_collection or settings.team.free_models_only:
        return list(models)
    listed = {f"{entry.provider}:{entry.name}" for entry in settings.models}
    return [model for model in models if not model.may_train or model.full_id in listed]


def tiered(models: Sequence[Model], settings: Settings) -> list[Model]:
    """In the order of the settings, so that the last of a tier can win."""
    places = {f"{entry.provider}:{entry.name}": at for at, entry in enumerate(settings.models)}
    usable = with_keys(models, settings)
    # Tiers that the settings give stand even without a key: a prompt must not go to another provider unasked.
    given = [model for model in usable if model.tier] or [
        model for model in models if model.tier and model.full_id in places
    ]
    if given:
        return sorted(given, key=lambda model: places.get(model.full_id, -1))
    listed = [model for model in usable if model.full_id in places]
    return _tiered_by_price(
        listed or [model for model in usable if model.rated and model.text_only], settings
    )


def as_known_offline(models: Sequence[Model], settings: Settings) -> list[Model]:
    """Of a live catalog, the models that an offline decision saw, so that the two agree. Else all."""
    contexts = {model.full_id: model.context_tokens for model in tiered(offline_models(settings), settings)}
    return [
        replace(model, context_tokens=model.context_tokens or contexts[model.full_id])
        for model in models
        if model.full_id in contexts
    ] or list(models)


def _tiered_by_price(models: list[Model], settings: Settings) -> list[Model]:
    """The cheapest, the middle one and the dearest. An unknown price counts only if there is no other."""
    limit, ceiling = settings.runtime.max_output_tokens, settings.router.max_cost_usd
    priced = [model for model in models if model.price]
    # A catalog's very dearest models are seldom what anyone wants chosen for them.
    affordable = [model for model in priced if model.price and model.price.worst_case(0, limit) <= ceiling]
    ranked = sorted(affordable if len(affordable) >= len(TIERS) else priced or models, key=_weight)
    if not ranked:
        return []
    steps = {0: TIERS[0], len(ranked) // 2: TIERS[1], len(ranked) - 1: TIERS[2]}
    return [replace(ranked[at], tier=tier) for at, tier in steps.items()]


def _weight(model: Model) -> tuple[Decimal, float]:
    """Among equal prices, as on Ollama, the size in a name such as `llama3:8b` decides."""
    size = _PARAMETERS.search(model.id.lower())
    millions = float(size[1]) * (1000 if size[2] == "b" else 1) if size else 0
    return model.price.output if model.price else Decimal(0), millions
