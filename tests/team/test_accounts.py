import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import func, select, update

from arena.accounts import remove_person, set_rights
from arena.accounts.people import handle_of
from arena.errors import ForbiddenError, InvalidInputError, StorageError
from arena.store import Database, now
from arena.store.tables import calls, credentials
from tests.support.client import Client
from tests.support.team import in_database


def link_for(team, member):
    return team.admin.post(f"/api/people/{member.id}/links").json()["signInUrl"]


@pytest.fixture
def browser_of_ann(team):
    with Client(team.url) as client:
        client.post(link_for(team, team.ann))
        yield client


def test_a_link_survives_previews_and_then_works_once(team):
    link = team.admin.post("/api/people", json={"name": " Zoë  <b> "}).json()["signInUrl"]

    for _ in range(2):
        preview = team.stranger.get(link)
        assert "Sign in as Zoë &lt;b&gt;" in preview.text
        assert "set-cookie" not in preview.headers

    def use(_):
        with Client(team.url) as client:
            return client.post(link).status_code, client.get("/api/account").json().get("name")

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(use, range(8))) == [(303, "Zoë <b>")] + [(404, None)] * 7


def test_a_new_link_ends_the_old_one(team):
    old, new = link_for(team, team.ann), link_for(team, team.ann)

    assert [team.stranger.post(each).status_code for each in (old, new)] == [404, 303]


def test_links_and_sessions_expire_and_tokens_do_not(team, browser_of_ann):
    link = link_for(team, team.ann)
    dated = update(credentials).where(credentials.c.expires_at.is_not(None))
    in_database(lambda db: db.execute(dated.values(expires_at=now() - timedelta(seconds=1))))

    assert team.stranger.post(link).status_code == 404
    assert browser_of_ann.get("/api/account").status_code == 401
    assert team.ann.get("/api/account").is_success


def test_one_kind_of_secret_is_no_good_as_another(team):
    secret = link_for(team, team.ann).rpartition("/")[2]

    for headers in ({"authorization": f"Bearer {secret}"}, {"cookie": f"arena_session={secret}"}):
        assert team.stranger.get("/api/account", headers=headers).status_code == 401


def test_signing_out_ends_the_session_on_the_server(team, browser_of_ann):
    cookie = f"arena_session={browser_of_ann.cookies['arena_session']}"

    browser_of_ann.post("/sign-out")

    assert team.stranger.get("/api/account", headers={"cookie": cookie}).status_code == 401


def test_people_make_and_revoke_only_their_own_tokens(team):
    token = team.ann.post("/api/account/tokens", json={"label": "laptop"}).json()["token"]
    headers = {"authorization": f"bearer {token}"}
    made = team.stranger.get("/api/account", headers=headers).json()["tokens"][-1]
    assert made["label"] == "laptop"

    revoked = [each.delete(f"/api/account/tokens/{made['id']}").status_code for each in (team.bob, team.ann)]

    assert revoked == [404, 204]
    assert team.stranger.get("/api/account", headers=headers).status_code == 401


def test_only_hashes_are_stored(serve_team):
    team = serve_team()
    used = link_for(team, team.ann)
    session = team.stranger.post(used).cookies["arena_session"]
    secrets = [team.ann.token, session, link_for(team, team.bob).rpartition("/")[2]]

    stored = b"".join(path.read_bytes() for path in Path("home").glob("arena.db*"))

    assert not any(secret.encode() in stored for secret in secrets)


def test_removal_ends_access_at_once_and_keeps_the_spend(team, browser_of_ann):
    turn, link = team.ann.answered_turn("kestrel", shared=True), link_for(team, team.ann)

    assert team.admin.delete(f"/api/people/{team.ann.id}").status_code == 204

    assert [each.get("/api/account").status_code for each in (team.ann, browser_of_ann)] == [401, 401]
    assert team.stranger.post(link).status_code == 404
    assert team.stranger.thread(turn)["code"] == "NOT_FOUND"
    assert in_database(lambda db: db.scalar(select(func.count()).where(calls.c.user_id == team.ann.id))) == 1
    assert team.join("ann").get("/api/arena/threads").json() == []


def test_an_admin_changes_others_rights_but_not_their_own(team):
    assert team.admin.put(f"/api/people/{team.ann.id}/rights", json={"mayAutomate": True}).is_success

    assert team.ann.get("/v1/models").is_success
    assert team.admin.put(f"/api/people/{team.admin.id}/rights", json={}).status_code == 409
    assert team.admin.delete(f"/api/people/{team.admin.id}").status_code == 409


@pytest.mark.parametrize(
    ("name", "status"), [("ＡＮＮ", 409), (" ", 400), ("a\x1b[2J", 400), ("a" * 201, 400)]
)
def test_a_name_that_is_taken_or_unreadable_is_refused(serve_team, name, status):
    assert serve_team().admin.post("/api/people", json={"name": name}).status_code == status


@given(st.text(max_size=20))
def test_spacing_never_makes_another_name(name):
    try:
        handle = handle_of(name)
    except InvalidInputError:
        return
    assert handle_of(f" {name.replace(' ', '  ')} ") == handle


def test_behind_tls_links_and_cookies_follow_the_public_address(serve_team):
    team = serve_team(team={"public_url": "https://arena.test/"})
    link = link_for(team, team.ann)
    assert link.startswith("https://arena.test/sign-in/")

    def use(origin):
        return team.stranger.post(urlsplit(link).path, headers={"origin": origin})

    assert use("https://other.test").status_code == 403
    name, *flags = use("https://arena.test").headers["set-cookie"].lower().split("; ")
    assert name.startswith("__host-")
    assert {"secure", "httponly", "samesite=lax", "path=/"} <= set(flags)


def test_only_the_page_that_used_a_link_can_send_it_again(team):
    link = link_for(team, team.ann)
    own, other = (re.search(r'name="page" value="(\w+)"', team.stranger.get(link).text)[1] for _ in range(2))

    first, second = (team.stranger.post(link, data={"page": own}) for _ in range(2))

    assert first.cookies["arena_session"] == second.cookies["arena_session"]
    assert [team.stranger.post(link, data=form).status_code for form in ({"page": other}, None)] == [404, 404]
    in_database(lambda db: db.execute(update(credentials).values(created_at=now() - timedelta(minutes=6))))
    assert team.stranger.post(link, data={"page": own}).status_code == 404


@pytest.mark.parametrize("ending", ["revoked", "its holder is removed"])
def test_nothing_that_a_token_made_outlives_it(team, ending):
    def token_of(client):
        token = client.post("/api/account/tokens", json={"label": "child"}).json()["token"]
        return {"authorization": f"Bearer {token}"}

    chief = team.join("chief", is_admin=True)
    (leaked,) = chief.get("/api/account").json()["tokens"]
    with Client(team.url) as browser:
        browser.post(chief.post(f"/api/people/{team.bob.id}/links").json()["signInUrl"])
        made = [token_of(chief), token_of(browser)]
        link = chief.post("/api/account/links").json()["signInUrl"]
        assert all(team.stranger.get("/api/account", headers=each).is_success for each in made)

        if ending == "revoked":
            chief.delete(f"/api/account/tokens/{leaked['id']}")
        else:
            team.admin.delete(f"/api/people/{chief.id}")

        assert browser.get("/api/account").status_code == 401
    assert [team.stranger.get("/api/account", headers=each).status_code for each in made] == [401, 401]
    assert team.stranger.post(link).status_code == 404
    assert team.bob.get("/api/account").is_success


def test_people_list_and_end_only_their_own_sign_ins(team, browser_of_ann):
    agent = "Mozilla/5.0 (Windows NT 10.0) AppleWebKit/537.36 Chrome/140.0 Safari/537.36 Edg/140.0"
    with Client(team.url, headers={"user-agent": agent}) as other:
        other.post(link_for(team, team.ann))
        newer, older = browser_of_ann.get("/api/account").json()["signIns"]
        assert (newer["browser"], newer["isCurrent"], older["isCurrent"]) == ("Edge on Windows", False, True)

        ended = [each.delete(f"/api/account/sign-ins/{newer['id']}") for each in (team.bob, browser_of_ann)]

        assert [reply.status_code for reply in ended] == [404, 204]
        assert other.get("/api/account").status_code == 401
    unused = link_for(team, team.ann)
    assert team.ann.delete("/api/account/sign-ins").status_code == 204
    assert (browser_of_ann.get("/api/account").status_code, team.stranger.post(unused).status_code) == (
        401,
        404,
    )


def test_two_admins_cannot_remove_or_demote_each_other_at_once(team):
    """Both requests were admitted while both were admins."""
    other = team.join("other", is_admin=True)
    in_database(set_rights, other.id, False, False, team.admin.id)

    with pytest.raises(ForbiddenError):
        in_database(remove_person, team.admin.id, other.id)
    with pytest.raises(ForbiddenError):
        in_database(set_rights, team.admin.id, False, False, other.id)


def test_an_outage_does_not_say_where_the_database_is(serve_team, monkeypatch, caplog):
    team = serve_team()

    async def fail(*_):
        raise StorageError("The database payroll cannot be used: db.internal, port 5433")

    for name in ("read", "write"):
        monkeypatch.setattr(Database, name, fail)
    replies = [
        team.stranger.get("/", headers={"accept": "text/html"}),
        team.stranger.get("/healthz"),
        team.ann.get("/api/usage/today"),
        team.admin.get("/v1/models"),
    ]

    assert [(reply.status_code, "payroll" in reply.text) for reply in replies] == [(503, False)] * 4
    assert any(
        "payroll" in record.fields["error"] for record in caplog.records if record.msg == "database_failed"
    )
