"""Who competes when nobody was named."""

from collections.abc import Sequence
from decimal import Decimal

from arena.providers import Model
from arena.settings import TIERS, Settings

_MID_PRICE = (Decimal(2), Decimal(15))  # dollars for a million output tokens
_BEST_KNOWN_MAKERS = ("anthropic", "openai", "google")
_STARTERS = 3


def starting_lineup(models: Sequence[Model], settings: Settings) -> list[Model]:
    """For the Compare page. Where one catalog has many makers, a mid-priced model from each of three."""
    resellers = {name for name, provider in settings.providers.items() if provider.host.has_council_ids}
    by_maker: dict[str, Model] = {}
    # OpenRouter lists the newest first.
    for model in _mid_priced([model for model in models if model.provider in resellers]):
        by_maker.setdefault(model.id.partition("/")[0], model)
    if settings.models or len(by_maker) < _STARTERS:
        return strongest(models, settings)
    makers = sorted(by_maker, key=lambda maker: maker not in _BEST_KNOWN_MAKERS)
    return [by_maker[maker] for maker in makers[:_STARTERS]]


def _mid_priced(models: Sequence[Model]) -> list[Model]:
    """Without editions such as `-pro`, which have their base model's rates and write far more at them."""
    least, most = _MID_PRICE
    rates = {
        model.id: model.price.output for model in models if model.price and model.rated and model.text_only
    }
    return [
        model
        for model in models
        if least <= rates.get(model.id, 0) <= most
        and rates.get(model.id.rpartition("-")[0]) != rates[model.id]
    ]


def strongest(models: Sequence[Model], settings: Settings, count: int = 2) -> list[Model]:
    """By tier. Models without one follow: those in the settings, then the dearest within the ceiling."""
    listed = {f"{entry.provider}:{entry.name}" for entry in settings.models}

    def strength(model: Model) -> tuple[int, bool, bool, Decimal]:
        tier = TIERS.index(model.tier) if model.tier else -1
        if model.price is None:
            return tier, model.full_id in listed, False, Decimal(0)
        fits = model.price.worst_case(0, settings.runtime.max_output_tokens) <= settings.router.max_cost_usd
        return tier, model.full_id in listed, fits, model.price.output

    return sorted((model for model in models if model.rated and model.text_only), key=strength, reverse=True)[
        :count
    ]
