"""The whole flow, against a real OpenID provider on loopback."""

from contextlib import ExitStack, nullcontext

import pytest
from playwright.sync_api import expect

from arena.accounts import admit
from arena.errors import ForbiddenError
from arena.integrations.oidc import identity_from
from arena.settings import OidcSettings, load_settings
from tests.support.browser import chromium, watched_page
from tests.support.client import Client
from tests.support.postgres import free_port
from tests.support.server import in_thread
from tests.support.services import PostHog, openid_provider, serving
from tests.support.team import in_database, team_of

USERS = [
    {"sub": "ada", "email": "Ada@Corp.test", "email_verified": True},
    {"sub": "impostor", "email": "ada@corp.test", "email_verified": True},
    {"sub": "unverified", "email": "eve@corp.test", "email_verified": False},
    {"sub": "lookalike", "email": "eve@notcorp.test", "email_verified": True},
    {"sub": "guest", "email": "guest@other.test", "email_verified": True},
    {"sub": "entra", "email": "bea@corp.test", "xms_edov": True},
    {"sub": "entra-unproven", "email": "cal@corp.test", "xms_edov": False},
    {"sub": "entra-silent", "email": "dov@corp.test"},
]


@pytest.fixture(scope="module")
def issuer():
    with openid_provider(*USERS) as url:
        yield url


@pytest.fixture
def serve_oidc(issuer, configure, monkeypatch):
    def start(**oidc):
        port = free_port()
        monkeypatch.setenv("ARENA_OIDC_CLIENT_SECRET", "secret")
        configure(
            team={"public_url": f"http://127.0.0.1:{port}"},
            oidc={"issuer": issuer, "client_id": "arena", "allowed_emails": ["corp.test"], **oidc},
        )
        return servers.enter_context(
            team_of(servers.enter_context(in_thread(load_settings(team=True), port)))
        )

    with ExitStack() as servers:
        yield start


def callback_for(client, then="/", **form):
    authorize = client.get("/sign-in/oidc", params={"then": then}).headers["location"]
    assert "code_challenge_method=S256" in authorize
    return client.post(authorize, data=form).headers["location"]


def sign_in(team, sub):
    """The account, or the status of the refusal."""
    with Client(team.url) as client:
        reply = client.get(callback_for(client, sub=sub))
        return client.get("/api/account").json() if reply.status_code == 303 else reply.status_code


@pytest.mark.slow
def test_a_browser_signs_in_and_comes_back_to_the_page_it_wanted(serve_oidc):
    team = serve_oidc()
    with chromium() as browser, watched_page(browser) as page:
        page.goto(f"{team.url}/usage")
        page.get_by_role("link", name="Continue to your sign-in provider").click()
        page.locator("input[name=sub][type=text], input[name=sub]:not([type])").fill("ada")
        page.get_by_role("button", name="Authorize").click()

        expect(page.get_by_role("heading", name="Usage", level=1)).to_be_visible()
        page.get_by_role("link", name="ada@corp.test").click()
        page.get_by_role("button", name="Sign out", exact=True).click()
        expect(page.get_by_role("link", name="Sign in")).to_be_visible()


@pytest.mark.slow
def test_only_verified_addresses_that_are_allowed_get_in(serve_oidc):
    team = serve_oidc()

    ada = sign_in(team, "ada")

    assert (ada["name"], ada["isAdmin"]) == ("ada@corp.test", False)
    assert sign_in(team, "ada")["id"] == ada["id"]
    assert [sign_in(team, each) for each in ("impostor", "unverified", "lookalike", "guest")] == [403] * 4


@pytest.mark.parametrize("oidc", [{"open_sign_up": True}, {"allowed_emails": "GUEST@other.test"}])
def test_the_operator_can_open_it_further(serve_oidc, oidc):
    assert sign_in(serve_oidc(**oidc), "guest")["name"] == "guest@other.test"


def test_someone_removed_stays_out_until_invited_again(serve_oidc):
    team = serve_oidc()
    team.admin.delete(f"/api/people/{sign_in(team, 'ada')['id']}")
    assert sign_in(team, "ada") == 403

    invited = team.join("ada@corp.test", is_admin=True)

    assert sign_in(team, "ada")["id"] == invited.id


def test_a_denied_foreign_or_replayed_callback_signs_nobody_in(serve_oidc):
    team = serve_oidc()
    with Client(team.url) as client:
        assert client.get(callback_for(client, action="deny")).status_code == 400
        callback = callback_for(client, then="//other.test", sub="ada")

        assert team.stranger.get(callback).status_code == 400
        assert client.get(callback).headers["location"] == "/"
        assert client.get(callback).status_code == 400


def test_a_provider_that_is_down_is_explained_and_tokens_still_work(serve_oidc):
    with serving(PostHog().app) as stopped:
        pass
    team = serve_oidc(issuer=stopped)

    assert team.stranger.get("/sign-in/oidc").status_code == 503
    assert team.ann.answered_turn("kestrel")


def test_entra_vouches_for_an_address_with_its_own_claim(serve_oidc):
    team = serve_oidc()

    assert sign_in(team, "entra")["name"] == "bea@corp.test"
    assert [sign_in(team, each) for each in ("entra-unproven", "entra-silent")] == [403, 403]


@pytest.mark.parametrize(
    ("hosted", "allowed", "gets_in"),
    [
        ({"hd": "corp.test"}, "corp.test", True),
        ({}, "corp.test", False),
        ({"hd": "other.test"}, "corp.test", False),
        ({}, "ada@corp.test", True),
    ],
)
def test_at_google_a_domain_admits_only_its_own_accounts(serve_team, hosted, allowed, gets_in):
    serve_team()
    claims = {
        "iss": "https://accounts.google.com",
        "sub": "1",
        "email": "ada@Corp.test",
        "email_verified": True,
    }
    identity = identity_from(claims | hosted, claims | hosted)

    with nullcontext() if gets_in else pytest.raises(ForbiddenError):
        assert in_database(admit, identity, OidcSettings(allowed_emails=(allowed,))).name == "ada@corp.test"
