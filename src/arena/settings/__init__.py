"""Configuration, from the settings file, `.env` files and the environment."""

from arena.settings.hosts import HOSTS, Host
from arena.settings.loading import load_settings, read_environment
from arena.settings.providers import is_loopback
from arena.settings.schema import (
    MAX_OUTPUT_TOKENS,
    TIERS,
    EndpointSettings,
    ModelSettings,
    OidcSettings,
    Program,
    Provider,
    RouterSettings,
    Settings,
    Tier,
    VariantFields,
)

__all__ = [
    "HOSTS",
    "MAX_OUTPUT_TOKENS",
    "TIERS",
    "EndpointSettings",
    "Host",
    "ModelSettings",
    "OidcSettings",
    "Program",
    "Provider",
    "RouterSettings",
    "Settings",
    "Tier",
    "VariantFields",
    "is_loopback",
    "load_settings",
    "read_environment",
]
