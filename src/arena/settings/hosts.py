"""The kinds of provider. What sets one apart from others that speak its wire format is data here."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, NamedTuple

ProviderKind = Literal["openai", "openrouter", "anthropic"]
WireName = Literal["chat_completions", "openrouter", "messages"]


class CacheRates(NamedTuple):
    """Multiples of the input rate, for a price that the settings give."""

    read: Decimal
    write: Decimal
    write_1h: Decimal


@dataclass(frozen=True)
class Host:
    wire: WireName
    base_url: str
    api_key_env: str
    price_list: str | None = None  # its id in genai-prices
    serves_only_its_own: bool = False  # so its list prices hold at any address, as behind a gateway
    takes_any_effort: bool = False  # its catalog says nothing of efforts
    answers_to_undated_ids: bool = False
    cache_rates: CacheRates | None = None
    free_suffix: str | None = None  # an id that ends so is never billed
    key_check_path: str | None = None  # where its catalog needs no key, and so proves none
    tier_priority: int | None = None  # of the hosts that bring default tiers, the lowest gives them
    has_council_ids: bool = False  # LLM Council Arena's files name its models


HOSTS: dict[ProviderKind, Host] = {
    "openai": Host(
        "chat_completions", "https://api.openai.com/v1", "OPENAI_API_KEY", "openai", takes_any_effort=True
    ),
    "openrouter": Host(
        "openrouter",
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        free_suffix=":free",
        key_check_path="/key",
        tier_priority=2,
        has_council_ids=True,
    ),
    "anthropic": Host(
        "messages",
        "https://api.anthropic.com/v1",
        "ANTHROPIC_API_KEY",
        "anthropic",
        serves_only_its_own=True,
        answers_to_undated_ids=True,
        # Some Claude models read the cache for less; none for more.
        cache_rates=CacheRates(Decimal("0.1"), Decimal("1.25"), Decimal(2)),
        tier_priority=1,
    ),
}
