"""The database goes away under a running server, and comes back."""

import threading
from decimal import Decimal
from pathlib import Path

import pytest

from tests.support.client import eventually, parts_of, text_of
from tests.support.faults import disk_full, ended, half_answered, linux_only, run, spent, stored, vote_file
from tests.support.server import in_process, in_thread, priced
from tests.support.stand_in import Answer
from tests.support.suites import SuiteApi, script_birds

pytestmark = linux_only


@pytest.fixture(params=["a full disk", "a PostgreSQL restart"])
def outage(request, monkeypatch):
    if request.param == "a full disk":
        return disk_full
    postgres = request.getfixturevalue("postgres")
    monkeypatch.setenv("ARENA_DATABASE_URL", postgres.new_database())
    return lambda _: postgres.restarting()


def test_nothing_is_acknowledged_or_sent_during_it_and_nothing_is_lost(provider, configure, outage):
    ends_during, ends_after = threading.Event(), threading.Event()
    provider.script("kestrel", *(Answer("Half and whole.", hold=each) for each in (ends_during, ends_after)))
    provider.script("heron")
    configure(models=[priced("kestrel")])
    with in_process() as arena:
        voted, unvoted = (arena.answered_turn("heron", "heron", blind=True) for _ in range(2))
        assert arena.vote(voted, responseId=voted["responses"][0]["id"]).status_code == 200
        running = [half_answered(arena, "kestrel") for _ in range(2)]
        (waiting,) = arena.turn("kestrel")["responses"]
        sent = len(provider.requests)

        with outage(arena.process):
            for reply in (arena.vote(unvoted, allBad=True), arena.answer(waiting), arena.try_turn("heron")):
                assert (reply.status_code, reply.json()["code"]) == (503, "STORAGE_UNAVAILABLE")
            ends_during.set()
            eventually(lambda: "cannot be booked yet" in arena.output(), 60)
            assert len(provider.requests) == sent

        ends_after.set()
        assert [ended(arena, each, "completed")["content"] for each in running] == ["Half and whole."] * 2
        assert arena.thread(voted)["rounds"][0]["blindVote"]["ranking"] == [[voted["responses"][0]["id"]]]
        assert arena.vote(unvoted, allBad=True).status_code == 200
        assert spent(arena) == Decimal("0.0001")
        assert text_of(parts_of(arena.answer(waiting).text)) == "Half and whole."
        assert "Traceback" not in arena.output()


def test_a_suites_run_says_why_it_ended_and_pays_for_no_answer_twice(provider, configure, outage):
    hold = threading.Event()
    script_birds(provider, hold=hold)
    configure()
    with in_process() as arena:
        suite = SuiteApi.made(arena, prompts=4)
        assert suite.start("kestrel", "heron").status_code == 202
        eventually(lambda: len(provider.requests) == 4, 60)

        with outage(arena.process):
            hold.set()
            eventually(lambda: arena.output().count("cannot be booked yet") >= 4, 60)
            if outage is disk_full:
                assert "as on a full disk" in suite.ending()

        eventually(lambda: "cannot be used" in suite.ending(), 60)
        assert "4 of 4 calls done" in suite.run("kestrel", "heron")
        assert len(provider.requests) == 8
        assert "Traceback" not in arena.output()


def test_on_a_full_disk_files_are_refused_and_sigterm_still_ends_it(provider, configure):
    provider.script("kestrel", Answer("Half and whole.", hold=threading.Event()))
    settings = configure(models=[priced("kestrel")])
    with in_process() as arena:
        response = half_answered(arena, "kestrel", maxTokens=1000)
        with disk_full(arena.process):
            assert arena.post("/api/import", content=vote_file(2000).read_bytes()).status_code == 503
            arena.process.terminate()
            eventually(lambda: "cannot be booked yet" in arena.output(), 60)
        assert arena.process.wait(60) == 0
        assert "Traceback" not in arena.output()

    with in_thread(settings) as arena:
        assert ended(arena, response, "failed", 20)["content"] == "Half "
        assert spent(arena) == Decimal("0.01")


def test_an_import_or_export_that_fills_the_disk_changes_nothing():
    assert run("import", vote_file(500)).returncode == 0
    Path("backup.jsonl").write_text("The last backup.")

    importing = run("import", vote_file(1500), file_bytes=100_000)
    exporting = run("export", "backup.jsonl", file_bytes=100_000)

    assert "cannot be used" in importing.stderr
    assert stored("SELECT count(*) FROM votes") == [500]
    assert "cannot be written" in exporting.stderr
    assert [each.read_text() for each in Path().glob("*backup*")] == ["The last backup."]
