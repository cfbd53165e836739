"""JSON mode for a format that has none: the model is told, and whatever it puts around the object is cut."""

import re

from arena.providers.reply import Reply

INSTRUCTION = "Answer with one valid JSON object and nothing else: no code fence, and no words around it."
_SIGNIFICANT = re.compile(r'[{}"\\]')


class JsonOnly:
    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._before: list[str] | None = []  # None once the object has begun
        self._depth = 0
        self._in_string = False
        self._read = 0
        self._escaped_at = -1

    def feed(self, text: str) -> None:
        if self._before is not None:
            if "{" not in text:
                return self._before.append(text)
            self._before, text = None, text[text.index("{") :]
        elif not self._depth:
            return None
        return self._reply.add_text(text[: self._end_of_object(text)])

    def flush(self) -> None:
        """An answer with no object, such as a refusal, is passed on as it is."""
        if self._before:
            self._reply.add_text("".join(self._before))
            self._before = []

    def _end_of_object(self, text: str) -> int:
        for mark in _SIGNIFICANT.finditer(text):
            place = self._read + mark.start()
            if place == self._escaped_at:
                continue
            if mark[0] == "\\":
                self._escaped_at = place + 1
            elif mark[0] == '"':
                self._in_string = not self._in_string
            elif not self._in_string:
                self._depth += 1 if mark[0] == "{" else -1
                if not self._depth:
                    return mark.end()
        self._read += len(text)
        return len(text)
