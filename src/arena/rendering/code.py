"""Code blocks, highlighted."""

import re
from functools import cache, lru_cache
from html import escape
from itertools import groupby

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_by_name, get_all_lexers
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String, _TokenType

from arena.core.output import MASK
from arena.rendering.limits import MAX_CODE_CHARACTERS, MAX_CODE_LINE_CHARACTERS, Deadline

# A regular expression cannot be interrupted, so only these much-used lexers see a model's text.
LANGUAGES = frozenset(
    re.findall(
        r"\S+",
        """bash batch c clojure cmake console cpp csharp css dart diff docker elixir erlang fortran
        go graphql haskell html ini java javascript json jsx julia kotlin lua make matlab nginx objective-c
        ocaml perl php postgresql powershell protobuf pycon python r ruby rust scala scss solidity sql
        swift terraform tex toml tsx typescript xml yaml zig""",
    )
)
# The first match wins. The classes are Pygments' own short names.
_CLASSES = (
    (Comment.Preproc, "k"),
    (Comment, "c"),
    (Keyword.Constant, "m"),
    (Keyword, "k"),
    (Operator.Word, "k"),
    (String, "s"),
    (Number, "m"),
    (Name.Function, "nf"),
    (Name.Class, "nf"),
    (Name.Decorator, "nf"),
    (Name.Builtin, "nb"),
    (Name.Variable, "nb"),
    (Name.Attribute, "nb"),
    (Name.Tag, "nt"),
    (Generic.Inserted, "gi"),
    (Generic.Deleted, "gd"),
    (Generic.Prompt, "c"),
)
TOKEN_CLASSES = frozenset(name for _, name in _CLASSES)
# One letter stands in for the mask while lexing, so that no lexer can split it.
_STAND_IN = "\N{LATIN LETTER ALVEOLAR CLICK}"
_LABEL = re.compile(rf"(?:{MASK}|[\w+#.-]){{0,24}}")


def code_block(code: str, info: str, deadline: Deadline, *, draft: bool) -> str:
    """A draft is lexed line by line, so that only its new lines cost anything."""
    label = match[0] if (match := _LABEL.match(info.strip())) else ""
    language = _languages_by_alias().get(label.lower())
    lines = code.removesuffix("\n").split("\n")
    if language:
        with deadline.paused():  # a lexer's first use compiles it, which is not this text's doing
            _lexer(language)
    if language is None or not _can_highlight(code, lines):
        body = escape("\n".join(lines))
    elif draft:
        body = "\n".join(
            _highlight_line(line, language) if deadline.used() < 0.5 else escape(line) for line in lines
        )
    else:
        body = _highlight("\n".join(lines), language, deadline)
    return (
        f'<div class="code"><div class="code-head"><span>{label or "text"}</span>'
        '<button type="button" data-copy-code>Copy</button></div>'
        f'<pre tabindex="0"><code>{body}</code></pre></div>\n'
    )


def _can_highlight(code: str, lines: list[str]) -> bool:
    return (
        len(code) <= MAX_CODE_CHARACTERS
        and max(map(len, lines)) <= MAX_CODE_LINE_CHARACTERS
        and _STAND_IN not in code
    )


@lru_cache(maxsize=8192)
def _highlight_line(line: str, language: str) -> str:
    return _highlight(line, language, Deadline(0.05))


def _highlight(code: str, language: str, deadline: Deadline) -> str:
    source = code.replace(MASK, _STAND_IN) + "\n"
    tokens = []
    for _, kind, text in _lexer(language).get_tokens_unprocessed(source):
        # Colours are given up while there is still time for the rest of the answer.
        if deadline.used() > 0.5:
            return escape(code)
        tokens.append((_class_of(kind), text))
    if "".join(text for _, text in tokens) != source:  # some lexers drop what they cannot read
        return escape(code)
    runs = [(name, "".join(text for _, text in run)) for name, run in groupby(tokens, lambda token: token[0])]
    runs[-1] = (runs[-1][0], runs[-1][1].removesuffix("\n"))
    html = "".join(
        f'<span class="{name}">{escape(text)}</span>' if name else escape(text) for name, text in runs
    )
    return html.replace(_STAND_IN, MASK)


@cache
def _class_of(kind: _TokenType) -> str:
    return next((name for parent, name in _CLASSES if kind[: len(parent)] == parent), "")


@cache
def _languages_by_alias() -> dict[str, str]:
    return {"yml": "yaml", "jsonc": "json"} | {
        alias: language
        for _, aliases, _, _ in get_all_lexers(plugins=False)
        for language in LANGUAGES.intersection(aliases)
        for alias in aliases
    }


def _lexer(language: str) -> Lexer:
    """A new one each time, since some keep state. Answers often leave out PHP's opening tag."""
    return find_lexer_class_by_name(language)(startinline=True)
