"""Signing in and out, and the Account, People and Usage pages, for a hasty user on a slow line."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import accessibility_faults, scrolls_sideways, sign_in, watched_page
from tests.support.compare_page import choose, send, wait_for
from tests.support.server import priced
from tests.support.stand_in import Answer


@pytest.fixture
def team(provider, serve_team):
    provider.script("kestrel", Answer("Light scatters."))
    provider.script("heron", Answer("Half", break_off=True))
    return serve_team(
        models=[priced("kestrel"), priced("heron", 0, 200)], runtime={"max_output_tokens": 1000}
    )


def is_admin(team, name):
    return next(
        person["isAdmin"] for person in team.admin.get("/api/people").json() if person["name"] == name
    )


def test_signing_in_works_when_the_first_reply_is_lost(page, team):
    def lose_the_reply(route):
        team.stranger.post(route.request.url, content=route.request.post_data)
        route.fulfill(status=204)

    page.goto(team.ann.sign_in_link())
    page.route("**/sign-in/link/*", lose_the_reply, times=1)
    button = page.get_by_role("button", name="Sign in as ann")
    button.dblclick(no_wait_after=True)
    expect(button).to_be_disabled()

    button.click()

    expect(page.get_by_role("link", name="ann")).to_be_visible()


def test_a_role_changes_only_when_it_is_saved(page, team):
    sign_in(page, team.admin)
    page.goto(f"{team.url}/admin")
    role, save = page.get_by_role("combobox", name="Role of ann"), page.get_by_label("Save the role of ann")
    expect(save).to_be_hidden()

    def choose_admin():
        role.press("ArrowDown")
        role.press("ArrowDown")
        expect(role).to_have_value("admin")

    choose_admin()
    assert not is_admin(team, "ann")
    page.route("**/rights", lambda route: route.abort(), times=1)
    save.click()
    expect(page.get_by_role("alert")).to_contain_text("The role of ann is not saved")
    expect(role).to_have_value("member")

    choose_admin()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(save).to_be_hidden()
    expect(role).to_have_value("admin")
    assert is_admin(team, "ann")


def test_signed_out_everywhere_ones_own_thread_asks_for_a_sign_in(browser, page, team):
    turn = team.ann.answered_turn("kestrel")
    with watched_page(browser) as elsewhere:
        for each in (elsewhere, page):
            sign_in(each, team.ann)
        page.goto(f"{team.url}/account")
        expect(page.get_by_role("row", name="Chrome on")).to_have_count(2)
        page.get_by_role("button", name="Sign out everywhere").dblclick()
        page.get_by_role("dialog").get_by_role("button", name="Sign out everywhere").click()
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()

        elsewhere.goto(f"{team.url}/?thread={turn['threadId']}")

        expect(elsewhere.locator("main")).to_contain_text("If it is yours, sign in")


def test_the_meter_follows_a_blind_turn_at_its_worst_case(page, team):
    sign_in(page, team.ann)
    choose(page, "kestrel", "heron")

    wait_for(send(page, "Why is the sky blue?"), 1)

    expect(page.locator("#spend")).to_contain_text("Today at most $0.21 of $2.00")


def test_an_admin_releases_a_booking_from_a_phone(page, team):
    team.ann.answered_turn("heron")
    sign_in(page, team.admin)
    page.goto(f"{team.url}/usage")
    assert (accessibility_faults(page), scrolls_sideways(page)) == ([], False)

    page.get_by_role("button", name="Release $0.20").press("Enter")
    page.get_by_role("dialog").get_by_role("button", name="Release").dblclick()

    expect(page.get_by_role("list", name="Released bookings")).to_contain_text("by admin")
    assert team.ann.get("/api/usage/today").json()["spentUsd"] == 0


def test_a_refused_field_is_named_by_its_label(page, team):
    sign_in(page, team.ann)
    page.goto(f"{team.url}/account")
    page.get_by_label("What the token is for").fill("   ")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("The label must not be empty.")

    page.goto(f"{team.url}/usage?days=400")

    expect(page.locator("main")).to_contain_text("The number of days must be at most 90.")
