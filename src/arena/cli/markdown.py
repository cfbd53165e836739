"""Markdown that is still arriving, as lines for a terminal."""

from collections.abc import Iterable
from typing import ClassVar

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.markdown import CodeBlock, Markdown, TableElement
from rich.segment import Segment
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from arena.cli.terminal import printable

Line = list[Segment]

MAX_BLOCK_CHARACTERS = 20_000  # from a longer block on, the answer is plain text

# Rich would drop HTML, images' addresses and link definitions. Unparsed, they stay text.
_PARSER = MarkdownIt("js-default").disable(["image", "reference"])
_BLOCKS = MarkdownIt("js-default").disable(["inline", "reference"])


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = str(self.text).rstrip()
        yield Syntax(code, self.lexer_name, theme="ansi_dark", word_wrap=True)


class _FoldingTable(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else ():
                column.overflow = "fold"
            yield table


class _Markdown(Markdown):
    elements: ClassVar = {
        **Markdown.elements,
        "fence": _Code,
        "code_block": _Code,
        "table_open": _FoldingTable,
    }

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False)
        self.parsed = _PARSER.parse(text)
        _keep_line_breaks(self.parsed)


def _keep_line_breaks(tokens: Iterable[Token]) -> None:
    for token in tokens:
        if token.type == "softbreak":
            token.type = "hardbreak"
        _keep_line_breaks(token.children or ())


def lines_of(console: Console, renderable: RenderableType, width: int) -> list[Line]:
    """Cleaned last of all, since Markdown can spell a control character as an entity or in an address."""
    lines = console.render_lines(renderable, console.options.update(width=width, height=None), pad=False)
    return [[Segment(printable(segment.text), segment.style) for segment in line] for line in lines]


class MarkdownLines:
    """Each block is rendered once, when the next begins; only the last is rendered again as it grows."""

    def __init__(self, console: Console, width: int) -> None:
        self.settled: list[Line] = []
        self.growing: list[Line] = []
        self._console = console
        self._width = width
        self._open_text = ""
        self._is_plain = False

    def add(self, text: str) -> None:
        text = printable(text)
        for start in range(0, len(text), MAX_BLOCK_CHARACTERS):
            self._open_text += text[start : start + MAX_BLOCK_CHARACTERS]
            self._settle()
        if text:
            self.growing = self._render(self._open_text)

    def _settle(self) -> None:
        if not self._is_plain:
            # A line that is still growing may yet turn out to belong to the block before it.
            lines = self._open_text.split("\n")
            tokens = _BLOCKS.parse("\n".join(lines[:-1]))
            last = max((token.map[0] for token in tokens if token.level == 0 and token.map), default=0)
            self.settled += self._render("\n".join(lines[:last]))
            self._open_text = "\n".join(lines[last:])
            self._is_plain = len(self._open_text) > MAX_BLOCK_CHARACTERS
        if self._is_plain:
            done, _, rest = self._open_text.rpartition("\n")
            if len(rest) > MAX_BLOCK_CHARACTERS:
                done, rest = self._open_text, ""
            if len(rest) < len(self._open_text):
                self.settled += lines_of(self._console, Text(done), self._width)
            self._open_text = rest

    def _render(self, text: str) -> list[Line]:
        if self._is_plain:
            return lines_of(self._console, Text(text), self._width)
        lines = lines_of(self._console, _Markdown(text), self._width)
        filled = [at for at, line in enumerate(lines) if any(segment.text.strip() for segment in line)]
        if not filled:
            return []
        gap: list[Line] = [[]] if self.settled else []
        return gap + lines[filled[0] : filled[-1] + 1]
