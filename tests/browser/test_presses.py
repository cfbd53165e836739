"""One press is one action, however hasty the hand and however slow the line."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import held_requests, sign_in


@pytest.fixture
def team(page, serve_team):
    team = serve_team()
    sign_in(page, team.admin)
    page.goto(f"{team.url}/account")
    page.get_by_label("What the token is for").fill("laptop")
    return team


def labels(member):
    return [token["label"] for token in member.get("/api/account").json()["tokens"]]


def test_a_double_click_writes_once(page, team):
    page.get_by_role("button", name="Make a token").dblclick()

    expect(page.get_by_role("textbox", name="Your new token")).to_be_visible()
    assert labels(team.admin) == ["tests", "laptop"]


def test_on_a_slow_line_no_click_or_key_repeats_a_write(page, team):
    button = page.get_by_role("button", name="Make a token")
    with held_requests(page, "**/api/account/tokens") as held:
        button.click()
        expect(button).to_be_disabled()
        button.click(force=True)
        page.keyboard.press("Enter")
        page.get_by_label("What the token is for").press("Enter")

    expect(page.get_by_role("textbox", name="Your new token")).to_be_visible()
    assert (len(held), labels(team.admin)) == (1, ["tests", "laptop"])


def test_a_button_whose_write_failed_can_be_pressed_again(page, team):
    page.route("**/api/account/tokens", lambda route: route.abort(), times=1)
    page.get_by_role("button", name="Make a token").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")

    page.keyboard.press("Enter")

    expect(page.get_by_role("textbox", name="Your new token")).to_be_visible()


def test_a_second_enter_does_not_close_a_secret_that_is_shown_once(page, team):
    secret = page.get_by_role("textbox", name="Your new token")
    page.keyboard.press("Enter")
    expect(secret).to_be_focused()

    page.keyboard.press("Enter")

    assert page.evaluate("document.querySelector('#secret-dialog').open")
