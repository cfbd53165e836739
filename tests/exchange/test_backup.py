import json
from pathlib import Path

import pytest
from sqlalchemy import select

from arena.errors import InvalidInputError
from arena.exchange.backup import backed_up_tables
from arena.store.tables import comparisons, decisions, responses, threads, turns, votes
from tests.support.exchange import HEADER, Place, council_folder
from tests.support.server import priced
from tests.support.voting import command

pytestmark = pytest.mark.usefixtures("lab")

PAIR = ("kestrel", "heron")
FILE = f"{HEADER},prompt_id\nx,y,model_a,1\nx,y,tie (bothbad),2\n"


@pytest.fixture
def arena(lab, here, serve, cast, tmp_path):
    """A server whose database holds one of everything."""
    arena = serve(models=[priced("kestrel", 0.123456)])
    dropped = arena.turn(*PAIR)
    changed = cast(arena, (*PAIR, "tern"), "AB")
    arena.vote(changed, allBad=True)
    cast(arena, ("broken", *PAIR), ["heron"], blind=False, prompt="Line\u2028and\r\n😀")
    deleted = cast(arena, PAIR, "B")
    arena.answered_turn(*PAIR, blind=True)
    arena.turn(*PAIR, blind=True)
    for turn in (dropped, deleted):
        assert arena.delete(f"/api/arena/threads/{turn['threadId']}").is_success
    here.take_text(FILE, model_labelled=True)
    here.take(council_folder(tmp_path / "old", {"errored": [0]}))
    return arena


@pytest.mark.parametrize("target", ["sqlite", "postgres"])
@pytest.mark.slow
def test_a_backup_comes_back_byte_for_byte(each_engine, arena, here, elsewhere, target, request):
    if target == "postgres":
        elsewhere = Place(elsewhere.folder, request.getfixturevalue("postgres").new_database())
    backup = here.export("backup.jsonl")

    assert elsewhere.take(backup).imported == 7
    assert elsewhere.export("again.jsonl").read_bytes() == backup.read_bytes()
    for place in (here, elsewhere):
        assert place.take(backup).counts == {"already here": 7}
        assert place.export("again.jsonl").read_bytes() == backup.read_bytes()
    assert elsewhere.take_text(FILE).imported == 0
    assert len(elsewhere.rows(comparisons.select().where(comparisons.c.hidden))) == 2


@pytest.mark.usefixtures("arena")
def test_it_says_what_it_is_and_holds_every_column(here):
    first, *lines, _ = map(json.loads, here.export("backup.jsonl").read_bytes().splitlines())

    assert first["arena_backup"] == 3
    assert "still hidden" in first["note"]
    columns = {table.name: set(table.c.keys()) for table in backed_up_tables()}
    assert all(set(line["values"]) == columns[line["table"]] for line in lines)


@pytest.mark.usefixtures("arena")
@pytest.mark.slow
def test_it_merges_with_what_is_there(here, elsewhere):
    elsewhere.take_text(f"{HEADER}\ny,w,model_b\n")

    elsewhere.take(here.export("backup.jsonl"))

    assert elsewhere.orders() == [{"y": 2, "w": 1}, *here.orders()]


def test_a_later_backup_finishes_what_an_earlier_one_began(here, elsewhere, serve):
    arena = serve()
    turn = arena.turn(*PAIR, blind=True)
    elsewhere.take(here.export("backup.jsonl"))
    for response in turn["responses"]:
        arena.answer(response)
    arena.vote(turn, responseId=turn["responses"][0]["id"])

    assert elsewhere.take(here.export("backup.jsonl")).imported == 1
    assert elsewhere.export("again.jsonl").read_bytes() == here.export("backup.jsonl").read_bytes()


def test_it_brings_back_a_deleted_thread(here, serve, cast):
    arena = serve()
    turn = cast(arena, PAIR, "A")
    before, backup = arena.thread(turn), here.export("backup.jsonl")
    arena.delete(f"/api/arena/threads/{turn['threadId']}")

    here.take(backup)

    assert (arena.thread(turn), here.count(votes)) == (before, 1)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: text.rindex('{"table"')], "cut short"),
        (lambda text: text[:-40], "damaged"),
        (lambda text: text.replace('"arena_backup":3', '"arena_backup":4'), "newer Arena"),
        (lambda text: text.replace('"title"', '"colour":1,"title"'), r"Line \d+: .*colour"),
        (lambda text: text.replace('"seat":0', '"seat":"first"'), r"Line \d+: .*seat"),
        (lambda text: text.replace('"place":1', '"place":0'), "does not fit"),
        (lambda text: text.replace('"cost":"0.002"', '"cost":"NaN"'), "does not fit"),
        (lambda text: text.replace('"vote_id":1', '"vote_id":9'), "row of votes"),
    ],
)
def test_a_damaged_backup_restores_nothing(here, elsewhere, tmp_path, damage, cause):
    here.take(council_folder(tmp_path / "old", {}))

    with pytest.raises(InvalidInputError, match=cause):
        elsewhere.take_text(damage(here.export("backup.jsonl").read_text()))
    assert elsewhere.count(threads) == 0


def test_a_backup_from_before_a_column_existed(here, elsewhere):
    here.take_text(FILE)
    older = here.export("backup.jsonl").read_text().replace(',"rated":true', "").replace('"reason":null,', "")

    assert elsewhere.take_text(older).imported == 2


@pytest.mark.parametrize(("name", "cause"), [("home/arena.db", "database"), ("home", "--format council")])
def test_what_an_export_may_not_replace(here, name, cause):
    with pytest.raises(InvalidInputError, match=cause):
        here.export(name)


def test_a_newer_backup_brings_a_suites_changes_and_an_older_one_undoes_none(serve, here, elsewhere):
    serve()

    def decide_and_back_up(name, rows, check):
        Path("cases.csv").write_text("prompt,expected,old,new\n" + rows)
        question = ("--answers", "old", "--answers", "new", "--current", "old", "--candidates", "new")
        command("decide", "cases.csv", *question, "--check", check)
        return here.export(name)

    older = decide_and_back_up("older.jsonl", "One,a,a,a\nTwo,b,b,b\n", "exact")
    newer = decide_and_back_up("newer.jsonl", "One,c,a,d\n", "icontains")
    for backup in (older, newer, older):
        elsewhere.take(backup)

    for columns in (
        turns.c["id", "retired", "annotations"],
        responses.c["id", "replaced"],
        decisions.c["suite_id", "checks"],
    ):
        query = select(columns).order_by(next(iter(columns)))
        assert elsewhere.rows(query) == here.rows(query)


def test_a_newer_backup_brings_a_variants_edit_and_an_older_one_undoes_none(provider, serve, here, elsewhere):
    provider.script("kestrel")
    arena, variant = serve(), {"name": "terse", "model": "kestrel"}
    made = arena.post("/api/variants", json=variant | {"system": "Old"}).json()
    older = here.export("older.jsonl")
    arena.put(f"/api/variants/{made['id']}", json=variant | {"system": "New"})

    for backup in (older, here.export("newer.jsonl"), older):
        elsewhere.take(backup)

    assert elsewhere._run(lambda workspace: workspace.directory.find("terse")).variant.system == "New"
