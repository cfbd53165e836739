"""What the commands print with."""

from collections.abc import Collection, Sequence

from arena.terminal import in_columns, printable, tell

__all__ = ["count", "print_columns", "printable", "tell"]


def print_columns(
    header: Sequence[str], rows: Sequence[Sequence[str]], numbers: Collection[int] = ()
) -> None:
    print(in_columns(header, rows, numbers), flush=True)


def count(number: int | None) -> str:
    return "-" if number is None else f"{number:,}"
