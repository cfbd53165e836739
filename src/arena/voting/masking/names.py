"""The names to look for: the known ones, and the spellings of the contestants' own."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cache, lru_cache
from importlib.resources import files

# Chinese, Japanese, Korean and Thai set no space around a name, so each of their characters is a token.
# So is each of Devanagari, whose vowel signs do not count as letters.
_UNSPACED = r"\u0900-\u0963\u0e01-\u0e4e\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
LETTER = rf"[^\W\d_{_UNSPACED}]"
TOKEN = re.compile(rf"(?<!{LETTER}){LETTER}+|(?<!\d)\d+|(?!・)[{_UNSPACED}]")
GAP = r"(?:: |[-‐‑–_./:·・ \u00a0\u202f])?"

_WORD = re.compile(r"[^\W\d_]+")
_CYRILLIC = re.compile("[а-я]$")
_CASE_ENDINGS = ("а", "у", "е", "ом")


class NameKind(IntEnum):
    """How readily a name is masked; `names.toml` explains each. A name listed twice takes the later kind."""

    EVERYDAY = 1
    CONTEXTUAL = 2
    MODELS = 3
    DISTINCTIVE = 4
    ORDINARY = 5


def key_of(name: str) -> str:
    """A name without its case and separators: "GPT-4o" is "gpt 4 o"."""
    return " ".join(TOKEN.findall(name)).casefold()


class Names:
    """Names by key, with what a reader of unfinished text needs: every beginning of a key."""

    def __init__(self, entries: Iterable[tuple[str, NameKind]], variants: Iterable[str]) -> None:
        self.kinds = {
            key: kind for name, kind in sorted(entries, key=lambda entry: entry[1]) for key in _keys(name)
        }
        self.beginnings = frozenset(key[:end] for key in self.kinds for end in range(1, len(key) + 1))
        self.variants = frozenset(variants)

    def begins_with(self, token: str) -> bool:
        """Whether this whole token is a name or the first token of one."""
        return token in self.kinds or f"{token} " in self.beginnings


def _keys(name: str) -> Iterator[str]:
    for key in (key_of(name), key_of(re.sub(r"(?<!\d)[- ]", "", name))):
        yield key
        if _CYRILLIC.search(key):
            yield from (key + ending for ending in _CASE_ENDINGS)


@cache
def _lists() -> dict[str, list[str]]:
    return tomllib.loads(files(__package__).joinpath("names.toml").read_text(encoding="utf-8"))


@cache
def known_names() -> Names:
    entries = [(name, kind) for kind in NameKind for name in _lists()[kind.name.lower()]]
    return Names(entries, _lists()["variants"])


@lru_cache(maxsize=256)
def contestant_names(raw_names: frozenset[str], given_names: frozenset[str]) -> Names:
    entries = [entry for name in given_names for entry in _given_spelling(name)]
    entries += [entry for raw in raw_names for entry in _spellings(raw)]
    # "local" and "free" belong to an id, but after a name in a sentence they are just words.
    words = {word.casefold() for raw in raw_names for word in _WORD.findall(raw) if len(word) > 2}
    return Names(entries, words.difference(_lists()["generic"]))


def _spellings(raw: str) -> Iterator[tuple[str, NameKind]]:
    """From "northwind/kestrel-2:free": the whole, "kestrel-2", "northwind" and "kestrel"."""
    for part in {raw, *re.split(r"[/\\:()]", raw)}:
        words = [word for word in _WORD.findall(part) if not _is_generic(word)]
        if _is_an_id(part):
            yield part, NameKind.DISTINCTIVE
        elif words:
            yield part, NameKind.CONTEXTUAL
        for word in words:
            yield word, _kind_of_word(word)
    for short in re.findall(r"(?:^|/|: )([A-Za-z]{1,2}\d+)", raw):
        yield short, NameKind.CONTEXTUAL


def _given_spelling(name: str) -> Iterator[tuple[str, NameKind]]:
    """No model knows that it is called "logged" or "v2", so such words in an answer are only words."""
    tokens = key_of(name).split()
    if all(token.isdigit() or _is_generic(token) for token in tokens):
        return
    is_an_id = len(tokens) > 2 and " " not in name and any(map(str.isdigit, tokens))
    yield name, NameKind.DISTINCTIVE if is_an_id else NameKind.EVERYDAY


def _is_generic(word: str) -> bool:
    word = word.casefold()
    return (len(word) < 3 and word.isascii()) or word in known_names().variants or word in _lists()["generic"]


def _is_an_id(part: str) -> bool:
    """Whether no sentence would hold these words by chance, as one would "Step 3"."""
    tokens = key_of(part).split()
    if all(token.isdigit() or _is_generic(token) for token in tokens):
        return "/" in part and len(tokens) > 1
    if len(tokens) == 2 and "/" not in part:
        return tokens[1].isdigit() and _kind_of_word(tokens[0]) >= NameKind.MODELS
    return len(tokens) > 1


def _kind_of_word(word: str) -> NameKind:
    if known := known_names().kinds.get(key_of(word)):
        return max(known, NameKind.CONTEXTUAL)
    return NameKind.DISTINCTIVE if re.search("[a-z][A-Z]", word) else NameKind.MODELS
