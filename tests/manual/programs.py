"""Follows the guide's part on a program that Arena calls."""

import os
from pathlib import Path
from unittest.mock import patch

from tests.support.program import Program


def warranty(unknown):
    """A program that knows every item but those that `unknown` picks."""

    def reply(body):
        item = int(body["question"].split()[-1].rstrip("?"))
        return "I could not find that." if unknown(item) else f"It is covered for {12 + item % 25} months."

    return reply


def let_arena_call_it(transcript):
    settings = Path("programs.toml").absolute()
    variables = {"ARENA_CONFIG": str(settings), "RAG_TOKEN": "Bearer for-the-guide"}
    with Program() as program, patch.dict(os.environ, variables):
        entry = transcript.snippets("toml")[0].replace("http://127.0.0.1:9000/ask", program.url)
        settings.write_text(f"providers = {{}}\n{entry}")
        program.reply = warranty(lambda item: item % 12 == 2)
        assert "Yes. rag can replace old" in transcript.run_next()
        program.reply = warranty(lambda item: item % 24 == 2 or item == 77)
        assert "rag#1" in transcript.run_next()
