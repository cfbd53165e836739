"""`arena route`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from arena.cli.options import AllowOverBudget, LearnFromModels, MaxTokens
from arena.cli.session import in_workspace, router_settings
from arena.cli.suite_files import FilesFrom
from arena.errors import InvalidInputError

if TYPE_CHECKING:
    from arena.core import Case
    from arena.routing import Task
    from arena.workspace import Workspace


def route(
    context: typer.Context,
    prompt: Annotated[str | None, typer.Argument(metavar="PROMPT")] = None,
    each: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Route each prompt of a suite file, one line for each."),
    ] = None,
    files_from: FilesFrom = None,
    pretty: Annotated[bool, typer.Option("--pretty", help="Indent the JSON.")] = False,
    max_tokens: MaxTokens = None,
    allow_over_budget: AllowOverBudget = False,
    model_labelled: LearnFromModels = False,
    _as_json: Annotated[bool, typer.Option("--json", help="Changes nothing: it is always JSON.")] = False,
) -> None:
    """Say which model the router would pick for a prompt, and why. No model is called.

    Example: arena route "Why does this test hang?" --pretty
    """
    from arena.calls import Limits
    from arena.routing import Task

    settings = router_settings(context, model_labelled)
    tasks = [
        Task(case, settings, Limits(max_tokens, allow_over_budget))
        for case in _cases(prompt, each, files_from)
    ]
    for explained in in_workspace(settings, lambda workspace: _explained(tasks, workspace)):
        print(json.dumps(explained, sort_keys=True, indent=2 if pretty and not each else None), flush=True)


def _cases(prompt: str | None, file: Path | None, files_from: Path | None) -> list["Case"]:
    from arena.core import Case
    from arena.suites import ReadOptions, read_file

    if prompt is not None and file is None:
        return [Case.of(prompt)]
    if prompt is not None or file is None:
        raise InvalidInputError("Give either a prompt or --each FILE.")
    return read_file(file, ReadOptions(files_from=files_from)).cases


async def _explained(tasks: Sequence["Task"], workspace: "Workspace") -> list[dict[str, Any]]:
    from arena.accounts import LOCAL_PERSON
    from arena.providers import short_names
    from arena.routing import explain

    models = await workspace.router.known_models()
    names = short_names(models)
    # Finding similar prompts takes far longer than deciding, so a whole file goes without.
    asker = LOCAL_PERSON if len(tasks) == 1 else None
    return [
        explain(await workspace.router.decide(task, asker=asker, models=models), task, names)
        for task in tasks
    ]
