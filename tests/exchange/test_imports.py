"""Imports are listed, can be undone, and let others work while they run."""

import asyncio
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pytest
from sqlalchemy import select, update

from arena.errors import ConflictError, InvalidInputError, NotFoundError
from arena.exchange import imports as records
from arena.exchange import incoming, storing
from arena.exchange.importing import Importer
from arena.exchange.storing import ImportSteps
from arena.store import now
from arena.store.tables import calls, comparisons, imports, responses, threads, votes
from arena.threads import claims
from tests.support.exchange import HEADER, council_folder
from tests.support.faults import connect
from tests.support.server import priced
from tests.support.suites import SuiteApi, script_birds
from tests.support.voting import board, command, duels, vote_file

FIXTURE = Path(__file__).parents[1] / "stored" / "0004"


@pytest.fixture
def small_batches(monkeypatch):
    for module in (incoming, storing, records):
        monkeypatch.setattr(module, "BATCH_SIZE", 4)


def listed():
    return command("imports", "list", "--json")["imports"]


@pytest.mark.usefixtures("each_engine", "small_batches")
def test_one_is_undone_and_can_be_made_again(here, serve):
    arena, kept, wrong = serve(), vote_file(duels("x", "y", wins=2)), vote_file(duels("x", "z", ties=9))
    ids = [command("import", path, "--json")["id"] for path in (kept, wrong, wrong)]
    assert [(past["id"], past["name"], past["votes"]) for past in listed()] == [
        (ids[1], wrong.name, 9),
        (ids[0], kept.name, 2),
    ]
    assert (ids[2], board(arena)["votes"]) == (None, 11)

    assert f"Removed {wrong.name}, with 9 votes." in command("imports", "remove", ids[1])

    assert (board(arena)["votes"], here.count(comparisons), here.count(imports)) == (2, 2, 1)
    with pytest.raises(NotFoundError, match="arena imports list"):
        command("imports", "remove", ids[1])
    assert command("import", wrong, "--json")["imported"] == 9


@pytest.mark.usefixtures("each_engine")
def test_a_label_put_on_by_mistake_comes_off(serve):
    arena, path = serve(), vote_file(duels("x", "y", wins=3))
    command("import", path)

    told = command("import", path, "--model-labelled")

    mistake = listed()[0]
    assert (mistake["votes"], mistake["relabelled"], board(arena)["votes"]) == (0, 3, 0)
    assert f"arena imports remove {mistake['id']}" in told
    assert arena.delete(f"/api/imports/{mistake['id']}").status_code == 200
    assert (board(arena)["votes"], board(arena, votes="model")["votes"]) == (3, 0)
    assert [past["description"] for past in arena.get("/api/imports").json()] == ["3 votes"]


def test_undoing_takes_its_threads_and_costs_but_no_turn_made_here(lab, here, serve, tmp_path):
    arena, import_id = serve(), here.take(council_folder(tmp_path / "old", {}, {})).import_id
    thread_id = arena.get("/api/arena/threads").json()[0]["id"]
    arena.answered_turn("kestrel", threadId=thread_id)

    with pytest.raises(ConflictError, match="was continued here"):
        command("imports", "remove", import_id)
    arena.delete(f"/api/arena/threads/{thread_id}")
    command("imports", "remove", import_id)

    assert (here.count(threads), here.count(votes), here.count(calls)) == (0, 0, 1)


def test_the_first_part_of_a_grown_file_is_undone_and_comes_back_once(here):
    rows = [f"x,y,tie,Prompt {number}\n" for number in range(5)]
    first = here.take_text(f"{HEADER},prompt\n{''.join(rows[:3])}")
    grown = f"{HEADER},prompt\n{''.join(rows)}"
    here.take_text(grown)

    command("imports", "remove", first.import_id)

    assert [here.take_text(grown).imported for _ in range(2)] == [3, 0]


def test_what_an_older_release_imported_can_be_undone(here):
    here.take(FIXTURE / "backup.jsonl")
    assert listed()

    for past in listed():
        command("imports", "remove", past["id"])

    assert set(here.rows(select(comparisons.c.source))).isdisjoint([("import",)])


def test_only_an_admin_lists_and_undoes(serve_team):
    team = serve_team()

    assert (team.ann.get("/api/imports").status_code, team.ann.delete("/api/imports/x").status_code) == (
        403,
        403,
    )
    assert team.admin.delete("/api/imports/x").status_code == 404


@pytest.mark.usefixtures("each_engine", "small_batches", "lab")
@pytest.mark.parametrize("ending", ["whole", "failed", "killed"])
def test_others_write_meanwhile_and_see_all_of_it_or_nothing(here, serve, cast, monkeypatch, ending):
    arena, is_halfway, may_go_on = serve(models=[priced("kestrel")]), threading.Event(), threading.Event()

    def progress(done, _):
        if done == 8:
            is_halfway.set()
            assert may_go_on.wait(60)
            if ending != "whole":
                raise InterruptedError

    if ending == "killed":
        monkeypatch.setattr(Importer, "_sweep", lambda _: asyncio.sleep(0))
    path = vote_file(duels("kestrel", "y", wins=10))
    with ThreadPoolExecutor(1) as thread:
        importing = thread.submit(here.take, path, progress=progress)
        assert is_halfway.wait(60)
        try:
            cast(arena, ("kestrel", "heron"), "A")
            assert (here.count(votes), board(arena)["votes"], listed()) == (9, 1, [])
            assert [command("export", name, "--json")["exported"] for name in ("a.csv", "a.jsonl")] == [1, 1]
        finally:
            may_go_on.set()
        assert (importing.exception() is None) == (ending == "whole")

    assert board(arena)["votes"] == (11 if ending == "whole" else 1)
    assert here.count(votes) == {"whole": 11, "failed": 1, "killed": 9}[ending]
    assert here.take(path).imported == (0 if ending == "whole" else 10)
    assert here.count(votes) == board(arena)["votes"] == 11


def test_a_backup_taken_in_mid_import_restores(here, elsewhere, small_batches, monkeypatch):
    here.take(vote_file(duels("x", "y", wins=1)))
    monkeypatch.setattr(ImportSteps, "finish", lambda *_, **__: (set(), []))
    here.take(vote_file(duels("x", "y", ties=9)))

    assert elsewhere.take(here.export("backup.jsonl")).imported == elsewhere.count(comparisons) == 1


def test_a_long_write_leaves_a_live_answer_alive(lab, here, serve, monkeypatch):
    serve().turn("kestrel", "heron")
    soon = now() + claims.LEASE

    def lease(connection):
        for seat, until in enumerate((soon, soon - timedelta(minutes=1))):
            connection.execute(update(responses).where(responses.c.seat == seat).values(lease_until=until))

    def an_hour_passes(*_):
        monkeypatch.setattr(claims, "now", lambda: soon + timedelta(hours=1))

    here._run(lambda workspace: workspace.database.write(lease))
    here.take_text(f"{HEADER}\nx,y,tie\n", progress=an_hour_passes)

    leases = here.rows(select(responses.c.lease_until).order_by(responses.c.seat))
    assert [until > claims.now() for (until,) in leases] == [True, False]


@pytest.mark.slow
def test_on_postgresql_a_restore_holds_up_no_call_to_its_models(
    postgres, lab, here, elsewhere, serve, monkeypatch
):
    arena = serve(models=[priced("kestrel")])
    here.take(vote_file(duels("kestrel", "y", wins=1)))
    backup, answered = here.export("backup.jsonl"), []
    monkeypatch.setenv("ARENA_DATABASE_URL", postgres.new_database())
    arena = serve(models=[priced("kestrel")])

    here.take(backup, progress=lambda *_: answered.append(arena.answered_turn("kestrel")))

    assert answered


def voted_suite(provider, arena):
    script_birds(provider)
    suite = SuiteApi.made(arena)
    suite.run("kestrel", "heron")
    suite.vote_for("Swift", 3)
    suite.sitting("/end")


@pytest.mark.usefixtures("each_engine")
def test_the_csv_export_before_the_backup_gives_what_the_backup_gives(provider, here, elsewhere, serve, cast):
    arena = serve()
    voted_suite(provider, arena)
    cast(arena, ("kestrel", "heron"), "B")
    backup, spreadsheet = here.export("backup.jsonl"), here.export("votes.csv")

    elsewhere.take(spreadsheet)
    elsewhere.take(backup)

    assert elsewhere.votes() == here.votes()
    assert [elsewhere.take(path).imported for path in (spreadsheet, backup)] == [0, 0]
    assert ("import",) not in elsewhere.rows(select(comparisons.c.source))


def test_a_backup_older_than_the_csv_export_loses_no_vote(lab, here, elsewhere, serve):
    arena = serve()
    turn = arena.answered_turn("kestrel", "heron", blind=True)
    older = here.export("older.jsonl")
    arena.vote(turn, allBad=True)

    for path in (here.export("votes.csv"), older, here.export("newer.jsonl")):
        elsewhere.take(path)
        assert len(elsewhere.votes()) == 1


def test_a_council_export_that_would_be_empty_says_why(provider, serve):
    arena = serve()
    voted_suite(provider, arena)

    download = arena.get("/api/export", params={"format": "council"})

    assert "from suites" in ZipFile(BytesIO(download.content)).read("README.txt").decode()
    assert "No such votes yet" in arena.get("/data").text
    assert "from suites" in command("export", "folder", "--format", "council")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{HEADER},prompt\nx,y,tie,{'p' * 1_000_001}\n", "longer than 1,000,000 characters"),
        ("[" + "{}," * 1_000_000 + "{}]", "empty records"),
    ],
    ids=["a long prompt", "empty records"],
)
def test_limits(here, text, cause):
    with pytest.raises(InvalidInputError, match=cause):
        here.take_text(text)


@pytest.mark.slow
def test_a_huge_cell_is_refused_before_its_end(here):
    with pytest.raises(InvalidInputError, match="Line 2: a cell is longer than"):
        here.take_text(f"{HEADER},prompt\nx,y,tie,{'p' * 46_000_000}\n")


@pytest.mark.parametrize("path", ["/api/import", "/api/arena/turns", "/v1/chat/completions"])
def test_an_abandoned_upload_logs_no_error(serve, caplog, capfd, path):
    arena = serve()
    with connect(arena) as upload:
        upload.sendall(f"POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: 999\r\n\r\nx".encode())
        upload.shutdown(socket.SHUT_WR)
        upload.recv(1)

    assert arena.get("/api/imports").json() == []
    assert "Traceback" not in caplog.text + capfd.readouterr().err
