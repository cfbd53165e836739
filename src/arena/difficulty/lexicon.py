"""Finding the phrases of `cues/*.txt` in a text, as whole words.

Each file is one language, and `en.txt` shows the groups. A line is `group: phrase, phrase`, continued by
indented lines. Letter case and accents do not matter, and in Chinese and Japanese each character is a word.
`stem*` allows any ending, `^` is the start of a clause, and a phrase in `ignore` hides the cues inside it.
All files apply to every prompt, so leave out a word that means something else in another language.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

CLAUSE_START = "^"

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana and Han: each character is a word
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # their vowel signs are not \w
_CLAUSE_ENDS = ".,;:!?\n¿¡。、،؟।"

# Left to `re` to compile on first use, which takes longer than the rest of the import.
_WORD = rf"[{_UNSPACED}{_CLAUSE_ENDS}]|(?:[^\W{_UNSPACED}]|[{_INDIC}])+(?:\+\+|#|\*(?= |$))?"
_OPTIONAL_MARKS = "[\u0300-\u036f\u0640\u064b-\u065f\u093c\u200c\u200d]"
_ARABIC_ARTICLE = r"\b(?:[وفبك]?ال|لل)(?=\w{2})"
_UNSPACED_RUN = f"[{_UNSPACED}]+"


def fold(text: str) -> str:
    """Without what people vary or leave out: case, width, accents, Arabic vowels and the Arabic article."""
    if text.isascii():
        return text.lower()
    bare = re.sub(_OPTIONAL_MARKS, "", unicodedata.normalize("NFKD", text).casefold())
    return re.sub(_ARABIC_ARTICLE, "", unicodedata.normalize("NFC", bare))


def split_words(folded: str) -> list[str]:
    """The words, with CLAUSE_START in place of punctuation."""
    return [CLAUSE_START if word in _CLAUSE_ENDS else word for word in re.findall(_WORD, folded)]


def length_in_words(text: str) -> int:
    """About as many as the same thing takes in English, where two unspaced characters make one word."""
    spaced = re.sub(_UNSPACED_RUN, "", text)
    return len(spaced.split()) + (len(text) - len(spaced)) // 2


class _Node(NamedTuple):
    """A tree of phrases, one cue a level. A cue is a word, or a stem and a star."""

    following: dict[str, "_Node"]
    groups: list[str]  # of the phrases that end here


class _Index(NamedTuple):
    root: _Node
    stems: dict[str, set[str]]  # by their first two letters


def count_cues(text: str) -> Counter[str]:
    """For each group, how many different words begin one of its phrases."""
    index = load_index()
    words = [CLAUSE_START, *(word.rstrip("*") for word in split_words(fold(text))), CLAUSE_START]
    fitting = {word: _cues_that_fit(word, index) for word in set(words)}
    cues, first_cues = [fitting[word] for word in words], index.root.following.keys()
    found: set[tuple[str, str]] = set()
    ignored_until = 0
    for position, own in enumerate(cues):
        if position < ignored_until or first_cues.isdisjoint(own):
            continue
        matches = _matches(index.root, cues, position)
        if ignored := [end for group, end in matches if group == "ignore"]:
            ignored_until = max(ignored)
        else:
            found.update(
                [(group, words[position + (words[position] == CLAUSE_START)]) for group, _ in matches]
            )
    return Counter(group for group, _ in found)


def _cues_that_fit(word: str, index: _Index) -> list[str]:
    stems = (*index.stems.get(word[:1], ()), *index.stems.get(word[:2], ()))
    return [word, *[f"{stem}*" for stem in filter(word.startswith, stems)]]


def _matches(node: _Node, cues: list[list[str]], position: int) -> list[tuple[str, int]]:
    """The group of each phrase that goes on from `node` at this position, and where it ends."""
    matches = [(group, position) for group in node.groups]
    if node.following and position < len(cues):
        for cue in cues[position]:
            if cue in node.following:
                matches += _matches(node.following[cue], cues, position + 1)
    return matches


@cache
def load_index() -> _Index:
    index = _Index(_Node({}, []), {})
    for group, phrase in all_phrases():
        node = index.root
        for cue in phrase:
            node = node.following.get(cue) or node.following.setdefault(cue, _Node({}, []))
            if cue[-1] == "*":
                index.stems.setdefault(cue[:-1][:2], set()).add(cue[:-1])
        node.groups.append(group)
    return index


def all_phrases() -> Iterator[tuple[str, list[str]]]:
    for file in sorted(Path(__file__).with_name("cues").glob("*.txt")):
        group = ""
        for line in fold(file.read_text(encoding="utf-8")).splitlines():
            if not line.startswith(" "):
                group, _, line = line.partition(":")
            for phrase in filter(str.strip, line.split(",")):
                yield group, split_words(phrase.replace(CLAUSE_START, "."))
