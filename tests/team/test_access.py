"""Walks every route as a stranger, another user, an admin and the owner."""

import re

import pytest

from arena.web import rules
from arena.web.access import routes_of, rule_for
from arena.web.rules import Rule

SECRET = "the zebra merger"
ROOMY = {"public_reads_per_minute": 1000}


def walk(team):
    """Deletions come last, so that the other routes still find the thread."""
    routes = [(method, path) for method, path, _ in routes_of(team.stranger.app) if method != "HEAD"]
    return sorted(routes, key=lambda route: route[0] == "DELETE")


def aimed_at(turn):
    """For each route that names a thread, a turn or a response: a valid request about this one."""
    thread_id, response_id = turn["threadId"], turn["responses"][0]["id"]
    follow_up = {"json": {"prompt": "And?", "threadId": thread_id}}
    vote = {"json": {"turnId": turn["turnId"], "responseId": response_id}}
    return {
        "GET /": {"params": {"thread": thread_id}},
        "GET /api/arena/threads": {"params": {"id": thread_id}},
        "PATCH /api/arena/threads/{thread_id}": {"json": {"title": "Mine"}},
        "DELETE /api/arena/threads/{thread_id}": {},
        "GET /api/arena/threads/{thread_id}/lineup": {},
        "POST /api/arena/turns": follow_up,
        "POST /api/arena/estimates": follow_up,
        "POST /api/arena/turns/{turn_id}/reveal": {},
        "POST /api/arena/votes": vote,
        "PUT /api/arena/votes": vote,
        "GET /api/model-responses": {"params": {"id": response_id}},
        "POST /api/model-responses": {"json": {"responseId": turn["responses"][2]["id"]}},
        "GET /api/model-responses/{response_id}/stream": {},
        "POST /api/model-responses/{response_id}/cancel": {},
    }


def ask(client, method, path, turn):
    ids = {
        "thread_id": turn["threadId"],
        "turn_id": turn["turnId"],
        "response_id": turn["responses"][0]["id"],
    }
    address = re.sub(r"\{(\w+)[^}]*\}", lambda name: ids.get(name[1], "1"), path)
    plain = {"params": {"format": "csv"}} if path == "/api/export" else {}
    return client.request(method, address, **aimed_at(turn).get(f"{method} {path}", plain))


def half_answered(owner, **fields):
    turn = owner.turn("kestrel", "heron", "tern", prompt=SECRET, **fields)
    for response in turn["responses"][:2]:
        owner.answer(response)
    return turn


def test_every_route_has_a_rule(serve_team):
    unruled = [route for route in walk(serve_team()) if rule_for(*route) is None]

    assert not unruled, "Give these a rule in arena/web/rules.py."


def test_a_route_without_a_rule_is_refused_even_to_an_admin(serve_team, monkeypatch):
    monkeypatch.delitem(rules.RULES, "GET /api/models")

    assert serve_team().admin.get("/api/models").status_code == 403


@pytest.mark.slow
def test_each_route_admits_those_whom_its_rule_names(serve_team):
    team = serve_team(team=ROOMY)
    turn = half_answered(team.ann)
    people = (team.stranger, team.bob, team.join("robot", may_automate=True), team.admin)
    refusals = {
        Rule.SIGNED_IN: [401, None, None, None],
        Rule.AUTOMATION: [401, 403, None, None],
        Rule.ADMIN: [401, 403, 403, None],
    }

    for method, path in walk(team):
        expected = refusals.get(rule_for(method, path), [None] * 4)
        # As an admin, this one would start a download.
        asking = people[:3] if (method, path) == ("POST", "/api/embedded") else people
        replies = [ask(each, method, path, turn) for each in asking]

        found = [reply.status_code if reply.status_code in (401, 403) else None for reply in replies]
        assert found == expected[: len(asking)], (method, path)
        assert all(reply.status_code < 500 and SECRET not in reply.text for reply in replies), (method, path)


@pytest.mark.parametrize("shared", [False, True])
def test_a_thread_is_its_owners_alone_but_for_reading_a_shared_one(each_engine, serve_team, shared):
    team = serve_team(team=ROOMY)
    turn = half_answered(team.ann, shared=shared)
    about_it = [route for route in walk(team) if " ".join(route) in aimed_at(turn)]
    by_id = [route for route in walk(team) if re.search(r"\{(thread|turn|response)_id\}", route[1])]
    assert set(by_id) <= set(about_it), "Add the new route to aimed_at."

    for method, path in about_it:
        is_public = rule_for(method, path) is Rule.PUBLIC
        refused = 409 if (method, path) == ("POST", "/api/model-responses") else 404
        for_members = 200 if shared and is_public else refused

        statuses = [
            ask(each, method, path, turn).status_code for each in (team.stranger, team.bob, team.admin)
        ]

        assert statuses == [for_members if is_public else 401, for_members, for_members], (method, path)
        assert ask(team.ann, method, path, turn).is_success, (method, path)


def test_a_stranger_is_told_to_sign_in_before_the_body_is_judged(serve_team):
    team = serve_team()
    broken = {"content": b"{", "headers": {"content-type": "application/json"}}

    assert team.stranger.post("/api/arena/turns", **broken).status_code == 401
    assert team.ann.post("/api/arena/turns", **broken).status_code == 400
    assert team.stranger.get("/api/arena/threads").status_code == 401
