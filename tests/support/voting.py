"""Votes for a board: cast through the API, or imported from rows."""

import csv
import json
from itertools import count
from pathlib import Path

from arena.cli.app import app
from tests.support.terminal import invoke

_numbers = count()


def command(*arguments, code=0):
    """Runs `arena` in this process and gives what it prints. Its errors are raised."""
    done = invoke(lambda: app(list(map(str, arguments))))
    assert done.returncode == code, done.stdout + done.stderr
    return json.loads(done.stdout) if "--json" in arguments else done.stdout


def vote_file(rows, columns=("model_a", "model_b", "winner", "prompt")):
    path = Path(f"votes-{next(_numbers)}.csv").absolute()
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *rows])
    return path


def duels(a, b, wins=0, ties=0, losses=0):
    """Rows for `vote_file`, each on a prompt of its own."""
    winners = ["model_a"] * wins + ["tie"] * ties + ["model_b"] * losses
    return [(a, b, winner, f"Question {next(_numbers)}") for winner in winners]


def cast(arena, *order, others=(), blind=True, **fields):
    """Runs a turn and ranks these models, best first. Each answer must open with its `signature`."""
    fields.setdefault("prompt", f"Question {next(_numbers)}")
    turn = arena.answered_turn(*order, *others, blind=blind, **fields)
    ranking = [[response_of(arena, turn, model)] for model in order]
    reply = arena.vote(turn, **({"ranking": ranking} if order else {"allBad": True}))
    assert reply.is_success, reply.text
    return turn


def response_of(arena, turn, model):
    answers = arena.thread(turn)["rounds"][-1]["responses"]
    return next(answer["id"] for answer in answers if answer["content"].startswith(signature(model)))


def signature(model):
    """An opening by which a test knows an answer, and which the masking of names leaves alone."""
    return f"{sum(model.encode())}."


def board(arena, **filters):
    reply = arena.get("/api/leaderboard", params=filters)
    assert reply.status_code == 200, reply.text
    return reply.json()


def rows_of(arena, **filters):
    return {row["model"]: row for row in board(arena, **filters)["models"]}
