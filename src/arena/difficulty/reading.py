"""What a prompt asks for, apart from the material that was pasted with it."""

import re
from collections import Counter
from functools import cache
from typing import NamedTuple

from arena.difficulty.lexicon import count_cues, length_in_words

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

# People put the request before or after what they paste, so the middle of a long prompt is not read.
HEAD_CHARACTERS = 2000
TAIL_CHARACTERS = 1000
OPENING_CHARACTERS = 20
LONGEST_REQUEST_WORDS = 50
SHORTEST_PASTE_WORDS = 60
SHORT_QUESTION_WORDS = 14

_CHORES = ("translate", "extract", "edit")
_TASKS = ("make", "design", "prove", "prove_that", "debug", "solve", "analyse", "explain", "why", "mine")
_SOFTWARE = ("code", "infrastructure", "data", "security", "software", "hard_fault", "debug", "drop_table")


def count_shapes(text: str) -> dict[str, int]:
    return {name: len(pattern.findall(text)) for name, pattern in _patterns().items()}


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    return {name: re.compile(pattern, re.MULTILINE | re.ASCII) for name, pattern in _SHAPES.items()}


class PromptCues(NamedTuple):
    cues: Counter[str]
    shapes: dict[str, int]
    words: int
    has_paste: bool = False

    def has(self, *groups: str) -> bool:
        return not self.cues.keys().isdisjoint(groups)

    @property
    def shows_code(self) -> bool:
        return bool(self.shapes["code"] or self.shapes["trace"])

    @property
    def is_about_software(self) -> bool:
        """Words such as "python" and "function" need a second sign."""
        if self.shows_code or self.has(*_SOFTWARE):
            return True
        if self.has("design") and self.has("system") and self.has("scale"):
            return True
        if self.has("maths", "long_form", "short_form") or not self.has("maybe_software"):
            return False
        return self.cues["maybe_software"] > 1 or self.has("make", "fault", "scale")

    @property
    def is_about_maths(self) -> bool:
        if self.is_about_software:
            return False
        return self.has("maths") or bool(self.shapes["formula"]) or self.is_word_problem

    @property
    def is_word_problem(self) -> bool:
        return (
            self.has("quantity", "solve") and self.shapes["number"] >= 2 and self.words > SHORT_QUESTION_WORDS
        )

    @property
    def asks_for_prose(self) -> bool:
        """An essay or a joke about debugging is not debugging."""
        if self.shows_code or self.has("program"):
            return False
        return self.has("long_form", "short_form") and (
            self.has("make", "design") or not self.is_about_software
        )

    @property
    def asks_for_a_fact(self) -> bool:
        """True of "what is a deadlock", not of "what is causing my deadlock"."""
        is_short = self.words <= SHORT_QUESTION_WORDS and not self.shows_code
        return (
            is_short
            and self.has("define", "fact")
            and not self.has("mine", "analyse", "cause", "how_to", "prove")
        )


def read(text: str) -> PromptCues:
    if len(text) > HEAD_CHARACTERS + TAIL_CHARACTERS:
        text = f"{text[:HEAD_CHARACTERS]}\n{text[-TAIL_CHARACTERS:]}"
    text = text.strip()
    whole = _read(text)
    opening = re.split(r":(?!\d|//)|[：\n]", text, maxsplit=1)[0]
    unquoted = re.sub(r'"[^"\n]{1,400}"|“[^“”\n]{1,400}”|«[^«»\n]{1,400}»|「[^「」\n]{1,400}」', " ", opening)
    # After "Design a cache...", a last line that asks for a summary is one more wish, not the request.
    opens_with_a_task = _read(text[:OPENING_CHARACTERS]).has(*_TASKS) if "\n" in text else True
    for part in (unquoted,) if opens_with_a_task else (unquoted, text.rpartition("\n")[2]):
        if part != text and length_in_words(part) <= LONGEST_REQUEST_WORDS:
            request = _read(part)
            if _is_about_the_rest(request, whole):
                return request._replace(has_paste=True)
    return whole


def _read(text: str) -> PromptCues:
    return PromptCues(count_cues(text), count_shapes(text), length_in_words(text))


def _is_about_the_rest(request: PromptCues, whole: PromptCues) -> bool:
    if whole.shows_code and (request.is_about_software or not request.has("extract")):
        return False
    if request.has(*_CHORES):
        return True
    is_long_prose = whole.words - request.words >= SHORTEST_PASTE_WORDS and not whole.shapes["formula"]
    return is_long_prose and request.has("pasted", "fact")
