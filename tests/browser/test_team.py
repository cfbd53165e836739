import gzip
import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.support.browser import accessibility_faults, scrolls_sideways, sign_in, watched_page
from tests.support.client import Client, eventually
from tests.support.compare_page import choose, send, wait_for
from tests.support.server import in_process
from tests.support.services import PostHog, serving
from tests.support.stand_in import Answer
from tests.support.team import team_of


@pytest.fixture(autouse=True)
def models(provider):
    provider.script("kestrel", Answer("Light scatters.", delay=0.05))
    provider.script("heron", Answer("Short waves bend most.", delay=0.05))


def vote(turn):
    wait_for(turn, 2)
    turn.get_by_role("button", name="Best: answer A").click()
    turn.get_by_role("button", name="Submit vote").click()
    expect(turn).to_contain_text("kestrel")


def test_two_people_use_two_workers_on_postgresql(browser, provider, configure, postgres, monkeypatch):
    configure(budget={"user_daily_calls": 7})
    monkeypatch.setenv("DATABASE_URL", postgres.new_database())
    with (
        in_process("--team", "--workers", "2") as server,
        team_of(server) as team,
        watched_page(browser) as ann,
        watched_page(browser) as bob,
    ):
        for page, member in ((ann, team.ann), (bob, team.bob)):
            sign_in(page, member)
            choose(page, "kestrel", "heron")
        anns, bobs = send(ann, "Ann's question"), send(bob, "Bob's question")
        vote(bobs)
        wait_for(anns, 2)
        expect(ann.locator("#calls-left")).to_have_text("5 calls left today")
        expect(bob.locator("#thread-list a")).to_have_text(["Bob's question"])
        assert bob.goto(ann.url).status == 404

        ann.get_by_role("button", name="Share").click()
        ann.get_by_label("Anyone with the link").check()
        expect(ann.get_by_role("textbox", name="Link")).to_be_visible()
        link = ann.get_by_role("textbox", name="Link").input_value()
        ann.get_by_role("button", name="Done").click()
        bob.goto(link)
        expect(bob.locator(".round")).to_contain_text("Light scatters.")
        expect(bob.locator("main button:visible")).to_have_text(["Copy", "Copy"])
        assert "kestrel" not in bob.content()

        vote(anns)
        bob.goto(f"{team.url}/leaderboard/prompts?model=kestrel&rival=heron")
        expect(bob.locator("main")).to_contain_text("1 vote on other people’s prompts")
        assert "Ann's question" not in bob.inner_text("body")
        assert team.bob.get("/api/leaderboard").json()["models"][0]["appearances"] == 2

        racer = team.join("racer")
        responses = [racer.turn("kestrel")["responses"][0] for _ in range(20)]

        def call(response):
            with Client(team.url, headers=racer.headers) as own_connection:
                return own_connection.answer(response).status_code

        with ThreadPoolExecutor(20) as pool:
            assert sorted(pool.map(call, responses)) == [200] * 7 + [429] * 13
        assert len(provider.requests) == 4 + 7


def test_a_strangers_page_asks_for_nothing_private(page, serve_team):
    team = serve_team()
    turn = team.ann.answered_turn("kestrel", "heron", shared=True)
    asked = []
    page.on("request", lambda request: "/api/" in request.url and asked.append(request.url))

    page.goto(f"{team.url}/?thread={turn['threadId']}")

    expect(page.locator(".round")).to_contain_text("Light scatters.")
    assert accessibility_faults(page) == []
    assert asked == []


def test_an_admin_invites_someone_who_makes_a_token_and_is_removed(browser, page, serve_team):
    team = serve_team()
    sign_in(page, team.admin)
    page.get_by_role("link", name="People").click()
    page.get_by_label("Name").fill("<Cleo>")
    page.keyboard.press("Enter")
    link = page.get_by_role("textbox", name="Sign-in link for <Cleo>").input_value()
    page.get_by_role("button", name="Done").click()
    page.get_by_label("Role of <Cleo>", exact=True).select_option("automate")
    with page.expect_response("**/rights"):
        page.get_by_role("button", name="Save the role of <Cleo>").click()

    with watched_page(browser) as cleo:
        cleo.goto(link)
        cleo.get_by_role("button", name="Sign in as <Cleo>").click()
        cleo.get_by_role("link", name="<Cleo>").click()
        cleo.get_by_label("What the token is for").fill("laptop")
        cleo.keyboard.press("Enter")
        headers = {
            "authorization": f"Bearer {cleo.get_by_role('textbox', name='Your new token').input_value()}"
        }
        assert team.stranger.get("/v1/models", headers=headers).is_success

        page.get_by_role("row", name="<Cleo>").get_by_role("button", name="Remove").click()
        page.get_by_role("dialog").get_by_role("button", name="Remove").click()
        expect(page.get_by_role("row", name="<Cleo>")).to_have_count(0)
        cleo.get_by_role("button", name="Done").click()
        expect(cleo.get_by_role("heading", name="Sign in")).to_be_visible()


def test_the_teams_pages_are_accessible_and_fit_a_phone(page, serve_team):
    team = serve_team()

    def check(*addresses):
        for address in addresses:
            page.goto(team.url + address)
            assert (accessibility_faults(page), scrolls_sideways(page)) == ([], False), address

    check("/", "/sign-in")
    sign_in(page, team.admin)
    check("/account", "/admin")


def unpacked(body):
    """The recorder gzips parts of a snapshot into strings of bytes."""
    packed = (json.loads(each) for each in re.findall(r'"\\u001f\x8b(?:[^"\\]|\\.)*"', body))
    return body + "".join(gzip.decompress(each.encode("latin-1")).decode() for each in packed)


@pytest.mark.parametrize("send_text", [False, True])
def test_a_replay_is_tied_to_the_calls_and_holds_text_only_if_asked(
    browser, serve_team, monkeypatch, send_text
):
    posthog = PostHog()
    with serving(posthog.app) as host, watched_page(browser, user_agent="Mozilla/5.0 Firefox/140.0") as page:
        monkeypatch.setenv("POSTHOG_PROJECT_TOKEN", "phc_test")
        monkeypatch.setenv("POSTHOG_HOST", host)
        team = serve_team(posthog={"replay": True, "send_text": send_text})
        turn = team.ann.answered_turn("kestrel", "heron", prompt="the zebra merger")
        # PostHog's script ignores a browser that says it is automated.
        page.add_init_script(
            "for (const name of ['webdriver', 'userAgentData']) delete Navigator.prototype[name]"
        )
        sign_in(page, team.ann)
        page.goto(f"{team.url}/?thread={turn['threadId']}")
        page.wait_for_function("() => window.posthog?.sessionRecordingStarted?.()")

        vote(send(page, "And the zebra's price?"))

        def recorded():
            page.mouse.click(700, 5)
            return "".join(map(unpacked, posthog.from_browser))

        eventually(lambda: "panel card first" in recorded() and posthog.named("vote_cast"), 30)
        assert set(re.findall("zebra|scatters", recorded())) == (
            {"zebra", "scatters"} if send_text else set()
        )
        assert posthog.named("vote_cast")[0]["session_id"] == page.evaluate("() => posthog.get_session_id()")
