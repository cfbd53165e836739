"""Follows where an answer is writing code, in which a maker's name is mostly the name of a library."""

import re

_LONGEST_LINE = 1000  # the rest of a longer one is read as prose
_FENCE = re.compile(r"[\s>*-]*(?:```|~~~)(?![^`]*`)")
_STATEMENT = re.compile(r"\s*(?:from (?:[\w.]+ import .*)?|import |pip install )$")
_COMMENT = re.compile(r"(?:^|\s)(?:#(?!include)|//|/?\*|--\s|<!--|;|%)|\"\"\"")


class CodeTracker:
    def __init__(self) -> None:
        self._line = ""
        self._in_fence = False

    def feed(self, text: str) -> None:
        *ended, self._line = (line[:_LONGEST_LINE] for line in (self._line + text).split("\n"))
        for line in ended:
            self._in_fence ^= bool(_FENCE.match(line))

    def needs(self, name: str) -> bool:
        """Whether the code would break without this name, if it came next.

        Comments do without it. A quoted name with a version is a model's id, and a model likes its own.
        """
        line, is_versioned = self._line, any(map(str.isdigit, name))
        if len(line) >= _LONGEST_LINE or _FENCE.match(line):
            return False
        if self._in_fence or _STATEMENT.match(line):
            is_quoted = line.count('"') % 2 or line.count("'") % 2
            return not _COMMENT.search(line) and not (is_quoted and is_versioned)
        return line.count("`") % 2 == 1 and not is_versioned
