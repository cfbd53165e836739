"""Answers in a terminal as they arrive: one that scrolls, or several side by side."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from itertools import zip_longest

from rich.console import Console
from rich.live import Live
from rich.rule import Rule
from rich.segment import Segment, SegmentLines
from rich.style import Style
from rich.text import Text

from arena.cli.markdown import Line, MarkdownLines, lines_of
from arena.cli.results import how_it_ended
from arena.threads import Frame
from arena.voting import LABELS, Answer

MIN_PANEL_WIDTH = 36
_DIM = Style(dim=True)
_GUTTER = Segment(" │ ", _DIM)
_REFRESH_SECONDS = 0.1


def _live(console: Console) -> Live:
    return Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)


async def stream_markdown(stream: AsyncIterator[Frame]) -> None:
    """Finished blocks are printed for good, so a long answer can be scrolled while it is written."""
    console = Console()
    page, printed = MarkdownLines(console, console.width), 0
    with _live(console) as live:
        live.update(Text("waiting…", _DIM), refresh=True)
        async for frame in stream:
            if frame.restarts:
                console.print(Rule(Text("the above was reasoning", _DIM), style=_DIM))
                page, printed = MarkdownLines(console, console.width), 0
            page.add("".join(frame.text))
            if page.growing or frame.reasoning:
                tail = page.growing[-max(1, console.height - 2) :] or [[Segment("thinking…", _DIM)]]
                live.update(SegmentLines(tail, new_lines=True), refresh=printed == len(page.settled))
            if printed < len(page.settled):
                console.print(SegmentLines(page.settled[printed:], new_lines=True))
                printed = len(page.settled)
        live.update(Text())
    console.print(SegmentLines(page.growing, new_lines=True))


async def stream_panels(
    streams: Sequence[AsyncIterator[Frame]], read_answers: Callable[[], Awaitable[list[Answer]]]
) -> None:
    """The end of each fills the screen as it is written. Then all are printed whole, by label alone."""
    console = Console()
    layout = _Layout(console, len(streams))
    pages = [MarkdownLines(console, layout.width) for _ in streams]

    async def read(at: int) -> None:
        async for frame in streams[at]:
            if frame.restarts:
                pages[at] = MarkdownLines(console, layout.width)
            pages[at].add("".join(frame.text))

    readers = [asyncio.create_task(read(at)) for at in range(len(streams))]
    with _live(console) as live:
        while (await asyncio.wait(readers, timeout=_REFRESH_SECONDS))[1]:
            tails = [(page.settled[-layout.height :] + page.growing)[-layout.height :] for page in pages]
            live.update(layout.arrange(tails, ["" if task.done() else "…" for task in readers]), refresh=True)
        live.update(Text())
    await asyncio.gather(*readers)
    layout = _Layout(console, len(streams))  # the window may have been resized
    bodies = [_whole(console, answer, layout.width) for answer in await read_answers()]
    console.print(layout.arrange(bodies, [""] * len(bodies)))


def _whole(console: Console, answer: Answer, width: int) -> list[Line]:
    page = MarkdownLines(console, width)
    page.add(answer.output.markdown)
    ending = how_it_ended(answer)
    note = lines_of(console, Text(f"[{ending}]", "yellow"), width) if ending else []
    return page.settled + page.growing + note


class _Layout:
    """Side by side, or stacked where that would make the panels too narrow."""

    def __init__(self, console: Console, count: int) -> None:
        share = (console.width - len(_GUTTER.text) * (count - 1)) // count
        self._is_stacked = share < MIN_PANEL_WIDTH
        self.width = console.width if self._is_stacked else share
        self.height = max(1, (console.height - 2) // (count if self._is_stacked else 1) - 2)

    def arrange(self, bodies: Sequence[list[Line]], states: Sequence[str]) -> SegmentLines:
        panels = [
            [self._heading(label, state), *body, []]
            for label, state, body in zip(LABELS, states, bodies, strict=False)
        ]
        if self._is_stacked:
            return SegmentLines([line for panel in panels for line in panel], new_lines=True)
        rows = list(zip_longest(*panels, fillvalue=[]))[:-1]
        return SegmentLines([*map(self._row, rows), []], new_lines=True)

    def _heading(self, label: str, state: str) -> Line:
        title = f"Response {label}{state} "
        return [Segment(title, Style(bold=True)), Segment("─" * (self.width - len(title)), _DIM)]

    def _row(self, cells: Sequence[Line]) -> Line:
        padded = [Segment.adjust_line_length(cell, self.width) for cell in cells[:-1]]
        return [*(segment for cell in padded for segment in (*cell, _GUTTER)), *cells[-1]]
