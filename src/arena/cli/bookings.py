"""`arena bookings`."""

import json
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer

from arena.cli.options import AsJson
from arena.cli.session import in_workspace, settings_of
from arena.cli.terminal import tell
from arena.errors import InvalidInputError

if TYPE_CHECKING:
    from arena.usage import Booking

_NONE_IN_DOUBT = "No booking is in doubt. Those of a hidden turn are listed after its reveal."

app = typer.Typer(
    help="List and release the costs that were booked for interrupted calls.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command("list")
def list_(
    context: typer.Context,
    days: Annotated[int, typer.Option(min=1, max=36_500, help="Only the last so many days.")] = 30,
    as_json: AsJson = False,
) -> None:
    """List the doubtful bookings, and those that were released.

    Example: arena bookings list --days 1
    """
    from arena.cli.terminal import print_columns
    from arena.store import now

    since = now().date() - timedelta(days - 1)
    found = in_workspace(settings_of(context), lambda workspace: workspace.usage.bookings(since))
    if as_json:
        print(json.dumps({kind: list(map(_as_json, listed)) for kind, listed in vars(found).items()}))
    elif found.doubtful or found.released:
        rows = [_row(booking) for booking in (*found.doubtful, *found.released)]
        print_columns(["Id", "Booked (UTC)", "Amount", "Released (UTC)"], rows, numbers=(2,))
    else:
        tell(_NONE_IN_DOUBT)


@app.command()
def release(
    context: typer.Context,
    booking_ids: Annotated[
        list[str] | None, typer.Argument(metavar="ID", help="From `arena bookings list`.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Release every doubtful booking.")] = False,
    as_json: AsJson = False,
) -> None:
    """Give doubtful bookings back to the budget, once the provider's bill shows that they were not charged.

    Example: arena bookings release --all
    """
    from decimal import Decimal

    from arena.money import dollars
    from arena.words import counted

    if everything == bool(booking_ids):
        raise InvalidInputError("Give either ids from `arena bookings list`, or --all.")
    released = in_workspace(
        settings_of(context),
        lambda workspace: workspace.usage.release_bookings(booking_ids or None, "a command"),
    )
    amount = dollars(sum((booking.amount for booking in released), Decimal(0)), at_most=True)
    if as_json:
        listed = list(map(_as_json, released))
        print(json.dumps(listed[0] if len(booking_ids or ()) == 1 else {"released": listed}))
    elif len(released) == 1:
        print(f"Released {amount}.")
    else:
        print(f"Released {amount}, of {counted(len(released), 'call')}." if released else _NONE_IN_DOUBT)


def _row(booking: "Booking") -> list[str]:
    from arena.money import dollars

    released = f"{booking.released_at:%Y-%m-%d %H:%M} by {booking.released_by}" if booking.released_at else ""
    return [
        booking.id,
        f"{booking.booked_at:%Y-%m-%d %H:%M}",
        dollars(booking.amount, at_most=True),
        released,
    ]


def _as_json(booking: "Booking") -> dict[str, Any]:
    return {
        "id": booking.id,
        "booked_at": booking.booked_at.isoformat(timespec="seconds"),
        "amount_usd": float(booking.amount),
        "released_at": booking.released_at and booking.released_at.isoformat(timespec="seconds"),
        "released_by": booking.released_by,
    }
