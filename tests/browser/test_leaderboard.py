import re

import pytest
from playwright.sync_api import expect

from arena.store import now
from tests.support.browser import watched_page
from tests.support.routing import MODELS, teach
from tests.support.server import priced
from tests.support.stand_in import Answer
from tests.support.voting import cast, command, duels, signature, vote_file


@pytest.fixture
def arena(provider, serve):
    for model in ("heron", "kestrel"):
        provider.script(model, Answer(f"{signature(model)} Light scatters.", usage=(10, 100)))
    client = serve(models=[priced("heron", 0, 50), priced("kestrel", 0, 5)])
    cast(client, "heron", "kestrel", prompt="Why is the sky blue?")
    return client


def test_one_vote_leads_from_the_board_to_its_prompt(arena, page):
    page.goto(f"{arena.url}/leaderboard")

    expect(page.get_by_role("heading", name="It is too early to say: heron leads")).to_be_visible()
    expect(page.get_by_role("row", name=re.compile("^1–2 heron"))).to_contain_text("100% 1 of 1")
    expect(page.get_by_role("img", name=re.compile("kestrel, rated 903 at \\$0.50"))).to_be_visible()
    page.get_by_role("link", name="kestrel against heron").press("Enter")
    expect(page.get_by_role("listitem")).to_contain_text("Why is the sky blue?")
    page.get_by_role("link", name="Read the answers").click()
    expect(page).to_have_url(re.compile(r"/\?thread="))


def test_a_filter_applies_at_once_and_the_keyboard_keeps_its_place(arena, page):
    page.goto(f"{arena.url}/leaderboard")
    kind = page.get_by_label("Kind of vote")

    kind.press("ArrowDown")

    expect(page.get_by_role("heading", name="There are no open votes yet.")).to_be_visible()
    expect(kind).to_be_focused()
    expect(page.get_by_role("status")).to_contain_text("There are no open votes yet.")
    expect(page.get_by_role("button", name="Apply")).to_have_count(0)
    page.reload()
    page.get_by_role("link", name="See 1 blind vote").click()
    expect(kind).to_have_value("blind")


def test_the_verdict_follows_the_margin_and_survives_a_filter(arena, page):
    rows = [(*row, now().date()) for row in duels("heron", "kestrel", 60, 0, 40)]
    command("import", vote_file(rows, ("model_a", "model_b", "winner", "prompt", "date")))
    page.goto(f"{arena.url}/leaderboard")
    verdict, margin = page.locator("#verdict"), page.get_by_role("spinbutton")
    expect(verdict).to_contain_text("Undecided")

    margin.fill("300")
    margin.press("Enter")

    expect(verdict).to_have_text("Yes By the votes alone, kestrel is good enough to replace heron.")
    page.get_by_label("Period").select_option("week")
    expect(page).to_have_url(re.compile("period=week.*margin=300"))
    expect(verdict).to_contain_text("Yes")


def test_a_long_board_fits_a_phone_and_works_without_scripts(arena, browser):
    rows = [row for number in range(20) for row in duels("heron", f"{'long' * 20}-{number}", 1)]
    command("import", vote_file(rows))
    with watched_page(browser, viewport={"width": 360, "height": 740}, java_script_enabled=False) as page:
        page.goto(f"{arena.url}/leaderboard")
        names = page.get_by_role("region", name="Ratings, as a table").get_by_role("rowheader")

        expect(names).to_have_count(10)
        page.get_by_label("Show all 22 models").check()
        expect(names).to_have_count(22)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.get_by_label("Whose votes").select_option("mine")
        page.get_by_role("button", name="Apply").click()
        expect(names).to_have_count(2)


def test_the_board_marks_provisional_rows_and_estimates_a_mapped_models_saving(page, serve):
    arena = serve(models=MODELS)
    votes = duels("gpt-4", "alpaca", wins=12, losses=8) + duels("newcomer", "gpt-4", wins=1)
    teach(votes, "--map", "gpt-4=kestrel", "--map", "alpaca=tern")

    page.goto(f"{arena.url}/leaderboard?current=kestrel&candidate=tern")

    expect(page.get_by_role("rowheader", name="provisional")).to_have_text("newcomer provisional")
    expect(page.locator("#switch")).to_contain_text("At list prices, switching would save about")
    page.goto(f"{arena.url}/router")
    expect(page.locator(".summary")).to_contain_text("vote blind on 9 more prompts")
