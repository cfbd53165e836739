"""The flags of the commands that make many calls."""

from decimal import Decimal, InvalidOperation
from typing import Annotated

import typer

_MOST_DOLLARS = 1_000_000


def _dollars(typed: str) -> Decimal:
    try:
        amount = Decimal(str(typed).strip().removeprefix("$"))
        if 0 <= amount <= _MOST_DOLLARS:
            return amount
    except InvalidOperation:
        pass
    raise typer.BadParameter("Give dollars as a number, such as 2.50.")


SuiteName = Annotated[str, typer.Argument(metavar="NAME", help="The suite's name.")]
MaxCost = Annotated[
    Decimal | None,
    typer.Option(metavar="USD", parser=_dollars, help="Stop before a call could take the total past this."),
]
OutputLimitOption = Annotated[
    int | None, typer.Option(min=1, max=1_000_000, help="The output limit of a call.")
]
Concurrency = Annotated[int, typer.Option(min=1, max=32, help="How many calls may be in flight.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the cost, and stop there.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before spending.")]
Criteria = Annotated[str, typer.Option(help="What the judge should look for.", show_default=False)]
