from datetime import timedelta

import pytest
from sqlalchemy import update

from arena.store import now
from arena.store.tables import calls
from tests.support.server import priced
from tests.support.stand_in import Answer
from tests.support.suites import SuiteApi
from tests.support.team import in_database
from tests.support.voting import command

SETTINGS = {"models": [priced("kestrel", 0, 200), priced("heron")], "runtime": {"max_output_tokens": 1000}}


@pytest.fixture(autouse=True)
def models(provider):
    """Kestrel breaks off, and is booked at $0.20."""
    provider.script("kestrel", Answer("Half", break_off=True))
    provider.script("heron", Answer("Waves bend.", usage=(9, 100)))


def doubtful(client):
    return client.get("/api/usage/bookings").json()["doubtful"]


def release(client, booking_id):
    return client.post(f"/api/usage/bookings/{booking_id}/release")


def test_only_an_admin_releases_a_booking_which_frees_the_budget_and_leaves_a_trace(each_engine, serve_team):
    team = serve_team(**SETTINGS, budget={"user_daily_usd": 0.3})
    team.ann.answered_turn("kestrel", "heron")
    assert team.ann.try_turn("kestrel", "heron", blind=True).status_code == 402

    (booking,) = doubtful(team.admin)

    assert {key for key, value in booking.items() if value} == {"id", "bookedAt", "amountUsd"}
    assert team.ann.get("/api/usage/bookings").status_code == 403
    assert "Doubtful" not in team.ann.get("/usage").text
    assert "kestrel" not in team.admin.get("/usage").text
    asked = [release(each, booking["id"]) for each in (team.stranger, team.ann, team.admin, team.admin)]
    assert [reply.status_code for reply in asked] == [401, 403, 200, 404]
    assert team.ann.get("/api/usage/today").json()["spentUsd"] == 0.001
    assert team.ann.try_turn("kestrel", "heron", blind=True).status_code == 201
    (trace,) = team.admin.get("/api/usage/bookings").json()["released"]
    assert (trace["amountUsd"], trace["releasedBy"]) == (0.2, "admin")


def test_a_hidden_turns_booking_is_neither_listed_nor_released(serve):
    arena = serve(**SETTINGS)
    turn = arena.answered_turn("kestrel", "heron", blind=True)
    call_ids = in_database(lambda connection: [row.id for row in connection.execute(calls.select())])

    assert doubtful(arena) == []
    assert [release(arena, call_id).status_code for call_id in call_ids] == [404, 404]
    arena.reveal(turn)
    assert sorted(release(arena, call_id).status_code for call_id in call_ids) == [200, 404]


def test_an_unsettled_call_is_in_doubt_only_once_its_process_must_be_gone(serve):
    arena = serve(**SETTINGS)
    arena.answered_turn("kestrel")

    in_database(lambda connection: connection.execute(update(calls).values(state="sent", source="v1")))
    assert doubtful(arena) == []
    in_database(lambda connection: connection.execute(update(calls).values(created_at=now() - timedelta(1))))
    assert release(arena, doubtful(arena)[0]["id"]).is_success


def test_a_suites_bookings_are_released_one_by_one_or_together(each_engine, serve):
    arena = serve(**SETTINGS)
    SuiteApi.made(arena, prompts=4).run("kestrel", "heron")
    first, second, third, _ = (booking["id"] for booking in doubtful(arena))

    def together(*ids):
        return arena.post("/api/usage/bookings/release", json={"ids": ids}).status_code

    assert release(arena, first).is_success
    assert (together(first, second), len(doubtful(arena))) == (404, 3)
    assert (together(second, third), len(doubtful(arena))) == (200, 1)
    assert len(command("bookings", "release", "--all", "--json")["released"]) == 1
    assert command("stats", "--json")["cost_usd"] == 0.004


def test_a_suites_spend_shows_by_contestant_and_its_calls_are_not_listed(serve):
    arena = serve(**SETTINGS)
    SuiteApi.made(arena, prompts=3).run("kestrel", "heron")

    stats = command("stats", "--json")

    spent = [(each["model"], each["calls"], each["cost_usd"]) for each in stats["by_model"]]
    assert (spent, stats["hidden"]) == ([("kestrel", 3, 0.6), ("heron", 3, 0.003)], None)
    assert "Hidden until" not in arena.get("/usage").text
    assert command("history", "--json")["calls"] == []


def test_the_commands_list_and_release(serve):
    serve(**SETTINGS).answered_turn("kestrel")
    (booking,) = command("bookings", "list", "--json")["doubtful"]

    assert command("bookings", "release", booking["id"]) == "Released $0.20.\n"

    assert "by a command" in command("bookings", "list")
    assert command("stats", "--json")["cost_usd"] == 0
