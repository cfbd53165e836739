"""A board and a verdict for the terminal."""

from collections.abc import Callable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from arena import words
from arena.cli.terminal import printable
from arena.leaderboard import (
    Group,
    Leaderboard,
    Meetings,
    Standing,
    Switch,
    group_headline,
    headline,
    notes,
    whereabouts,
)
from arena.leaderboard.words import ranks, record

_LOSSES_SHOWN = 5
_PROMPT_WIDTH = 100
_UNWRAPPED = 1000

Cell = Callable[[Standing], str | None]

_RATING_COLUMNS: dict[str, Cell] = {
    "Rating": lambda row: f"{row.rating.rating:.0f}",
    "95% interval": lambda row: f"{row.rating.lower:.0f}–{row.rating.upper:.0f}",
    "Won–tied–lost": lambda row: record(row.rating),
    "Win rate": lambda row: _rate(row.tally.firsts, row.tally.appearances),
}
_FIGURE_COLUMNS: dict[str, Cell] = {
    "First token": lambda row: None if (ms := row.figures.first_token_ms) is None else words.seconds(ms),
    "Tokens/s": lambda row: None if (rate := row.figures.tokens_per_second) is None else words.speed(rate),
    "Per 1,000": lambda row: None if (cost := row.figures.cost_per_1000) is None else words.cost(cost),
    "Failed": lambda row: _rate(row.figures.failures, row.figures.calls),
    "All bad": lambda row: _rate(row.tally.all_bad, row.tally.appearances),
}


def print_board(board: Leaderboard, margin: float) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = _UNWRAPPED
    top = headline(board, margin)
    console.print(Text(printable(top.sentence), "bold"), Text(printable(top.detail)), sep="\n")
    for number, group in enumerate(board.groups, 1):
        if len(board.groups) > 1:
            own = group_headline(group, board.selection.kind, margin)
            title = Text(printable(f"\nGroup {number}: {own.sentence}"), "bold")
            console.print(title, Text(printable(own.detail)), sep="\n")
        for table in _tables(group, console):
            console.print("", table, sep="\n")
    if remarks := [*notes(board), *pointers(board)]:
        console.print(Text(printable("\n" + "\n".join(remarks))))


def pointers(board: Leaderboard) -> list[str]:
    """Where other votes are, each with the flags that show them."""
    asked, lines = board.selection, []
    for found in board.elsewhere:
        there = found.selection
        changes = (
            (there.kind != asked.kind, f"use --votes {there.kind}"),
            (there.voter_id != asked.voter_id, "drop --voter"),
            (there.task != asked.task, "drop --task"),
            (there.first_day != asked.first_day, "drop --period"),
        )
        how = words.listed([change for is_needed, change in changes if is_needed])
        lines.append(f"To see {whereabouts(found, asked)}, {how}.")
    if not board.groups and asked.task and (others := [task for task in board.tasks if task != asked.task]):
        lines.append(f"Kinds of task: {', '.join(others)}.")
    return lines


def switch_text(board: Leaderboard, switch: Switch, losses: Meetings) -> str:
    lines = [f"{switch.verdict.answer.capitalize()}. {switch.sentence}", *switch.evidence, switch.money]
    if shown := list(dict.fromkeys(_one_line(meeting.prompt) for meeting in losses.shown))[:_LOSSES_SHOWN]:
        some = f" (from the newest of {losses.readable:,} votes)" if losses.readable > len(shown) else ""
        lines += [f"\nPrompts where it lost{some}:", *(f"- {prompt}" for prompt in shown)]
    if remarks := [*notes(board), *(pointers(board) if switch.verdict.share is None else ())]:
        lines += ["", *remarks]
    return "\n".join(lines)


def _tables(group: Group, console: Console) -> list[Table]:
    """One table if the terminal is wide enough, else two. Figures that nobody has are left out."""
    rows = group.standings
    figures = {title: cell for title, cell in _FIGURE_COLUMNS.items() if any(map(cell, rows))}
    whole = _table(rows, _RATING_COLUMNS | figures)
    if (
        not figures
        or console.measure(whole, options=console.options.update_width(_UNWRAPPED)).maximum <= console.width
    ):
        return [whole]
    return [_table(rows, _RATING_COLUMNS), _table(rows, figures)]


def _table(rows: Sequence[Standing], columns: dict[str, Cell]) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column("Rank", no_wrap=True)
    table.add_column("Model", overflow="fold")
    for title in columns:
        table.add_column(title, justify="right", no_wrap=True)
    for row in rows:
        cells = (cell(row) or words.UNKNOWN for cell in columns.values())
        name = printable(row.name) + " (provisional)" * row.is_provisional
        table.add_row(ranks(row.rating), Text(name), *cells)
    return table


def _rate(count: int, total: int) -> str | None:
    return f"{words.percent(count / total)} ({count:,}/{total:,})" if total else None


def _one_line(prompt: str) -> str:
    text = " ".join(prompt.split())
    return text if len(text) <= _PROMPT_WIDTH else text[: _PROMPT_WIDTH - 1] + "…"
