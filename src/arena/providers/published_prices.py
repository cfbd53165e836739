"""Prices for the vendors whose catalogs give none, from `genai-prices`."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from typing import TYPE_CHECKING

from arena.providers.prices import Price
from arena.settings import Provider

if TYPE_CHECKING:
    from genai_prices.types import MatchLogic, ModelInfo, ModelPrice

_SNAPSHOT_DATE = re.compile(r"-(\d{8}|\d{4}-\d\d-\d\d)$")
_RATES = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok")


def has_published_prices(provider: Provider) -> bool:
    """Another server may offer a model of the same name at any price."""
    host = provider.host
    return host.price_list is not None and host.serves_only_its_own


def published_prices(provider: Provider, model_ids: Iterable[str]) -> dict[str, Price]:
    """The first call imports for most of a second, so it belongs in a thread."""
    from genai_prices.data_snapshot import get_snapshot

    vendor = next(vendor for vendor in get_snapshot().providers if vendor.id == provider.host.price_list)
    prices = {}
    for model_id in model_ids:
        entry = next((model for model in vendor.models if model.is_match(model_id)), None)
        # The library also matches by prefix, which would give a new model its predecessor's price.
        is_its_own = entry and {model_id, undated(model_id)} & {entry.id, *_exact_ids(entry.match)}
        if entry and is_its_own and (price := _todays_price(entry)):
            prices[model_id] = price
    return prices


def _todays_price(entry: "ModelInfo") -> Price | None:
    """A rate that holds at some hours must be covered at all of them."""
    today = datetime.now(UTC)
    hours = range(24) if isinstance(entry.prices, list) else (0,)
    by_hour = {_price(entry.get_prices(today.replace(hour=hour, minute=45))) for hour in hours}
    prices = sorted(filter(None, by_hour), key=lambda price: price.output)
    return replace(prices[0], by_hour=tuple(prices[1:])) if prices else None


def undated(model_id: str) -> str:
    """The name of the model that a dated id is a snapshot of."""
    return _SNAPSHOT_DATE.sub("", model_id)


def _exact_ids(match: "MatchLogic") -> list[str]:
    from genai_prices.types import ClauseEquals, ClauseOr

    if isinstance(match, ClauseOr):
        return [exact_id for clause in match.or_ for exact_id in _exact_ids(clause)]
    return [match.equals] if isinstance(match, ClauseEquals) else []


def _price(published: "ModelPrice") -> Price | None:
    from genai_prices.types import TieredPrices

    rates = [getattr(published, name) for name in _RATES]
    if rates[0] is None or rates[1] is None:
        return None

    def above(size: int) -> list[Decimal]:
        return [
            [rate.base, *(tier.price for tier in rate.tiers if tier.start <= size)][-1]
            if isinstance(rate, TieredPrices)
            else rate
            for rate in rates
        ]

    def price_above(size: int, long_prompts: tuple[tuple[int, Price], ...] = ()) -> Price:
        prompt, output, read, write, write_1h = above(size)
        return Price(prompt, output, read, write, write_1h, long_prompts=long_prompts)

    sizes = sorted({tier.start for rate in rates if isinstance(rate, TieredPrices) for tier in rate.tiers})
    return price_above(0, tuple((size, price_above(size)) for size in sizes))
