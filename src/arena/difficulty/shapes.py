"""Signs that look the same in every language. Each repeat is bounded, so no text makes a search slow."""

import re
from functools import cache

_SHAPES = {
    "code": (
        r"```(?!text|txt|md|markdown)[a-z]|\b(?:def|fn|func|function) \w{1,60}\("
        r"|^#include|^import [\w.]{1,60}$"
        r"|\bSELECT\b.{1,120}\bFROM\b|\) ?(?:\{|=>)|\);|\w\.\w{1,40}\(|</\w{1,20}>|\b(?:const|var) \w{1,40} ="
    ),
    "trace": (
        r"Traceback \(most recent|^\s{1,8}at \S{1,200} ?\(.{1,200}:\d|\b[A-Z]\w{1,40}(?:Error|Exception)\b"
        r"|^panic: |panicked at|\berror(?:\[E\d{4}\]| [A-Z]{1,3}\d{3,5}):"
        r"|:\d{1,6}: error\b|\bSIG(?:SEGV|ABRT)\b"
    ),
    "formula": (
        r"[∫∑∏√∀∃∈≤≥≠∂²³]|\\(?:frac|sum|int|sqrt|lim|mathbb)|[\w)]\^[\w({-]|(?<![A-Za-z.])[fgP]\([a-zA-Z]\)"
        r"|(?<![A-Za-z])[a-z] ?[-+*/=<>] ?(?:\d|[a-z] ?[-+=<>])"
    ),
    "arithmetic": r"\d ?[+*×÷] ?\d|\d [-/x] \d|\d ?% (?:of|de|di|von|от) \d",
    "number": r"\d+(?:[.,:/-]\d+)*",
    "item": r"^ {0,8}(?:[-*•]|\d{1,2}[.)、]) ?\S",
    "question": r"[?？؟]",
}


def count_shapes(text: str) -> dict[str, int]:
    return {name: len(pattern.findall(text)) for name, pattern in _patterns().items()}


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    return {name: re.compile(pattern, re.MULTILINE | re.ASCII) for name, pattern in _SHAPES.items()}
