"""`arena battle`."""

import json
import sys
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from arena.cli import options
from arena.cli.options import PROMPT_FOLLOWED_MODELS
from arena.cli.session import in_workspace, settings_of
from arena.cli.terminal import printable, tell
from arena.errors import BudgetError, InvalidInputError

if TYPE_CHECKING:
    from arena.cli.asking import AnyTurn, Asking, Streams
    from arena.core import Contestant
    from arena.voting import Ballot
    from arena.workspace import Workspace


def battle(
    context: typer.Context,
    prompt: options.PromptArgument,
    models: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A B ...",
            help="Two to four models. Without it, the two strongest.",
            autocompletion=options.complete_model,
        ),
    ] = None,
    max_tokens: options.MaxTokens = None,
    no_store: options.NoStore = False,
    allow_over_budget: options.AllowOverBudget = False,
    local: options.Local = False,
    local_model: options.LocalModels = None,
    as_json: options.AsJson = False,
) -> None:
    """Ask several models at once, and vote on their answers blind.

    With a pipe or --json, it names the models and asks for no vote.

    Example: arena battle "Name a bakery" --models gpt-5 gpt-5-mini
    """
    from arena.calls import Limits
    from arena.cli.asking import Asking
    from arena.cli.ballots import open_keyboard
    from arena.core import Case
    from arena.routing import Task

    settings = settings_of(context)
    task = Task(Case.of(options.read_prompt(prompt)), settings, Limits(max_tokens, allow_over_budget))
    keyboard = open_keyboard() if sys.stdout.isatty() and not as_json else None

    async def fight(workspace: "Workspace") -> None:
        asking = Asking(workspace, task, "battle", local or bool(local_model), no_store)
        choosing = _line_up(asking, models or [], PROMPT_FOLLOWED_MODELS in context.meta)
        contestants = await asking.interruption.or_exit(choosing)
        if as_json:
            turn = await _as_json(asking, contestants)
        elif keyboard is None:
            turn = await _named(asking, contestants)
        else:
            turn = await _blind(asking, contestants, keyboard)
        await asking.finish(turn)

    in_workspace(settings, fight, local_model or ())


async def _line_up(asking: "Asking", names: list[str], prompt_followed: bool) -> list["Contestant"]:
    from arena.routing import strongest, with_keys
    from arena.threads import MAX_CONTESTANTS

    settings, directory = asking.task.settings, asking.workspace.directory
    available = await asking.models()
    if not names:
        lineup = strongest(with_keys(available, settings), settings)
        if len(lineup) < 2:
            raise asking.no_models_error(
                f"A battle needs two models, and there {'is one' if lineup else 'are none'}."
            )
        return [model.contestant for model in lineup]
    if prompt_followed and await _names_a_model(asking):
        raise InvalidInputError("The prompt is missing: every word after --models names a model.")
    if not 2 <= len(names) <= MAX_CONTESTANTS:
        raise InvalidInputError(f"A battle takes 2 to {MAX_CONTESTANTS} models: battle PROMPT --models A B")
    return [await directory.find(name) for name in names]


async def _names_a_model(asking: "Asking") -> bool:
    try:
        return bool(await asking.workspace.directory.find(asking.task.case.prompt))
    except InvalidInputError:
        return False


async def _as_json(asking: "Asking", contestants: list["Contestant"]) -> "AnyTurn":
    from arena.cli.results import answer_json, drain, refused, summary

    try:
        async with asking.turn(contestants) as turn:
            await asking.watch(turn, drain)
            answers = await turn.answers()
    except BudgetError as error:
        print(
            json.dumps(
                {"responses": [answer_json(refused(contestant, error)) for contestant in contestants]}
            ),
            flush=True,
        )
        raise
    print(json.dumps({"responses": [answer_json(answer) for answer in answers]}), flush=True)
    for answer in answers:
        tell(summary(answer))
    return turn


async def _named(asking: "Asking", contestants: list["Contestant"]) -> "AnyTurn":
    from arena.cli.results import stream_plainly, summary

    async def one_after_another(streams: "Streams") -> None:
        for contestant, stream in zip(contestants, streams, strict=True):
            print(printable(f"## {contestant.short_id}\n"), flush=True)
            await stream_plainly(stream)
            print(flush=True)

    async with asking.turn(contestants) as turn:
        await asking.watch(turn, one_after_another)
        answers = await turn.answers()
    for answer in answers:
        tell(summary(answer))
    return turn


async def _blind(asking: "Asking", contestants: list["Contestant"], keyboard: int) -> "AnyTurn":
    from arena.cli.ballots import ask_for_ballot
    from arena.cli.panels import stream_panels
    from arena.cli.results import summary

    async with asking.turn(contestants, blind=True) as turn:
        await asking.watch(turn, partial(stream_panels, read_answers=turn.answers))
        ballot = await asking.interruption.or_exit(ask_for_ballot(keyboard, await turn.answers()))
        await (turn.vote(ballot) if ballot else turn.reveal())
        answers = await turn.answers()
    for answer in answers:
        print(printable(f"{answer.label}: {summary(answer)}"), flush=True)
    if ballot:
        print(f"Your vote is saved: {_in_words(ballot)}.", flush=True)
    return turn


def _in_words(ballot: "Ballot") -> str:
    from arena.voting import LABELS

    order = " > ".join(" = ".join(LABELS[at] for at in group) for group in ballot.order)
    return "all bad" if ballot.all_bad else f"{order} is best" if len(ballot.places) == 1 else order
