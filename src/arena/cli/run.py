"""`arena run`."""

import json
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from arena.cli import options
from arena.cli.session import in_workspace, router_settings
from arena.cli.terminal import tell
from arena.errors import BudgetError

if TYPE_CHECKING:
    from arena.calls import Limits
    from arena.cli.asking import Asking, Streams
    from arena.core import Contestant


def run(
    context: typer.Context,
    prompt: options.PromptArgument,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Ask this model.", autocompletion=options.complete_model),
    ] = None,
    max_tokens: options.MaxTokens = None,
    no_store: options.NoStore = False,
    allow_over_budget: options.AllowOverBudget = False,
    local: options.Local = False,
    local_model: options.LocalModels = None,
    model_labelled: options.LearnFromModels = False,
    as_json: options.AsJson = False,
) -> None:
    """Ask one model. The router picks it, unless you give --model.

    Example: arena run "Who wrote Hamlet?" --model gpt-5-mini
    """
    from arena.calls import Limits
    from arena.cli.asking import Asking
    from arena.core import Case
    from arena.routing import Task

    settings = router_settings(context, model_labelled)
    task = Task(Case.of(options.read_prompt(prompt)), settings, Limits(max_tokens, allow_over_budget))
    uses_local = local or bool(local_model)
    in_workspace(
        settings,
        lambda workspace: _run(Asking(workspace, task, "run", uses_local, no_store), model, as_json),
        local_model or (),
    )


async def _run(asking: "Asking", name: str | None, as_json: bool) -> None:
    from arena.cli.results import answer_json, drain, refused, summary

    contestant, limits = await asking.interruption.or_exit(_choose(asking, name))
    try:
        async with asking.turn([contestant], limits) as turn:
            await asking.watch(turn, drain if as_json else _display)
            (answer,) = await turn.answers()
    except BudgetError as error:
        if as_json:
            print(json.dumps(answer_json(refused(contestant, error))), flush=True)
        raise
    if as_json:
        print(json.dumps(answer_json(answer)), flush=True)
    tell(summary(answer))
    await asking.finish(turn)


async def _choose(asking: "Asking", name: str | None) -> tuple["Contestant", "Limits"]:
    from arena.routing import basis_in_words

    task, models = asking.task, await asking.models()
    if name is not None:
        return await asking.workspace.directory.find(name), task.limits
    decision = await asking.workspace.router.decide(task, models=models)
    if decision.chosen is None:
        raise asking.no_models_error("There is no model to choose from.")
    if decision.given_up and not decision.chosen.is_over_ceiling:
        tell(f"Using {decision.chosen.model.id}: {decision.given_up.model.id} would not fit the ceiling.")
    if decision.basis.votes:
        tell(basis_in_words(decision.basis))
    return decision.chosen.contestant, decision.chosen.limits


async def _display(streams: "Streams") -> None:
    from arena.cli.results import stream_plainly

    if not sys.stdout.isatty():
        return await stream_plainly(streams[0])
    from arena.cli.panels import stream_markdown

    return await stream_markdown(streams[0])
