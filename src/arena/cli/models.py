"""`arena models`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from arena.cli.options import AsJson
from arena.cli.session import in_workspace, settings_of
from arena.cli.terminal import printable, tell

if TYPE_CHECKING:
    from arena.providers import Model
    from arena.workspace import Workspace


def models(
    context: typer.Context,
    live: Annotated[bool, typer.Option("--live", help="Ask the providers for their lists.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the models that you can name.

    Example: arena models --live
    """
    from arena.providers import offline_models, short_names

    settings = settings_of(context)
    found, problems = in_workspace(settings, _ask) if live else (offline_models(settings), {})
    names = short_names(found)
    if as_json:
        listed = [
            _json(model, names[model.full_id], not settings.providers[model.provider].lacks_key)
            for model in found
        ]
        variants = [{"name": variant.name, "model": variant.model} for variant in settings.variants]
        programs = [{"name": each.name, "usable": not each.service.lacks_key} for each in settings.programs]
        everything = {"models": listed, "variants": variants, "programs": programs, "problems": problems}
        print(json.dumps(everything), flush=True)
    else:
        if found:
            _print(found, names)
        for variant in settings.variants:
            print(printable(f"{variant.name} is a variant of {variant.model}."))
        for program in settings.programs:
            print(printable(f"{program.name} is your program at {program.service.base_url}."))
    for name, provider in settings.providers.items():
        if provider.lacks_key:
            tell(f"{name} needs {provider.api_key_env} in the environment or in a .env file.")
        elif name in problems:
            tell(f"The catalog of {name} cannot be read: {problems[name]}")
    if not live and not as_json and settings.has_usable_provider:
        tell("That is all that is known offline. --live asks the providers.")


async def _ask(workspace: "Workspace") -> tuple[list["Model"], dict[str, str]]:
    return await workspace.directory.models(), workspace.directory.problems


def _json(model: "Model", name: str, usable: bool) -> dict[str, Any]:
    return {
        "name": name,
        "provider": model.provider,
        "tier": model.tier,
        "input_cost_per_mtok": model.price and float(model.price.input),
        "output_cost_per_mtok": model.price and float(model.price.output),
        "max_context_tokens": model.context_tokens,
        "max_output_tokens": model.max_output_tokens,
        "efforts": model.efforts,
        "retires_on": model.retires_on and model.retires_on.isoformat(),
        "may_train": model.may_train,
        "usable": usable,
    }


def _print(found: list["Model"], names: dict[str, str]) -> None:
    from arena.cli.terminal import count, print_columns
    from arena.providers.prices import plain

    def rates(model: "Model") -> list[str]:
        price = model.price
        return [f"${plain(price.input)}", f"${plain(price.output)}"] if price else ["unknown"] * 2

    rows = [
        [names[model.full_id], model.provider, model.tier or "", *rates(model), count(model.context_tokens)]
        for model in found
    ]
    headings = ["Model", "Provider", "Tier", "In /M", "Out /M", "Context"]
    if any(model.retires_on for model in found):
        headings.append("Retires")
        rows = [[*row, str(model.retires_on or "")] for row, model in zip(rows, found, strict=True)]
    if any(model.may_train for model in found):
        headings.append("Its hosts")
        rows = [[*row, "may train" * model.may_train] for row, model in zip(rows, found, strict=True)]
    print_columns(headings, rows, (3, 4, 5))
