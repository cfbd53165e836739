"""The HTML for those parts of an answer that differ from plain CommonMark."""

from collections.abc import Sequence
from html import escape

from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict

from arena.rendering.code import code_block
from arena.rendering.maths import CLOSERS, DISPLAY, to_mathml

_SCROLL = '<div class="scroll" tabindex="0">'


class AnswerHTML(RendererHTML):
    """markdown-it calls the method that is named after a token's type."""

    def fence(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return code_block(tokens[idx].content, tokens[idx].info, env["deadline"], draft=env["draft"])

    code_block = fence

    def maths(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        env["deadline"].check()
        opener, latex = tokens[idx].markup, tokens[idx].content
        html = to_mathml(latex, display=opener in DISPLAY)
        html = html or f'<code class="maths-source">{escape(opener + latex + CLOSERS[opener])}</code>'
        return f"{_SCROLL}{html}</div>" if opener in DISPLAY else html

    def softbreak(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        beside_display = any(map(_is_display, tokens[max(0, idx - 1) : idx + 2]))
        return "\n" if beside_display else "<br>\n"

    hardbreak = softbreak

    def paragraph_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        if any(map(_is_display, tokens[idx + 1].children or ())):  # a <p> cannot hold a <div>
            tokens[idx].tag = tokens[idx + 2].tag = "div"
            tokens[idx].attrSet("class", "paragraph")
        return self.renderToken(tokens, idx, options, env)

    def heading_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        tokens[idx].tag = tokens[idx + 2].tag = f"h{min(int(tokens[idx].tag[1]) + 2, 6)}"
        return self.renderToken(tokens, idx, options, env)

    def table_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return f"{_SCROLL}<table>\n"

    def table_close(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return "</table></div>\n"

    def link_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        env["in_link"] = True
        return _link_to(tokens[idx].attrs["href"])

    def link_close(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        env["in_link"] = False
        return "</a>"

    def image(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        label = escape(f"Image: {tokens[idx].content}" if tokens[idx].content else "Image")
        return label if env.get("in_link") else f"{_link_to(tokens[idx].attrs['src'])}{label}</a>"


def _link_to(address: object) -> str:
    return f'<a href="{escape(str(address))}">'


def _is_display(token: Token) -> bool:
    return token.type == "maths" and token.markup in DISPLAY
