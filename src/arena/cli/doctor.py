"""`arena doctor`."""

import json
import os
from typing import TYPE_CHECKING, Annotated, Any

import typer

from arena.cli.options import AsJson, Yes
from arena.cli.session import in_workspace, settings_of
from arena.errors import ArenaError, InvalidInputError

if TYPE_CHECKING:
    from arena.settings import Provider, Settings
    from arena.workspace import Workspace

_CHECK_SECONDS = 15


def doctor(
    context: typer.Context,
    call: Annotated[
        bool, typer.Option("--call", help="Also make one tiny paid call to each provider.")
    ] = False,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="With --call, call this model instead. Repeat it for more."),
    ] = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Show the settings in force, and check each provider.

    Example: arena doctor --call
    """
    import asyncio

    from arena.cli.terminal import print_columns

    if model and not call:
        raise InvalidInputError("--model says which model to call. Add --call.")
    settings = settings_of(context)
    in_force, checks = _in_force(settings, context.obj is not None), asyncio.run(_check_all(settings))
    if call:
        checks += in_workspace(settings, lambda workspace: _call_each(workspace, model or [], yes))
    is_well = all(check["ok"] for check in checks)
    if as_json:
        print(json.dumps({"ok": is_well, "settings": in_force, "checks": checks}), flush=True)
    else:
        rows = [[setting["name"], _in_words(setting["value"]), setting["source"]] for setting in in_force]
        print_columns(["Setting", "Value", "From"], rows)
        print()
        rows = [[check["name"], "ok" if check["ok"] else "FAILED", check["message"]] for check in checks]
        print_columns(["Check", "Result", ""], rows)
    raise typer.Exit(0 if is_well else 1)


def _in_words(value: object) -> str:
    return "none" if value is None else value if isinstance(value, str) else json.dumps(value)


def _in_force(settings: "Settings", has_config_flag: bool) -> list[dict[str, Any]]:
    from decimal import Decimal
    from pathlib import Path

    from pydantic import BaseModel

    from arena.settings import read_environment

    environment = read_environment()

    def source(variable: str, otherwise: str = "default") -> str:
        if variable not in environment:
            return otherwise
        return variable if os.environ.get(variable, "").strip() else f"{variable} in a .env file"

    def as_json(value: object) -> object:
        return (
            float(value) if isinstance(value, Decimal) else str(value) if isinstance(value, Path) else value
        )

    rows: list[tuple[str, object, str]] = [
        ("settings file", settings.file, "--config" if has_config_flag else source("ARENA_CONFIG")),
        ("home", settings.home, source("ARENA_HOME")),
    ]
    for section, values in vars(settings).items():
        for key, value in values if isinstance(values, BaseModel) else ():
            otherwise = "settings file" if key in values.model_fields_set else "default"
            rows.append((f"{section}.{key}", value, source(f"ARENA_{section}_{key}".upper(), otherwise)))
    services = settings.providers | {program.name: program.service for program in settings.programs}
    for name, provider in services.items():
        if variable := provider.api_key_env:
            state = "missing" if provider.lacks_key else "set"
            rows.append((f"key of {name}", state, source(variable, variable)))
    return [{"name": name, "value": as_json(value), "source": origin} for name, value, origin in rows]


async def _check_all(settings: "Settings") -> list[dict[str, Any]]:
    import asyncio

    from arena.workspace import check_database

    checks = {"database": check_database(settings)} | {
        f"provider {name}": _check_provider(provider, settings)
        for name, provider in settings.providers.items()
    }
    results = await asyncio.gather(*checks.values())
    return [
        {"name": name, "ok": ok, "message": message}
        for name, (ok, message) in zip(checks, results, strict=True)
    ]


async def _call_each(workspace: "Workspace", names: list[str], yes: bool) -> list[dict[str, Any]]:
    from decimal import Decimal

    from arena.cli.batches import Spender
    from arena.cli.terminal import tell
    from arena.money import dollars

    specs = await workspace.probes.plan(names)
    called = {spec.model.provider for spec in specs}
    advice = "It has no model with a known price. Give one a price under models in the settings."
    checks = [
        {"name": f"call to {name}", "ok": False, "message": advice}
        for name, provider in workspace.settings.providers.items()
        if not (names or provider.lacks_key or name in called)
    ]
    if not specs:
        return checks
    total = dollars(sum((spec.worst_case for spec in specs), Decimal(0)), at_most=True)
    cost = f"costs at most {total}" if all(spec.is_bounded for spec in specs) else f"reserves {total}"
    tell(f"This calls {', '.join(spec.model.full_id for spec in specs)} once, and {cost}.")
    asker = Spender(workspace, False, yes)
    if not await asker.agrees():
        return checks
    probes = await asker.interruption.or_exit(workspace.probes.send(specs))
    return checks + [
        {
            "name": f"call to {probe.model.full_id}",
            "ok": probe.ok,
            "message": probe.message,
            "cost_usd": float(probe.cost),
        }
        for probe in probes
    ]


async def _check_provider(provider: "Provider", settings: "Settings") -> tuple[bool, str]:
    import asyncio

    from arena.providers.client import ProviderClient

    client = ProviderClient(settings.runtime.timeout_seconds)
    try:
        async with asyncio.timeout(_CHECK_SECONDS):
            listed = await client.check(provider)
    except ArenaError as error:
        return False, f"{provider.base_url}: {error.message}"
    except TimeoutError:
        return False, f"{provider.base_url}: No answer came within {_CHECK_SECONDS} seconds."
    finally:
        await client.close()
    if not provider.host.lists_models:
        return True, f"{provider.base_url} takes the key. Name its deployments under models in the settings."
    return True, f"{provider.base_url} lists {listed} model{'' if listed == 1 else 's'}"
