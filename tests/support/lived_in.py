"""Fills a server with one of everything that Arena stores."""

from base64 import b64decode
from pathlib import Path

from tests.support.server import priced
from tests.support.stand_in import Answer
from tests.support.suites import SuiteApi, judge_preferring, script_birds
from tests.support.voting import command, duels, vote_file

_PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
MODELS = [priced("kestrel", 1, 10), priced("heron", 3, 30)]


def script(provider):
    script_birds(provider, reasoning="Let me think.")
    provider.script("broken", Answer("Half", error="The host fell over"))
    provider.script("owl", judge_preferring("Swift"))


def fill(arena):
    """Call `script` and start the server with MODELS first."""
    ranked = arena.answered_turn(
        "kestrel", "heron", "broken", prompt="Ranked 你好", systemPrompt="Be brief.", blind=True
    )
    by_word = {arena.result(response)["content"][:5]: response["id"] for response in ranked["responses"]}
    arena.vote(ranked, ranking=[[by_word["Swift"]], [by_word["Patie"]]])
    arena.vote(ranked, responseId=by_word["Patie"])
    arena.answered_turn(prompt="Still hidden", threadId=ranked["threadId"], blind=True)
    arena.vote(arena.answered_turn("kestrel", "tern", prompt="Open", shared=True), allBad=True)
    command("import", vote_file(duels("kestrel", "wren", wins=3, ties=1)))
    suite = SuiteApi.made(arena)
    suite.run("kestrel", "heron", maxTokens=100)
    suite.vote_for("Swift", 2)
    suite.sitting("/end")
    command("suite", "judge", "Birds", "--judge", "owl", "--yes")
    command("users", "add", "admin", "--admin")
    return suite


def fill_decision(arena):
    """A variant, and a suite of whole cases with recorded answers, checks and a question."""
    arena.post(
        "/api/variants", json={"name": "terse", "model": "kestrel", "system": "Be brief."}
    ).raise_for_status()
    Path("dot.png").write_bytes(b64decode(_PNG))
    rows = "".join(f"Count the dots {number},dot.png,1,1,{number}\n" for number in range(3))
    Path("Dots.csv").write_text(f"prompt,image,expected,old,new\n{rows}")
    flags = ("--answers", "old", "--answers", "new", "--check", "exact")
    command("decide", "Dots.csv", "--current", "old", "--candidates", "new", *flags)
