"""Decides which names to hide. A whole text is a stream of one chunk, so the two always agree."""

import re
from collections.abc import Iterable
from functools import cached_property

from arena.core.output import MASK
from arena.voting.masking.code import CodeTracker
from arena.voting.masking.cues import CONTEXT, SELF, speaks_of_itself
from arena.voting.masking.names import GAP, LETTER, TOKEN, NameKind, contestant_names, known_names
from arena.voting.masking.reading import FoundName, NameScanner, UndecidedError

_NUMBERING = re.compile(r"\s\d{2,}")  # of a poem or a piece of music: too high for a version


class Masker:
    """Masks the answers of one turn.

    `own_names` are the ids, display names and provider names of all its contestants, so that what is masked
    says nothing about the panel. `prompt` is all that the person wrote in the thread.
    `given_names` are what people called their variants and recorded contestants.
    """

    def __init__(self, own_names: Iterable[str], prompt: str, given_names: Iterable[str] = ()) -> None:
        self.known = known_names()
        self.own = contestant_names(frozenset(own_names), frozenset(given_names))
        self._prompt = prompt
        self._in_prompt: dict[str, bool] = {}

    def mask(self, text: str) -> str:
        stream = self.stream()
        return stream.feed(text) + stream.finish()

    def stream(self) -> "MaskStream":
        return MaskStream(self)

    def prompt_mentions(self, key: str) -> bool:
        if key not in self._in_prompt:
            first, *rest = map(re.escape, key.split())
            # The boundary is checked after the first word, so that the search can skip ahead to that word.
            start = rf"{first}(?<!{LETTER}{first})" if re.match(LETTER, key) else first
            end = rf"s?(?!{LETTER})" if re.match(LETTER, key[-1]) else ""
            self._in_prompt[key] = bool(re.search(GAP.join([start, *rest]) + end, self._folded_prompt))
        return self._in_prompt[key]

    @cached_property
    def _folded_prompt(self) -> str:
        return self._prompt.casefold()


class MaskStream:
    """One answer as it arrives. Text is held only while it may turn out to be a name to hide."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        # The last character let through, which tells whether a word goes on, and then the held text.
        self._text = " "
        self._before = ""
        self._code = CodeTracker()
        self._called_itself: set[str] = set()

    def feed(self, chunk: str) -> str:
        """What is now safe to show."""
        return self._advance(self._text + chunk, finished=False)

    def finish(self) -> str:
        """The rest, once the answer is whole. Not for one that was cut off: it may end in half a name."""
        return self._advance(self._text, finished=True)

    def _advance(self, text: str, *, finished: bool) -> str:
        known, own = self._masker.known, self._masker.own
        shown: list[str] = []
        done, read, safe = 1, 1, len(text)
        for token in TOKEN.finditer(text, 1):
            word = token[0].casefold()
            if (word not in known.beginnings and word not in own.beginnings) or token.start() < read:
                continue
            if token.end() < safe and not (known.begins_with(word) or own.begins_with(word)):
                continue
            shown.append(self._let_through(text[done : token.start()]))
            done = token.start()
            try:
                read, masked = self._read(NameScanner(text, finished, known, own), done)
            except UndecidedError:
                safe = done
                break
            shown.append(MASK if masked else self._let_through(text[done:read]))
            done = read
        shown.append(self._let_through(text[done:safe]))
        self._text = text[safe - 1 :]
        return "".join(shown)

    def _let_through(self, text: str) -> str:
        self._before = (self._before + text)[-CONTEXT:]
        self._code.feed(text)
        return text

    def _read(self, reader: NameScanner, start: int) -> tuple[int, bool]:
        """Where the name at `start` ends (at `start`, if there is none), and whether to mask it."""
        name = reader.name_at(start)
        if name is None:
            return start, False
        written = reader.text[start : name.end]
        if name.kind is NameKind.ORDINARY or (name.kind is NameKind.EVERYDAY and written.islower()):
            return name.end, False
        end = reader.end_of_suffixes(name.end, any_capitalised=False)
        in_prompt = self._masker.prompt_mentions(name.key)
        if written in self._called_itself or speaks_of_itself(
            self._before, name, end, reader, in_prompt=in_prompt
        ):
            end = reader.end_of_suffixes(name.end, any_capitalised=not reader.text[start:end].islower())
            self._called_itself.add(written)
            self._let_through(SELF)
            return end, True
        whole = reader.text[start:end]
        if _is_unmistakable(name, whole) and not in_prompt and not self._code.needs(whole):
            self._let_through(MASK)
            return end, True
        return name.end, False


def _is_unmistakable(name: FoundName, written: str) -> bool:
    """Names like "Llama 3" and "llama-3" can only be a model, unlike "the llama 3 apples" or "Sonnet 18"."""
    suffixes = written[name.end - name.start :]
    if name.kind is NameKind.MODELS and suffixes:
        if _NUMBERING.fullmatch(suffixes):
            return False
        return not (written[0].islower() and suffixes[0].isspace() and "." not in suffixes)
    return name.kind is NameKind.DISTINCTIVE
