"""Reads a name, and what follows it, from text that may not have fully arrived."""

import re
from dataclasses import dataclass

from arena.voting.masking.names import GAP, TOKEN, NameKind, Names

MAX_SUFFIXES = 10
_LOOKAHEAD = 64

_GAP = re.compile(GAP)
_JOINT = r"(?P<joint>[*`]{0,3}(?:[-‐‑–_/:]|[ \u00a0\u202f]\(?)?[*`]{0,3})"
_PIECE = r"(?:(?<=\d)\.(?=\d))?[A-Za-z0-9]{1,24}(?:\.\d[A-Za-z0-9]{0,8}){0,3}"
_SUFFIX = re.compile(rf"{_JOINT}(?P<piece>{_PIECE})\+?")
_UNFINISHED_SUFFIX = re.compile(rf"{_JOINT}(?:{_PIECE}\.?|(?<=\d)\.)?\Z")
_MARKUP = re.compile(r"[*_`\"“”«»「」]")
_FULL_STOP = re.compile(r"[.!?。！？\n]")
_OTHER_PUNCTUATION = re.compile(r"[^\w.]+")


class UndecidedError(Exception):
    """The answer depends on text that has not arrived."""


@dataclass(frozen=True, slots=True)
class FoundName:
    key: str
    kind: NameKind
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class NameScanner:
    """Each method gives what it would give on the finished text, or raises UndecidedError."""

    text: str
    finished: bool
    known: Names
    own: Names

    def name_at(self, start: int) -> FoundName | None:
        """The longest name that begins here."""
        found, key, position = None, "", start
        while token := TOKEN.match(self.text, position):
            key += token[0].casefold()
            if not self._begins_a_name(key):
                break
            if token.end() == len(self.text) and not self.finished and not _stands_alone(token[0]):
                raise UndecidedError
            if kind := max(self.known.kinds.get(key, 0), self.own.kinds.get(key, 0)):
                found = FoundName(key, NameKind(kind), start, token.end())
            key += " "
            if not self._begins_a_name(key):
                break
            position = self._after_gap(token.end())
        return found

    def end_of_suffixes(self, end: int, *, any_capitalised: bool) -> int:
        """Where a name ends with its version and variant: " 3.5 Sonnet", "-4o mini", " (70B)"."""
        bracket_is_open = False
        if self._next_character(end) == "+":
            end += 1
        for _ in range(MAX_SUFFIXES):
            if not self.finished and _UNFINISHED_SUFFIX.match(self.text, end):
                raise UndecidedError
            suffix = _SUFFIX.match(self.text, end)
            if not suffix or not self._continues_name(suffix, any_capitalised):
                break
            end = suffix.end()
            bracket_is_open |= "(" in suffix["joint"]
            if bracket_is_open and self._next_character(end) == ")":
                end, bracket_is_open = end + 1, False
        return end

    def is_followed_by(self, position: int, phrases: tuple[str, ...]) -> bool:
        """Phrases are lower-case words, each with a space after it; "." is any end of a sentence."""
        ahead = self.text[position : position + _LOOKAHEAD]
        complete = self.finished or len(ahead) == _LOOKAHEAD
        if self.finished and len(ahead) < _LOOKAHEAD:
            ahead += "."
        ahead = _FULL_STOP.sub(" . ", _MARKUP.sub("", ahead.casefold()))
        ahead = _OTHER_PUNCTUATION.sub(" ", ahead).lstrip()
        if ahead.startswith(phrases):
            return True
        if not complete and any(phrase.startswith(ahead) for phrase in phrases):
            raise UndecidedError
        return False

    def ends_line(self, position: int) -> bool:
        ahead = self.text[position : position + _LOOKAHEAD]
        skipped = len(ahead) - len(ahead.lstrip('*_:"” \r'))
        return skipped < _LOOKAHEAD and self._next_character(position + skipped) == "\n"

    def ends_text(self, position: int) -> bool:
        ahead = self.text[position : position + _LOOKAHEAD]
        if len(ahead) == _LOOKAHEAD or ahead.strip("*_. \r\n"):
            return False
        if not self.finished:
            raise UndecidedError
        return True

    def _begins_a_name(self, key: str) -> bool:
        return key in self.known.beginnings or key in self.own.beginnings

    def _after_gap(self, position: int) -> int:
        gap = _GAP.match(self.text, position)
        end = gap.end() if gap else position
        self._next_character(end)
        return end

    def _next_character(self, position: int) -> str:
        if position == len(self.text) and not self.finished:
            raise UndecidedError
        return self.text[position : position + 1]

    def _continues_name(self, suffix: re.Match[str], any_capitalised: bool) -> bool:
        piece, joint = suffix["piece"], suffix["joint"]
        word = piece.casefold()
        if not piece.isalpha() or word in self.known.variants or word in self.own.variants:
            return True
        if "(" in joint or piece == "I":
            return False
        if len(piece) == 1:
            return piece.isupper() or not joint.isspace()
        if self.known.kinds.get(word, NameKind.EVERYDAY) > NameKind.EVERYDAY:
            return True
        return any_capitalised and piece[0].isupper()


def _stands_alone(token: str) -> bool:
    """Whether the next character cannot lengthen this token, as in Chinese."""
    return len(token) == 1 and token.isalpha() and len(TOKEN.findall(token * 2)) == 2
