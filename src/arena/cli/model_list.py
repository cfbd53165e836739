"""`--models A B C`, which Typer cannot express: an option there takes a fixed number of values."""

from collections.abc import Collection, Sequence
from itertools import islice
from typing import Any

from typer.core import TyperCommand, TyperOption

_FLAG = "--models"
PROMPT_FOLLOWED_MODELS = "arena.prompt_followed_models"


class ModelListCommand(TyperCommand):
    """If its one argument stands nowhere else, that is the last word of the list."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:
            options = [
                option for option in self.params if isinstance(option, TyperOption) and not option.is_flag
            ]
            takes_value = {name for option in options for name in option.opts}
            args, last_name, has_argument = _spread(args, takes_value)
            if not has_argument and last_name is not None:
                args[last_name - 1 : last_name + 1] = [args[last_name]]
                ctx.meta[PROMPT_FOLLOWED_MODELS] = True
        return super().parse_args(ctx, args)


def _spread(words: Sequence[str], takes_value: Collection[str]) -> tuple[list[str], int | None, bool]:
    """Repeats the flag before each name. Also gives the last name's place, and if an argument came."""
    spread: list[str] = []
    last_name, has_argument, in_list = None, False, False
    rest = iter(words)
    for word in rest:
        if word == "--":
            tail = list(rest)
            return [*spread, word, *tail], last_name, has_argument or bool(tail)
        if word.startswith("-") and word != "-":
            in_list = word.partition("=")[0] == _FLAG
            spread += [word, *islice(rest, word in takes_value)]
        elif in_list and word != "-":
            spread += [_FLAG, word]
            last_name = len(spread) - 1
        else:
            has_argument, in_list = True, False
            spread.append(word)
    return spread, last_name, has_argument
