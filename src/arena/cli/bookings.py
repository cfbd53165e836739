"""`arena bookings`."""

import json
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer

from arena.cli.options import AsJson
from arena.cli.session import in_workspace, settings_of
from arena.cli.terminal import tell

if TYPE_CHECKING:
    from arena.usage import Booking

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
        tell("No booking is in doubt. Those of a hidden turn are listed after its reveal.")


@app.command()
def release(
    context: typer.Context,
    booking_id: Annotated[str, typer.Argument(metavar="ID", help="From `arena bookings list`.")],
    as_json: AsJson = False,
) -> None:
    """Give a doubtful booking back to the budget, once the provider's bill shows that it was not charged.

    Example: arena bookings release ID
    """
    from arena.money import dollars

    booking = in_workspace(
        settings_of(context), lambda workspace: workspace.usage.release_booking(booking_id, "a command")
    )
    amount = dollars(booking.amount, at_most=True)
    print(json.dumps(_as_json(booking)) if as_json else f"Released {amount}.")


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
