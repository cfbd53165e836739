"""The router in a running server."""

import csv
import threading
from collections import Counter

import anyio
import pytest
from sqlalchemy import select

from arena.accounts import LOCAL_PERSON, Person
from arena.core import Case
from arena.routing import Task, router, trainer
from arena.store import LOCAL_USER
from arena.store.tables import comparisons
from arena.voting.votes import Ballot, record_vote
from arena.workspace import open_workspace
from tests.support.client import eventually
from tests.support.routing import EASY, HARD, MODELS, about, by_subject, choice, route, teach
from tests.support.shared import shared_path
from tests.support.stand_in import Answer
from tests.support.voting import cast, command, duels, signature


@pytest.fixture
def arena(serve, provider, monkeypatch):
    monkeypatch.setattr(router, "LOOK_SECONDS", 0.05)
    for name in ("tern", "kestrel"):
        provider.script(name, Answer(f"{signature(name)} Hello.", usage=(1000, 1000)))
    return serve(models=MODELS)


def answered_by(arena, prompt):
    body = {"model": "arena/auto", "messages": [{"role": "user", "content": prompt}], "max_tokens": 2000}
    return arena.post("/v1/chat/completions", json=body).json()["model"]


def tried(arena, prompt):
    return arena.post("/api/router/decisions", json={"prompt": prompt}).json()


@pytest.mark.slow
def test_importing_real_outcomes_changes_where_prompts_go_and_the_back_test_shows_the_saving(arena):
    with shared_path("routing/mmlu.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    winners = {("1", "0"): "model_a", ("0", "1"): "model_b"}
    votes = [
        ("tern", "kestrel", winners.get((row["weak_correct"], row["strong_correct"]), "tie"), row["prompt"])
        for row in rows[::5]
    ]
    unseen = [row["prompt"] for row in rows[1::250]]
    before = [answered_by(arena, prompt) for prompt in unseen]

    teach(votes)
    eventually(lambda: tried(arena, EASY)["step"] == "per_prompt", 120)

    after = [answered_by(arena, prompt) for prompt in unseen]
    moves = Counter(zip(before, after, strict=True))
    assert min(moves["tern", "kestrel"], moves["kestrel", "tern"]) >= 3
    assert [choice(prompt)[0] for prompt in unseen[:6]] == after[:6]
    backtest = command("router", "backtest", "--json")
    assert backtest["beats_mix"]
    assert backtest["router"]["saving"] > backtest["best_mix"]["saving"] + 0.05
    assert backtest["router"]["quality"] > 0.95
    assert backtest["summary"] in arena.get("/router").text


def test_requests_are_answered_while_the_router_retrains(arena, monkeypatch):
    started, finish, learn = threading.Event(), threading.Event(), trainer.learn

    def slowly(*arguments):
        started.set()
        finish.wait(60)
        return learn(*arguments)

    monkeypatch.setattr(trainer, "learn", slowly)
    assert answered_by(arena, HARD) == "kestrel"
    teach(duels("tern", "kestrel", wins=20))

    assert started.wait(60)
    assert answered_by(arena, HARD) == "kestrel"
    finish.set()
    eventually(lambda: answered_by(arena, HARD) == "tern")


def test_a_failed_model_gives_way_to_the_next_candidate(arena, provider):
    teach(by_subject())
    eventually(lambda: answered_by(arena, about("rocks", 999)) == "kestrel")
    provider.script("kestrel", Answer(status=503))

    assert answered_by(arena, about("rocks", 999)) == "tern"


def test_a_deleted_threads_text_is_gone_and_its_vote_stays(arena, tmp_path):
    turn = cast(arena, "tern", "kestrel", prompt="Where does the quokka live?")
    cast(arena, "tern", "kestrel", prompt="Something else entirely")
    eventually(lambda: "2 blind votes" in tried(arena, "quokka")["basis"])
    assert [each["prompt"] for each in tried(arena, "quokka")["similar"]] == ["Where does the quokka live?"]

    arena.delete(f"/api/arena/threads/{turn['threadId']}")

    assert tried(arena, "quokka")["similar"] == []
    stored = tmp_path / "home/router.npz"
    eventually(lambda: (known := trainer.load(stored)) and None in known.prompt_keys)
    assert len(trainer.load(stored).comparisons) == 2


def test_other_peoples_prompts_are_not_shown(arena, configure):
    cast(arena, "tern", "kestrel", prompt="Where does the quokka live?")

    async def similar_for(*askers):
        async with open_workspace(configure(models=MODELS)) as workspace:
            task = Task(Case.of("quokka"), workspace.settings)
            return [len((await workspace.router.decide(task, asker=asker)).similar) for asker in askers]

    assert anyio.run(similar_for, LOCAL_PERSON, Person("other", "Other", True, True)) == [1, 0]


def test_a_turn_that_is_still_hidden_changes_nothing(arena):
    cast(arena, "tern", "kestrel")
    before = arena.get("/router").text, tried(arena, EASY)

    arena.answered_turn("tern", "kestrel", blind=True, prompt=EASY)

    assert (arena.get("/router").text, tried(arena, EASY)) == before


def test_a_vote_counts_only_once_its_comparison_is_revealed(arena, configure):
    turn = arena.answered_turn("tern", "kestrel", blind=True)

    def vote_unrevealed(connection):
        hidden = connection.execute(select(comparisons.c.id).where(comparisons.c.hidden)).scalar_one()
        record_vote(connection, hidden, LOCAL_USER, Ballot(((0,), (1,))), {0, 1})

    async def cast_it():
        async with open_workspace(configure(models=MODELS)) as workspace:
            await workspace.database.write(vote_unrevealed)

    anyio.run(cast_it)
    assert route(EASY)["router"]["votes"] == 0
    arena.reveal(turn)
    assert route(EASY)["router"]["votes"] == 1


def test_live_traffic_is_set_beside_the_strongest(arena):
    answered_by(arena, EASY)
    answered_by(arena, HARD)

    page = " ".join(arena.get("/router").text.split())

    assert "2 answered calls to <code>arena/auto</code> cost <strong>$0.042</strong>" in page
    assert "an estimated <strong>$0.08</strong>, so routing cost about 47% less" in page


@pytest.mark.parametrize("body", [{}, {"prompt": ""}, {"prompt": 3}])
def test_a_bad_prompt_is_refused(arena, body):
    assert arena.post("/api/router/decisions", json=body).status_code == 400


def test_live_traffic_owns_up_to_calls_that_cannot_be_compared(arena, provider):
    answered_by(arena, EASY)
    provider.script("kestrel", Answer("Hello.", usage=None))
    answered_by(arena, HARD)

    page = " ".join(arena.get("/router").text.split())

    assert "1 call that did not finish, or reported no tokens, cost <strong>at most $0.06" in page
