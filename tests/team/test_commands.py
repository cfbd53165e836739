"""The operator's side: `arena users`, `serve --team`, workers, and moving into a team."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from sqlalchemy import select

from arena.cli.app import run_command
from arena.store.tables import credentials
from tests.support.client import Client, eventually
from tests.support.server import in_process
from tests.support.stand_in import Answer
from tests.support.team import in_database, team_of


@pytest.fixture
def command(capsys):
    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as ended:
            run_command(list(arguments))
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed

    return run


def threads_of(url, token):
    with Client(url, headers={"authorization": f"Bearer {token}"}) as client:
        return [each["title"] for each in client.get("/api/arena/threads").json()]


def test_people_are_added_listed_and_removed(command):
    added = command("users", "add", "Ann", "--admin", "--json")
    assert json.loads(added.out).keys() == {"token", "sign_in_url"}
    assert str(Path("home/arena.db").absolute()) in added.err
    assert "arena users link" in command("users", "add", "ANN", status=2).err
    assert "/sign-in/link/" in command("users", "link", "ann").out
    assert command("users", "list").out == "Ann (admin)\n"

    command("users", "remove", "ann")

    assert json.loads(command("users", "list", "--json").out) == {"users": []}
    assert "Nobody" in command("users", "remove", "ann", status=2).err


def test_users_and_the_server_find_the_same_database_and_port(command, configure, postgres, monkeypatch):
    configure()
    url = postgres.new_database()
    monkeypatch.setenv("DATABASE_URL", url.replace("postgres@", "postgres:hunter2@"))
    monkeypatch.setenv("CLERK_SECRET_KEY", "sk_test")

    with in_process("--team") as server:
        added = command("users", "add", "ann", "--json")

        assert server.post(json.loads(added.out)["sign_in_url"]).status_code == 303
        for told in (added.err, server.output()):
            assert (url.rpartition("/")[2] in told, "hunter2" in told) == (True, False)
        assert "arena users add NAME --admin" in server.output()
        assert "ARENA_OIDC_ISSUER" in server.output()
    assert not Path("home/arena.db").exists()
    command("stats")
    assert Path("home/arena.db").exists()


def test_a_solo_user_keeps_their_threads_in_a_team(command, serve, serve_team):
    serve().answered_turn("kestrel", prompt="From before")
    assert "--keep-threads" in command("users", "add", "newcomer").err

    token = json.loads(command("users", "add", "founder", "--keep-threads", "--json").out)["token"]

    team = serve_team()
    assert threads_of(team.url, token) == ["From before"]
    assert threads_of(team.url, team.admin.token) == []
    assert "founder" in command("users", "add", "rival", "--keep-threads", status=2).err


def test_a_solo_users_data_moves_to_a_named_member(command, serve, serve_team, postgres, monkeypatch):
    solo = serve()
    turn = solo.answered_turn("kestrel", "heron", prompt="From before", blind=True)
    solo.vote(turn, responseId=turn["responses"][0]["id"])
    command("export", "solo.jsonl")
    monkeypatch.setenv("DATABASE_URL", postgres.new_database())
    team = serve_team()

    assert json.loads(command("import", "solo.jsonl", "--user", "Ann", "--json").out)["imported"] == 1

    assert team.ann.thread(turn)["rounds"] == solo.thread(turn)["rounds"]
    assert team.ann.get("/api/leaderboard?voter=mine").json()["models"]
    assert threads_of(team.url, team.admin.token) == []


def test_a_teams_backup_keeps_its_people_and_holds_no_secret(command, serve_team, monkeypatch):
    command("users", "add", "founder", "--admin", "--keep-threads")
    serve_team().ann.answered_turn("kestrel", prompt="Mine")
    hashes = in_database(lambda db: db.scalars(select(credentials.c.hash)).all())
    command("export", "team.jsonl")
    assert not any(each in Path("team.jsonl").read_text() for each in hashes)
    monkeypatch.setenv("ARENA_DATABASE_URL", "sqlite:///restored.db")
    restored = serve_team()

    for _ in range(2):
        command("import", "team.jsonl")

    assert command("users", "list").out == "admin (admin)\nann\nbob\nfounder (admin)\n"
    assert threads_of(restored.url, restored.ann.token) == ["Mine"]


def test_what_cannot_work_is_refused_with_the_reason(command, monkeypatch):
    assert "one worker" in command("serve", "--port", "0", "--workers", "2", "--local", status=2).err
    monkeypatch.setenv("ARENA_OIDC_CLIENT_ID", "arena")
    assert "oidc.issuer" in command("serve", "--port", "0", "--team", status=2).err


def test_doctor_shows_the_teams_settings_and_no_secret(command, configure, monkeypatch):
    configure(team={"trusted_proxies": ["10.0.0.0/8"]}, oidc={"client_id": "our-app"})
    monkeypatch.setenv("ARENA_OIDC_CLIENT_SECRET", "hunter2")

    shown = command("doctor", "--json").out

    assert [each in shown for each in ("10.0.0.0/8", "our-app", "hunter2")] == [True, True, False]


def workers_of(server):
    listed = subprocess.check_output(["ps", "-Aww", "-o", "pid=", "-o", "ppid=", "-o", "args="], text=True)
    ids = (map(int, line.split()[:2]) for line in listed.splitlines() if "spawn_main" in line)
    return {pid for pid, parent in ids if parent == server.process.pid}


@pytest.mark.slow
def test_workers_keep_json_logs_write_one_log_and_outlive_a_crash(provider, configure):
    provider.script("tern", Answer(status=400, error="No credit"))
    configure()
    with in_process("--team", "--workers", "2", "--json-logs", "logs") as server, team_of(server) as team:
        first = eventually(lambda: len(workers_of(server)) == 2 and workers_of(server))
        os.kill(min(first), signal.SIGKILL)
        eventually(lambda: workers_of(server) - first)

        turn = team.ann.answered_turn("kestrel", "heron", "tern")
        team.ann.vote(turn, responseId=turn["responses"][0]["id"])

        assert team.admin.post("/api/embedded").status_code == 409
        (line,) = (json.loads(line) for line in server.output().splitlines() if line.startswith("{"))
        assert (line["event"], "No credit" in line["error"]) == ("call_failed", True)
        assert len(json.loads(next(Path("logs").rglob("votes.json")).read_text())) == 1
    assert server.process.returncode == 0
