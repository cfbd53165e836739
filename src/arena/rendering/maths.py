"""Parser rules that tell formulae from prices, shell variables and escaped brackets."""

import re
from functools import lru_cache
from itertools import accumulate

from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from math_core import LatexError, LatexToMathML

from arena.core.output import MASK
from arena.rendering.limits import MAX_FORMULA_CHARACTERS, MAX_FORMULA_COMMANDS, MAX_FORMULA_NESTING

CLOSERS = {"$$": "$$", r"\[": r"\]", r"\(": r"\)", "$": "$"}
DISPLAY = ("$$", r"\[")

_NOTATION = re.compile(r"[\\^_=]")
_OPERATOR = re.compile(r"[-+*/<>]")
_PROSE = re.compile(r"(?:^|\s)[^\W\d_]{2,}(?:[\s,.]|$)|[\u3000-\u9fff，]")
_DANGLING = re.compile(r"(?<![\^_\\])[-+*/:;,(=<\"]\Z")
_AMOUNT_OR_VARIABLE = re.compile(r"(?!th\b)[A-Za-z0-9_{]")

_TAG = re.compile(r"\\tag\*?\{([^{}]{0,40})\}")
_NUMBERED = re.compile(r"(\\(?:begin|end)\{(?:align|equation|gather|multline))\}")
_DEFINITION = re.compile(r"\\(?:\w*command|[gex]?def|let|Declare\w+)(?![A-Za-z])")
_COMMAND = re.compile(r"\\(?:[A-Za-z]+|.)")


def inline_maths(state: StateInline, silent: bool) -> bool:
    source, start = state.src, state.pos
    if source[start] not in "$\\":
        return False
    opener = next((opener for opener in CLOSERS if source.startswith(opener, start)), None)
    if opener is None:
        return False
    inside = start + len(opener)
    end = _find_unescaped(source, CLOSERS[opener], inside, min(state.posMax, inside + MAX_FORMULA_CHARACTERS))
    after = end + len(opener)
    if end < 0 or not _is_formula(
        opener, source[inside:end], source[max(0, start - 2) : start], source[after : after + 3]
    ):
        return False
    if not silent:
        token = state.push("maths", "math", 0)
        token.markup, token.content = opener, source[inside:end]
    state.pos = after
    return True


def _find_unescaped(source: str, closer: str, start: int, limit: int) -> int:
    end = source.find(closer, start, limit)
    while end > 0 and source[end - 1] == "\\" and source[end - 2] != "\\":
        end = source.find(closer, end + 1, limit)
    return end


def _is_formula(opener: str, latex: str, before: str, after: str) -> bool:
    if not latex.strip() or "`" in latex:
        return False
    if opener == r"\(":
        return True
    if _PROSE.search(latex) and not _NOTATION.search(latex):
        return opener == "$" and _is_short_product(latex) and _is_between_dollars(latex, before, after)
    if opener == r"\[":
        is_citation = re.fullmatch(r"\d+(?:[-–,] ?\d+)*", latex)
        return not is_citation and bool(
            latex[0].isspace() or _NOTATION.search(latex) or _OPERATOR.search(latex)
        )
    return opener == "$$" or _is_between_dollars(latex, before, after)


def _is_short_product(latex: str) -> bool:
    """Letters side by side, as in "$ax + by$" or "$ABC$", unlike the words in "$5, or 5$"."""
    return latex.isascii() and (latex.isalpha() or bool(_OPERATOR.search(latex)))


def _is_between_dollars(latex: str, before: str, after: str) -> bool:
    if "\n" in latex or re.search(r"[A-Za-z0-9$]\Z", before) or _AMOUNT_OR_VARIABLE.match(after):
        return False
    if _DANGLING.search(latex.rstrip()) and len(latex) > 1:
        return False
    if latex == latex.strip():
        return True
    # Padding on both sides is a style of some models; on one side, or after a number, it is money.
    padded = latex[0] == latex[-1] == " " and not before[:1].isdigit()
    return padded and (len(latex) == 3 or bool(_NOTATION.search(latex)))


def display_lines(state: StateBlock, first: int, limit: int, silent: bool) -> bool:
    """Keeps a formula's lines in one paragraph, though one is "=" or starts with "- ".

    It ends at the closer or a blank line, closed or not, so later text never changes an earlier block.
    """
    start = state.bMarks[first] + state.tShift[first]
    opener = state.src[start : start + 2]
    if opener not in DISPLAY or state.is_code_block(first) or CLOSERS[opener] in _line(state, first)[2:]:
        return False
    if silent:
        # An odd count means that this line closes a formula which the paragraph opened.
        return opener != "$$" or state.src.count("$$", state.bMarks[state.line], start) % 2 == 0
    end = first + 1
    while end < limit and not state.isEmpty(end) and not _line(state, end).startswith("```"):
        if state.sCount[end] < state.blkIndent:
            break
        end += 1
        if CLOSERS[opener] in _line(state, end - 1):
            break
    state.line = end
    state.push("paragraph_open", "p", 1).map = [first, end]
    inline = state.push("inline", "", 0)
    inline.content, inline.children = state.getLines(first, end, state.blkIndent, False).strip(), []
    state.push("paragraph_close", "p", -1)
    return True


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]


@lru_cache(maxsize=512)
def to_mathml(latex: str, *, display: bool) -> str | None:
    """None when the formula cannot be converted, or not safely."""
    if MASK in latex or _may_recurse_deeply(latex):
        return None
    # Each formula is converted alone, so automatic numbers would all be (1); a written tag is kept.
    latex = _TAG.sub(r"\\qquad\\text{(\1)}", _NUMBERED.sub(r"\1*}", latex))
    converter = LatexToMathML(allow_unreliable_rendering=True, fancy_error=False)
    try:
        return converter.convert_with_local_state(latex, displaystyle=display)
    except LatexError:
        return None


def _may_recurse_deeply(latex: str) -> bool:
    r"""Commands nest without braces too (\sqrt\sqrt x), so they are counted, and macros are refused."""
    rest, commands = _COMMAND.subn("", latex)
    depths = accumulate((character == "{") - (character == "}") for character in rest)
    return (
        commands > MAX_FORMULA_COMMANDS
        or max(depths, default=0) > MAX_FORMULA_NESTING
        or bool(_DEFINITION.search(latex))
    )
