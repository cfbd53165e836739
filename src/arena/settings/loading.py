"""Reads the settings file and the environment, and explains what is wrong with them."""

import json
import os
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import Any

from dotenv import dotenv_values
from platformdirs import user_data_path
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from arena.errors import SettingsError
from arena.settings.providers import resolve_program, resolve_providers
from arena.settings.schema import (
    BudgetSettings,
    EndpointSettings,
    ModelSettings,
    OidcSettings,
    PosthogSettings,
    ProgramSettings,
    ProviderSettings,
    RouterSettings,
    RuntimeSettings,
    Section,
    ServiceKeys,
    Settings,
    SettingsFile,
    TeamSettings,
    VariantSettings,
)

MAX_FILE_BYTES = 1_000_000
MAX_DOTENV_BYTES = 100_000
_MOST_PROBLEMS_TOLD = 20
_PLAIN_SECTIONS: dict[str, type[Section]] = {
    "router": RouterSettings,
    "budget": BudgetSettings,
    "runtime": RuntimeSettings,
    "endpoint": EndpointSettings,
    "team": TeamSettings,
    "oidc": OidcSettings,
    "posthog": PosthogSettings,
}
_SECTIONS: dict[str, type[Section]] = {
    **_PLAIN_SECTIONS,
    "providers": ProviderSettings,
    "models": ModelSettings,
    "variants": VariantSettings,
    "programs": ProgramSettings,
}


def read_environment() -> dict[str, str]:
    """The process's variables over `.env.local` over `.env`. A blank value counts as unset."""
    environment: dict[str, str] = {}
    for layer in (_read_dotenv(".env"), _read_dotenv(".env.local"), os.environ):
        environment |= {name: value.strip() for name, value in layer.items() if value and value.strip()}
    return environment


def _read_dotenv(name: str) -> Mapping[str, str | None]:
    try:
        if Path(name).is_file() and Path(name).stat().st_size > MAX_DOTENV_BYTES:
            raise SettingsError(f"{name} is larger than {MAX_DOTENV_BYTES // 1000} kB.")
        return dotenv_values(name, encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise SettingsError(f"{name} cannot be read as UTF-8 text: {error}") from None


def load_settings(
    path: Path | None = None, environment: Mapping[str, str] | None = None, *, team: bool = False
) -> Settings:
    environment = read_environment() if environment is None else environment
    home = Path(environment.get("ARENA_HOME") or user_data_path("arena", appauthor=False)).expanduser()
    if path is None and "ARENA_CONFIG" in environment:
        path = Path(environment["ARENA_CONFIG"]).expanduser()
    if path is None and (home / "config.toml").exists():
        path = home / "config.toml"
    file = _validate(_read_file(path) if path else {}, environment, path)
    _check_names(file, path)
    return Settings(
        home=home.absolute(),
        file=path,
        # Any project's .env may hold a DATABASE_URL, so it counts only for a team.
        database_url=environment.get("ARENA_DATABASE_URL", environment.get("DATABASE_URL") if team else None),
        providers=resolve_providers(file, environment),
        models=file.models,
        router=file.router,
        budget=file.budget,
        runtime=file.runtime,
        endpoint=file.endpoint,
        team=file.team,
        oidc=file.oidc,
        posthog=file.posthog,
        services=_service_keys(environment),
        variants=_read_variants(file.variants, path) if path else (),
        programs=tuple(resolve_program(entry, environment) for entry in file.programs),
        is_team=team,
        variables=_places_of(environment),
    )


def _check_names(file: SettingsFile, path: Path | None) -> None:
    taken = set[str]()
    for what, entries in (("variants", file.variants), ("programs or variants", file.programs)):
        for entry in entries:
            if entry.name.casefold() in taken:
                raise SettingsError(f'{path}: two {what} are called "{entry.name}".')
            taken.add(entry.name.casefold())


def _read_variants(variants: tuple[VariantSettings, ...], path: Path) -> tuple[VariantSettings, ...]:
    read = []
    for variant in variants:
        if variant.system_file:
            system = _read_system_prompt(path.parent / variant.system_file.expanduser())
            variant = variant.model_copy(update={"system": system})
        read.append(variant)
    return tuple(read)


def _read_system_prompt(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise SettingsError(f"The system_file {path} is larger than 1 MB.")
        return path.read_text("utf-8-sig").strip()
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise SettingsError(f"The system_file {path} cannot be read: {reason}.") from None


def _places_of(environment: Mapping[str, str]) -> dict[str, str]:
    def place_of(variable: str) -> str:
        if not os.environ.get(variable, "").strip():
            for name in (".env.local", ".env"):
                if _read_dotenv(name).get(variable):
                    return str(Path(name).absolute())
        return "the environment"

    return {variable: place_of(variable) for variable in environment if variable.startswith("ARENA_")}


def _service_keys(environment: Mapping[str, str]) -> ServiceKeys:
    def posthog(name: str) -> str | None:
        return environment.get(f"POSTHOG_{name}", environment.get(f"NEXT_PUBLIC_POSTHOG_{name}"))

    return ServiceKeys(
        oidc_client_secret=environment.get("ARENA_OIDC_CLIENT_SECRET"),
        has_clerk_variables=any(name.startswith(("CLERK_", "NEXT_PUBLIC_CLERK_")) for name in environment),
        arcjet_key=environment.get("ARCJET_KEY"),
        arcjet_url=environment.get("ARCJET_BASE_URL", "https://decide.arcjet.com"),
        posthog_token=posthog("PROJECT_TOKEN"),
        posthog_host=(posthog("HOST") or "https://us.i.posthog.com").rstrip("/"),
    )


def _read_file(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise SettingsError(f"{path} is larger than 1 MB, which no settings file is.")
        text = data.decode("utf-8-sig")
        is_json = path.suffix.lower() == ".json" or text.lstrip().startswith("{")
        content = json.loads(text) if is_json else tomllib.loads(text)
    except OSError as error:
        raise SettingsError(f"The settings file {path} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"The settings file {path} is not valid: {error}") from None
    if not isinstance(content, dict):
        raise SettingsError(f"The settings file {path} must hold an object of sections.")
    return content


def _validate(content: dict[str, Any], environment: Mapping[str, str], path: Path | None) -> SettingsFile:
    variables: dict[tuple[str | int, ...], str] = {}
    for section, shape in _PLAIN_SECTIONS.items():
        for key in shape.model_fields:
            variable = f"ARENA_{section}_{key}".upper()
            if variable in environment and isinstance(content.setdefault(section, {}), dict):
                content[section][key] = environment[variable]
                variables[section, key] = variable
    try:
        return SettingsFile.model_validate(content)
    except ValidationError as error:
        problems = (
            f"{variables.get(problem['loc'][:2], path)}: {_explain(problem)}" for problem in error.errors()
        )
        raise SettingsError("\n".join(islice(problems, _MOST_PROBLEMS_TOLD))) from None


def _explain(problem: ErrorDetails) -> str:
    """Never quotes the value, which may be a key pasted in the wrong place."""
    place = problem["loc"]
    dotted = ".".join(str(part) for part in place)
    if problem["type"] != "extra_forbidden":
        return f"{dotted}: {problem['msg'].removeprefix('Value error, ')}."
    key = str(place[-1]).lower()
    for section, shape in _PLAIN_SECTIONS.items():
        if key in shape.model_fields and place[0] != section:
            return f'"{dotted}" is not a setting. Did you mean "{section}.{key}"?'
    siblings = (SettingsFile if len(place) == 1 else _SECTIONS[str(place[0])]).model_fields
    return f'"{dotted}" is not a setting. Did you mean "{get_close_matches(key, siblings, 1, 0)[0]}"?'
