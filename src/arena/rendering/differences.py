"""Marks the words in which two rendered answers differ, if they are nearly alike."""

import re
from difflib import SequenceMatcher

_LEAST_ALIKE = 0.7  # below this, marks would cover so much that they point at nothing
_MOST_WORDS = 4000  # between the first difference and the last, since comparing them is quadratic
# A tag, or else a word: an entity, a run of letters of a script that uses spaces, or any other character.
_PIECE = re.compile(r'<(?:[^>"]|"[^"]*")*>|(&#?\w+;|[^\W\u2e80-\ud7af]+|\S)')


def mark_differences(html_a: str, html_b: str) -> tuple[str, str]:
    # In an order of their own, so that the marks do not depend on which side an answer is on.
    if html_a > html_b:
        return mark_differences(html_b, html_a)[::-1]
    found_a, found_b = ([piece for piece in _PIECE.finditer(html) if piece[1]] for html in (html_a, html_b))
    words_a, words_b = [word[0] for word in found_a], [word[0] for word in found_b]
    head = _shared_start(words_a, words_b)
    tail = _shared_start(words_a[head:][::-1], words_b[head:][::-1])
    rest_a, rest_b = words_a[head : len(words_a) - tail], words_b[head : len(words_b) - tail]
    if max(len(rest_a), len(rest_b)) > _MOST_WORDS:
        return html_a, html_b
    changes = [
        change for change in SequenceMatcher(None, rest_a, rest_b).get_opcodes() if change[0] != "equal"
    ]
    only_a = [found_a[head + at] for _, start, end, _, _ in changes for at in range(start, end)]
    only_b = [found_b[head + at] for _, _, _, start, end in changes for at in range(start, end)]
    if len(only_a) + len(only_b) > (1 - _LEAST_ALIKE) * (len(words_a) + len(words_b)):
        return html_a, html_b
    return _marked(html_a, only_a), _marked(html_b, only_b)


def _shared_start(a: list[str], b: list[str]) -> int:
    unlike = (at for at, (one, other) in enumerate(zip(a, b, strict=False)) if one != other)
    return next(unlike, min(len(a), len(b)))


def _marked(html: str, words: list[re.Match[str]]) -> str:
    pieces, done = [], 0
    for word in words:
        pieces += [html[done : word.start()], f"<mark>{word[0]}</mark>"]
        done = word.end()
    return re.sub(r"</mark>( ?)<mark>", r"\1", "".join(pieces)) + html[done:]
