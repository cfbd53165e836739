"""Parses an answer, within the limits, and renders it."""

import logging
import re
from html import escape

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token

from arena.core.output import MASK
from arena.rendering import limits
from arena.rendering.elements import AnswerHTML
from arena.rendering.limits import Deadline, TooCostlyError
from arena.rendering.maths import display_lines, inline_maths
from arena.rendering.sanitising import URL_SCHEMES, sanitise

logger = logging.getLogger(__name__)

_LINE_END = re.compile(r"\r\n?|\n")
_UNSPACED = re.compile(r"[\u2e80-\ud7af\uff00-\uffef]")
_LONE_SURROGATE = re.compile(r"[\ud800-\udfff]")
# Unlike a list or indented code, these cannot go on after a line that is not theirs.
_SELF_CONTAINED = frozenset(("paragraph_open", "heading_open", "table_open", "fence", "hr"))


def render(text: str) -> str:
    """Safe HTML for a whole answer; plain text past a limit. Never raises; any thread may call it."""
    try:
        if len(text) <= limits.MAX_ANSWER_CHARACTERS:
            return to_html(text, Deadline(limits.MAX_ANSWER_SECONDS))
    except TooCostlyError:
        logger.info("An answer of %d characters was too costly to render", len(text))
    return f'<div class="plain">{text_html(text)}</div>'


def text_html(text: str) -> str:
    """Text as it stands, for the inside of an element."""
    return _show_masks(escape(_encodable(text)))


def to_html(text: str, deadline: Deadline, *, draft: bool = False) -> str:
    """Raises TooCostlyError, and nothing else. A draft is about to be replaced, so it may be rougher."""
    env = {"deadline": deadline, "draft": draft}
    try:
        tokens = _PARSER.parse(_encodable(text), env)
        _check_inline_size(tokens)
        return sanitise(_show_masks(_PARSER.renderer.render(tokens, _PARSER.options, env)))
    except TooCostlyError:
        raise
    except Exception as error:
        # A fault in a parser or lexer must not cost the reader the answer.
        logger.exception("Rendering failed")
        raise TooCostlyError from error


def closed_length(text: str, deadline: Deadline) -> int:
    """How much of the start of `text` is whole blocks that no further text can change."""
    lines = text[: text.rfind("\n") + 1]
    starts = [0, *(end.end() for end in _LINE_END.finditer(lines))]
    tokens = _BLOCK_PARSER.parse(lines, {"deadline": deadline})
    for token in reversed(tokens):
        if token.level == 0 and token.map:
            first, end = token.map
            is_closed = token.type in _SELF_CONTAINED and end < len(starts) - 1
            return starts[end if is_closed else first]
    return 0


def _encodable(text: str) -> str:
    return _LONE_SURROGATE.sub("\ufffd", text)


def _show_masks(html: str) -> str:
    # No attribute can hold a mask: addresses are percent-encoded, and titles are dropped.
    return html.replace(MASK, '<span class="masked">name hidden</span>')


def _check_inline_size(tokens: list[Token]) -> None:
    depth = addresses = 0
    for token in tokens:
        for child in token.children or ():
            depth += child.nesting
            addresses += sum(len(str(value)) for value in child.attrs.values())
            if depth > limits.MAX_NESTING or addresses > limits.MAX_LINK_CHARACTERS:
                raise TooCostlyError


def _guard_block(state: StateBlock, first: int, limit: int, silent: bool) -> bool:
    if state.level > limits.MAX_NESTING or len(state.tokens) > limits.MAX_BLOCK_TOKENS:
        raise TooCostlyError
    state.env["deadline"].check()
    return False


def _guard_inline(state: StateInline, silent: bool) -> bool:
    state.env["deadline"].check()
    return False


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space after emphasis that ends in punctuation, and these scripts set none."""
    start, earlier = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    if state.src[start] == "*" and _UNSPACED.search(before + after):
        for delimiter in state.delimiters[earlier:]:
            delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
    return True


class _Parser(MarkdownIt):
    def __init__(self, without: tuple[str, ...] = ()) -> None:
        # The parser drops what lies deeper than its own limit, so that limit is put beyond the guard's.
        options = {"html": False, "maxNesting": limits.MAX_NESTING + 5}
        super().__init__("commonmark", options, renderer_cls=AnswerHTML)
        self.enable(["table", "strikethrough"]).disable(without)
        # As a possible end of these blocks, the guard is asked on each of their lines, and on each table row.
        self.block.ruler.before(
            "table", "guard", _guard_block, {"alt": ["paragraph", "reference", "blockquote"]}
        )
        self.block.ruler.before("table", "maths", display_lines, {"alt": ["paragraph"]})
        self.inline.ruler.before("text", "guard", _guard_inline)
        self.inline.ruler.at("emphasis", _emphasis)
        self.inline.ruler.before("escape", "maths", inline_maths)
        self.parse("a", {"deadline": Deadline(60)})  # the rule tables are built on first use, without a lock

    def validateLink(self, url: str) -> bool:  # noqa: N802
        scheme, colon, _ = url.partition(":")
        return bool(colon) and scheme.lower() in URL_SCHEMES


_PARSER = _Parser()
_BLOCK_PARSER = _Parser(without=("inline", "text_join"))
