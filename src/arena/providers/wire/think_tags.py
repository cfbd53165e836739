"""Separates reasoning that a model writes into its answer, between tags such as <think> and </think>."""

import re
from collections.abc import Callable, Collection

from arena.providers.reply import Reply

_USUAL = "<think>"
# A prompt may ask for these as part of the answer, and a document may end in one.
_ORDINARY = {f"<{name}>": f"</{name}>" for name in ("thinking", "thought", "Thought", "reasoning", "reason")}
_SPECIAL = {
    _USUAL: "</think>",
    "<seed:think>": "</seed:think>",
    "<mm:think>": "</mm:think>",
    "<longcat_think>": "</longcat_think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis<|message|>": "<|end|><|start|>assistant<|channel|>final<|message|>",
}
_THINKING = _ORDINARY | _SPECIAL
# Some families wrap the answer that follows as well.
_WRAPPERS = {"<|begin_of_solution|>": "<|end_of_solution|>", "<|START_RESPONSE|>": "<|END_RESPONSE|>"}
_LONE_TAGS = (*_SPECIAL, *_SPECIAL.values())
_LONE_TAG = re.compile("|".join(map(re.escape, _LONE_TAGS)))
_TAG_START = re.compile(r"[<\[◁]")
_LONGEST_TAG = max(map(len, _LONE_TAGS))
_BEFORE_A_QUOTE = " `\"'“‘「(*"


class ThinkTags:
    """A state machine. It holds back only white space and what may be the start of a tag."""

    def __init__(self, reply: Reply, is_in_prompt: Callable[[str], bool] = lambda _: False) -> None:
        self._reply = reply
        self._is_in_prompt = is_in_prompt
        # Not a bound method, whose cycle would keep each reply in memory until the next collection.
        self._state: Callable[[ThinkTags, str], None] = ThinkTags._at_start
        self._closing = ""
        self._held = ""
        self._blanks: list[str] = []
        self._has_thought = False
        self._in_code = False
        self._last_character = "\n"

    def feed(self, text: str) -> None:
        text, self._held = self._held + text, ""
        self._state(self, text)

    def flush(self) -> None:
        """At the end, what was held back turns out to be no tag."""
        held, self._held = self._held, ""
        if self._state is ThinkTags._thinking:
            self._think(held)
        else:
            self._answer(self._take_blanks() + held)

    def _enter(self, state: Callable[["ThinkTags", str], None], text: str) -> None:
        self._state = state
        state(self, text)

    def _at_start(self, text: str) -> None:
        visible = text.lstrip()
        self._blanks.append(text[: len(text) - len(visible)])
        opening = next(filter(visible.startswith, _THINKING), None)
        if opening and not (opening in _ORDINARY and self._is_in_prompt(opening)):
            self._blanks.clear()
            self._closing = _THINKING[opening]
            self._enter(ThinkTags._thinking, visible.removeprefix(opening))
        elif not opening and _may_begin(visible, _THINKING):
            self._held = visible
        else:
            # A server that sends reasoning in a field of its own leaves none in the answer.
            state = ThinkTags._answer if self._reply.reasoning_parts else ThinkTags._undecided
            self._enter(state, self._take_blanks() + visible)

    def _thinking(self, text: str) -> None:
        thought, tag, rest = text.partition(self._closing)
        self._think(thought if tag else self._hold_back_tag_start(thought, (self._closing,)))
        if tag:
            self._blanks.clear()
            self._enter(ThinkTags._before_answer, rest)

    def _undecided(self, text: str) -> None:
        """The chat template may have supplied the opening tag, so this may still prove to be reasoning."""
        if not _TAG_START.search(text):
            return self._watch(text)
        watched = 0
        for tag in _LONE_TAG.finditer(text):
            if tag[0] in _SPECIAL:
                return self._enter(ThinkTags._answer, text[watched:])
            self._watch(text[watched : tag.start()])
            if not self._in_code and self._last_character not in _BEFORE_A_QUOTE:
                self._reply.recast_text_as_reasoning()
                self._reply.on_output()
                return self._enter(ThinkTags._before_answer, text[tag.end() :])
            self._watch(tag[0])
            watched = tag.end()
        return self._watch(self._hold_back_tag_start(text[watched:], _LONE_TAGS))

    def _before_answer(self, text: str) -> None:
        visible = text.lstrip()
        if wrapper := next(filter(visible.startswith, _WRAPPERS), None):
            self._closing = _WRAPPERS[wrapper]
            self._enter(ThinkTags._wrapped, visible.removeprefix(wrapper))
        elif _may_begin(visible, _WRAPPERS):
            self._held = visible
        else:
            self._enter(ThinkTags._answer, visible)

    def _wrapped(self, text: str) -> None:
        inside, tag, rest = text.partition(self._closing)
        self._answer(inside if tag else self._hold_back_tag_start(inside, (self._closing,)))
        if tag:
            self._enter(ThinkTags._answer, rest)

    def _answer(self, text: str) -> None:
        if text:
            self._reply.add_text(text)

    def _watch(self, text: str) -> None:
        if text:
            self._in_code ^= text.count("`") % 2 == 1
            self._last_character = text[-1]
            self._reply.add_text(text)

    def _think(self, text: str) -> None:
        """White space waits for the next word, which trims the reasoning at both ends."""
        if not self._has_thought:
            text = text.lstrip()
        if words := text.rstrip():
            self._has_thought = True
            self._reply.add_reasoning(self._take_blanks() + words)
        self._blanks.append(text[len(words) :])

    def _hold_back_tag_start(self, text: str, tags: Collection[str]) -> str:
        for start in _TAG_START.finditer(text, max(0, len(text) - _LONGEST_TAG)):
            if _may_begin(text[start.start() :], tags):
                self._held = text[start.start() :]
                return text[: start.start()]
        return text

    def _take_blanks(self) -> str:
        blanks, self._blanks = self._blanks, []
        return "".join(blanks)


def _may_begin(text: str, tags: Collection[str]) -> bool:
    return any(tag.startswith(text) for tag in tags)
