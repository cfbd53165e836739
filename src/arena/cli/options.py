"""The arguments and flags that several commands share."""

import sys
from typing import Annotated

import typer

from arena.errors import ArenaError, InvalidInputError

_MAX_INPUT_BYTES = 4_000_004  # the longest prompt, in the widest characters

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
PromptArgument = Annotated[
    str, typer.Argument(metavar="PROMPT", help="The prompt, or - to read standard input.")
]
MaxTokens = Annotated[
    int | None,
    typer.Option(min=1, max=1_000_000, help="The output limit. Without it, one is fitted to the ceiling."),
]
NoStore = Annotated[bool, typer.Option("--no-store", help="Keep no prompt or answer. The cost is booked.")]
AllowOverBudget = Annotated[
    bool, typer.Option("--allow-over-budget", help="Lift the ceiling of one call, never the daily budget.")
]
LearnFromModels = Annotated[
    bool, typer.Option("--model-labelled", help="Let the router learn from model-labelled votes too.")
]
Local = Annotated[bool, typer.Option("--local", help="Download and use two small open models.")]
LocalModels = Annotated[
    list[str] | None,
    typer.Option(metavar="GGUF", help="Use this file or Hugging Face GGUF instead. May be repeated."),
]


def read_prompt(argument: str) -> str:
    if argument != "-":
        return argument
    data = sys.stdin.buffer.read(_MAX_INPUT_BYTES + 1)
    if len(data) > _MAX_INPUT_BYTES:
        raise InvalidInputError("The prompt on standard input is larger than 4 MB.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInputError("The prompt on standard input is not UTF-8 text.") from None


def complete_model(context: typer.Context, incomplete: str) -> list[str]:
    from arena.providers import offline_models, short_names
    from arena.settings import load_settings

    try:
        settings = load_settings(context.find_root().params.get("config"))
    except ArenaError:
        return []
    return [name for name in short_names(offline_models(settings)).values() if name.startswith(incomplete)]
