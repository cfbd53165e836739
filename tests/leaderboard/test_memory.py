"""A remembered board stays right whatever another process does."""

import sqlite3
from contextlib import closing

from sqlalchemy import Engine, event

from arena.settings import load_settings
from tests.support.voting import board, cast, command, duels, rows_of, vote_file


def test_a_warm_page_reads_one_row(arena):
    cast(arena, "heron", "kestrel")
    first, statements = arena.get("/leaderboard").text, []

    def note(_connection, _cursor, statement, *_):
        statements.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    try:
        assert arena.get("/leaderboard").text == first
    finally:
        event.remove(Engine, "before_cursor_execute", note)

    assert [statement.split()[-1] for statement in statements if statement.startswith("SELECT")] == [
        "changes"
    ]


def test_the_board_follows_another_process(each_engine, arena, serve):
    other = serve()
    assert board(arena)["votes"] == 0

    turn = cast(other, "heron", "kestrel", prompt="A secret")
    assert board(arena)["votes"] == 1

    file = vote_file(duels("Big One", "kestrel", 2))
    command("import", file)
    assert rows_of(arena)["Big One"]["wins"] == 2

    command("import", file, "--map", "Big One=heron")
    assert {model: row["wins"] for model, row in rows_of(arena).items()} == {"heron": 3, "kestrel": 0}

    command("import", file, "--model-labelled")
    assert (board(arena)["votes"], board(arena, votes="model")["votes"]) == (1, 2)

    prompts = "/leaderboard/prompts?model=heron&rival=kestrel"
    assert "A secret" in arena.get(prompts).text
    assert "in the 1 vote whose answers" in board(arena, style=True)["notes"][0]
    other.delete(f"/api/arena/threads/{turn['threadId']}").raise_for_status()
    assert "No prompt to show for 1 vote" in arena.get(prompts).text
    assert board(arena, style=True) == board(serve(), style=True)


def test_a_vote_that_arrives_with_a_lower_id_is_found(arena):
    command("import", vote_file(duels("a", "b", 3)))
    with closing(sqlite3.connect(load_settings().home / "arena.db", isolation_level=None)) as database:
        database.executescript("""
            PRAGMA foreign_keys = ON;
            CREATE TEMP TABLE vote AS SELECT * FROM votes WHERE id = 1;
            CREATE TEMP TABLE placed AS SELECT * FROM placings WHERE vote_id = 1;
            DELETE FROM votes WHERE id = 1;""")
        assert board(arena)["votes"] == 2

        database.executescript(
            "BEGIN; INSERT INTO votes SELECT * FROM vote; INSERT INTO placings SELECT * FROM placed; COMMIT"
        )

    assert rows_of(arena)["a"]["wins"] == 3


def test_a_restored_backup_gives_the_same_board(arena, tmp_path):
    cast(arena, "heron", "kestrel", "tern")
    stored = command("leaderboard", "--style", "--json")

    command("export", tmp_path / "backup.jsonl")

    assert command("leaderboard", "--from", tmp_path / "backup.jsonl", "--style", "--json") == stored
