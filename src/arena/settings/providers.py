"""Which providers exist, from the `providers` table or else from well-known variables."""

from collections.abc import Mapping
from dataclasses import replace
from ipaddress import ip_address
from urllib.parse import urlsplit

from pydantic import ValidationError

from arena.errors import SettingsError
from arena.settings.hosts import HOSTS
from arena.settings.schema import Provider, ProviderSettings, SettingsFile

_OLLAMA_PORT = 11434


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def resolve_providers(file: SettingsFile, environment: Mapping[str, str]) -> dict[str, Provider]:
    table = _from_environment(file, environment) if file.providers is None else file.providers
    for model in file.models:
        if model.provider not in table:
            raise SettingsError(
                f'The model "{model.name}" belongs to the provider "{model.provider}", which is not '
                f'configured. Set its "provider" to one of: {", ".join(table) or "(none configured)"}.'
            )
    return {name: _resolve(name, entry, environment) for name, entry in table.items()}


def _from_environment(file: SettingsFile, environment: Mapping[str, str]) -> dict[str, ProviderSettings]:
    # A provider that the models list names exists without its key, so that the message can ask for the key.
    listed = {model.provider for model in file.models}
    table: dict[str, ProviderSettings] = {}
    if "OPENROUTER_API_KEY" in environment or "openrouter" in listed:
        table["openrouter"] = ProviderSettings(kind="openrouter")
    anthropic = ProviderSettings(
        kind="anthropic",
        base_url=file.runtime.base_url.removesuffix("/v1") + "/v1",
        api_key_env="ANTHROPIC_API_KEY",
    )
    if "ANTHROPIC_API_KEY" in environment or "anthropic" in listed:
        table["anthropic"] = anthropic
    if "OPENAI_BASE_URL" in environment:
        key_env = "OPENAI_API_KEY" if "OPENAI_API_KEY" in environment else None
        table["openai"] = _at_address("OPENAI_BASE_URL", environment["OPENAI_BASE_URL"], key_env)
    elif "OPENAI_API_KEY" in environment or "openai" in listed:
        table["openai"] = ProviderSettings(kind="openai")
    if "OLLAMA_HOST" in environment:
        table["ollama"] = _at_address("OLLAMA_HOST", _ollama_address(environment["OLLAMA_HOST"]), None)
    # With nothing configured, the pickers still have a catalog to show and the router its tiers.
    return table or {"openrouter": ProviderSettings(kind="openrouter"), "anthropic": anthropic}


def _at_address(variable: str, address: str, key_env: str | None) -> ProviderSettings:
    try:
        return ProviderSettings(base_url=address, api_key_env=key_env)
    except ValidationError:
        raise SettingsError(f"{variable} must be an address such as http://127.0.0.1:8000/v1.") from None


def _ollama_address(host: str) -> str:
    """OLLAMA_HOST is written as Ollama's own server reads it: scheme and port are optional."""
    host = host.rstrip("/").removesuffix("/v1").replace("0.0.0.0", "127.0.0.1")
    if "://" in host:
        return f"{host}/v1"
    if host.startswith(":"):
        host = f"127.0.0.1{host}"
    has_port = ":" in host.rpartition("]")[2]
    return f"http://{host}/v1" if has_port else f"http://{host}:{_OLLAMA_PORT}/v1"


def _resolve(name: str, entry: ProviderSettings, environment: Mapping[str, str]) -> Provider:
    host = HOSTS[entry.kind]
    base_url = entry.base_url or host.base_url
    # A well-known key goes only to its own service, unless the settings send it elsewhere.
    key_env = entry.api_key_env or (host.api_key_env if base_url == host.base_url else None)
    key = environment.get(key_env) if key_env else None
    if key is not None and not (key.isascii() and key.isprintable()):
        raise SettingsError(f"{key_env} holds a character that no API key has. Copy the key again.")
    keyless_here = key_env is None and is_loopback(urlsplit(base_url).hostname or "")
    provider = Provider(
        name, entry.kind, base_url, key_env, key, keyless_here if entry.free is None else entry.free
    )
    if entry.output_limit_field:
        return replace(provider, output_limit_field=entry.output_limit_field)
    if base_url == HOSTS["openai"].base_url:
        return replace(provider, output_limit_field="max_completion_tokens")
    return provider
