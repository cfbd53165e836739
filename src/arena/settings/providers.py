"""Which providers exist, from the `providers` table or else from well-known variables, and the programs."""

from collections.abc import Mapping
from dataclasses import replace
from ipaddress import ip_address
from urllib.parse import urlsplit

from pydantic import ValidationError

from arena.core.contestant import PROGRAMS
from arena.errors import SettingsError
from arena.settings.hosts import HOSTS, ProviderKind, host_of
from arena.settings.schema import Program, ProgramSettings, Provider, ProviderSettings, SettingsFile

_OLLAMA_PORT = 11434
_AZURE_ADDRESS = "AZURE_OPENAI_ENDPOINT"
_FOUND_BY_KEY: tuple[ProviderKind, ...] = ("gemini", "mistral", "groq", "deepseek", "xai", "together")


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
    # A key that is there for another program must not make the names in someone's scripts ambiguous.
    yielding = (*_FOUND_BY_KEY, "azure") if file.providers is None else ()
    return {
        name: replace(
            _resolve(name, entry, environment),
            yields_ids=name in yielding,
            allows_data_collection=file.runtime.allow_data_collection,
        )
        for name, entry in table.items()
    }


def resolve_program(entry: ProgramSettings, environment: Mapping[str, str]) -> Program:
    address = urlsplit(entry.url)
    headers, unset = _headers(entry.headers_env, environment)
    service = Provider(PROGRAMS, "openai", f"{address.scheme}://{address.netloc}", unset, headers=headers)
    path = f"{address.path}?{address.query}" if address.query else address.path
    return Program(entry.name, service, path, entry.body, entry.answer, entry.cost_per_call)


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
    for kind in _FOUND_BY_KEY:
        if HOSTS[kind].api_key_env in environment or kind in listed:
            table[kind] = ProviderSettings(kind=kind)
    if _AZURE_ADDRESS in environment or "azure" in listed:
        table["azure"] = ProviderSettings(kind="azure")
    if "OLLAMA_HOST" in environment:
        table["ollama"] = _at_address(
            "OLLAMA_HOST", _ollama_address(environment["OLLAMA_HOST"]), None, "ollama"
        )
    # With nothing configured, the pickers still have a catalog to show and the router its tiers.
    return table or {"openrouter": ProviderSettings(kind="openrouter"), "anthropic": anthropic}


def _at_address(
    variable: str, address: str, key_env: str | None, kind: ProviderKind = "openai"
) -> ProviderSettings:
    try:
        return ProviderSettings(kind=kind, base_url=address, api_key_env=key_env)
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
    base_url = _address(name, entry, environment)
    host = host_of(entry.kind, base_url)
    # A well-known key goes only to its own service, unless the settings send it elsewhere.
    is_own_service = not host.base_url or (base_url.startswith("https:") and host.is_at(base_url))
    key_env = entry.api_key_env or (host.api_key_env if is_own_service else None)
    headers, unset = _headers(entry.headers_env, environment)
    key_env = unset or key_env
    keyless_here = key_env is None and is_loopback(urlsplit(base_url).hostname or "")
    return Provider(
        name,
        entry.kind,
        base_url,
        key_env,
        _secret(key_env, environment) if key_env else None,
        keyless_here if entry.free is None else entry.free,
        entry.output_limit_field or host.output_limit_field,
        entry.omit_fields,
        headers,
    )


def _headers(
    variables: Mapping[str, str], environment: Mapping[str, str]
) -> tuple[tuple[tuple[str, str], ...], str | None]:
    """The headers with their values, and a variable that is not set, which is asked for as a key is."""
    values = {header: _secret(variable, environment) for header, variable in variables.items()}
    unset = next((variables[header] for header in values if values[header] is None), None)
    return tuple((header, value) for header, value in values.items() if value is not None), unset


def _address(name: str, entry: ProviderSettings, environment: Mapping[str, str]) -> str:
    host = HOSTS[entry.kind]
    address = entry.base_url or host.base_url
    if not address and _AZURE_ADDRESS in environment:
        address = _at_address(_AZURE_ADDRESS, environment[_AZURE_ADDRESS], None).base_url or ""
    if not address:
        raise SettingsError(
            f'The provider "{name}" needs its address. Set {_AZURE_ADDRESS}, or its base_url in the settings.'
        )
    if address.endswith("/v1"):
        return address
    return address.removesuffix(host.base_path.removesuffix("/v1")) + host.base_path


def _secret(variable: str, environment: Mapping[str, str]) -> str | None:
    value = environment.get(variable)
    if value is not None and not (value.isascii() and value.isprintable()):
        raise SettingsError(f"{variable} holds a character that no API key has. Copy the key again.")
    return value
