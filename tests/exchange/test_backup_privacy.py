"""A backup costs its reader their blindness, and a restore asks first and shares nothing."""

import pytest
from sqlalchemy import select

from arena.store.tables import showings, threads, votes
from tests.support.suites import SuiteApi, script_birds
from tests.support.terminal import in_terminal
from tests.support.voting import board, command

PAIR = ("kestrel", "heron")


@pytest.fixture(autouse=True)
def birds(provider):
    script_birds(provider)


def vote_is_blind(arena, turn):
    arena.vote(turn, responseId=turn["responses"][0]["id"]).raise_for_status()
    return arena.thread(turn)["rounds"][-1]["vote"]["blind"]


def test_a_vote_after_a_backup_from_the_page_is_not_blind(each_engine, serve):
    arena = serve()
    named, continued = (arena.answered_turn(*PAIR, blind=True) for _ in range(2))

    arena.get("/api/export").raise_for_status()

    follow_up = arena.answered_turn(threadId=continued["threadId"], blind=True)
    fresh = arena.answered_turn(*PAIR, blind=True)
    assert [vote_is_blind(arena, turn) for turn in (named, follow_up, fresh)] == [False, False, True]
    assert (board(arena)["votes"], board(arena, votes="open")["votes"]) == (1, 2)


def test_nor_is_it_blind_where_that_backup_is_restored(serve, monkeypatch, tmp_path):
    arena = serve()
    turn = arena.answered_turn(*PAIR, blind=True)
    backup = arena.get("/api/export").content
    monkeypatch.setenv("ARENA_HOME", str(tmp_path / "other"))
    other = serve()

    assert other.post("/api/import", content=backup).json()["threads"] == 1
    assert not vote_is_blind(other, turn)


def test_other_exports_and_other_sites_take_no_blindness(serve):
    arena = serve()
    turn = arena.answered_turn(*PAIR, blind=True)

    command("export", "backup.jsonl")
    arena.get("/api/export", params={"format": "csv"}).raise_for_status()

    assert arena.get("/api/export", headers={"sec-fetch-site": "cross-site"}).status_code == 403
    assert vote_is_blind(arena, turn)


def test_a_suites_answers_count_as_read_and_earlier_choices_stay_blind(here, serve):
    arena = serve()
    suite = SuiteApi.made(arena)
    suite.run(*PAIR)
    waiting = suite.vote_for("Swift", 1)["cards"][0]

    arena.get("/api/export").raise_for_status()

    late = arena.post(f"{suite.address}/sitting/choices", json={"cardId": waiting["id"], "choice": "a"})
    assert (late.status_code, suite.sitting()["cards"]) == (404, [])
    suite.sitting("/end")
    assert (here.rows(select(showings.c.names_read)), board(arena)["votes"]) == ([(False,)], 1)


def test_a_deleted_thread_and_suite_come_back_private(each_engine, here, serve_team):
    team = serve_team()
    deleted, kept = (team.ann.answered_turn("kestrel", shared=True) for _ in range(2))
    gone, pruned, whole = (SuiteApi.made(team.admin, name=name) for name in "ABC")
    for suite in (gone, pruned, whole):
        team.admin.patch(suite.address, json={"openToTeam": True}).raise_for_status()
    backup = here.export("backup.jsonl").read_bytes()
    team.ann.delete(f"/api/arena/threads/{deleted['threadId']}").raise_for_status()
    for address in (gone.address, f"{pruned.address}/cases/2"):
        team.admin.delete(address).raise_for_status()

    report = team.admin.post("/api/import", content=backup).json()["report"]

    assert report[0] == "Imported 0 votes, 1 thread and 1 suite from an Arena backup."
    assert "3 of them had been shared" in report[1]
    assert (team.stranger.thread(deleted)["code"], team.ann.thread(deleted)["shared"]) == ("NOT_FOUND", False)
    assert team.stranger.thread(kept)["shared"]
    assert [team.bob.get(suite.address).status_code for suite in (gone, pruned, whole)] == [404, 404, 200]


def test_a_deleted_hidden_turn_comes_back_revealed(here, serve):
    """Its calls were listed by name meanwhile."""
    arena = serve()
    turn, backup = arena.answered_turn(*PAIR, blind=True), here.export("backup.jsonl")
    arena.delete(f"/api/arena/threads/{turn['threadId']}")

    here.take(backup)

    assert not vote_is_blind(arena, turn)
    assert here.votes()[0].prompt_key


@pytest.fixture
def backup(here, serve, cast, monkeypatch, tmp_path):
    """Of a thread with a vote, a suite and a member. This test's database is then a new one."""
    arena = serve()
    cast(arena, PAIR, "A")
    SuiteApi.made(arena)
    command("users", "add", "Ann", "--admin")
    path = here.export("backup.jsonl")
    monkeypatch.setenv("ARENA_HOME", str(tmp_path / "other"))
    return path


def test_a_preview_stores_nothing_and_counts_what_the_restore_adds(backup, each_engine, here, serve):
    arena = serve()

    preview = arena.post("/api/import?previewBackup=true", content=backup.read_bytes()).json()

    assert preview["report"] == [
        "This will add 1 vote, 1 thread and 1 suite.",
        "It adds 1 member: Ann (admin).",
    ]
    assert (preview["isPreview"], here.count(threads), here.count(votes)) == (True, 0, 0)
    assert command("import", backup, "--json").items() >= {"imported": 1, "threads": 1, "suites": 1}.items()


@pytest.mark.slow
@pytest.mark.parametrize(("keys", "code", "stored"), [("\n", 2, 0), ("\x03", 130, 0), ("y\n", 0, 1)])
def test_a_terminal_is_asked(backup, here, keys, code, stored):
    with in_terminal("import", backup) as terminal:
        terminal.wait_for("Go ahead?")
        assert "This will add 1 vote, 1 thread and 1 suite." in terminal.text
        terminal.type(keys)

        assert (terminal.exit_code(), here.count(votes)) == (code, stored)


@pytest.mark.slow
def test_a_terminal_is_not_asked_with_yes(backup, here):
    with in_terminal("import", backup, "--yes") as terminal:
        assert (terminal.exit_code(), here.count(votes)) == (0, 1)
