"""What goes out with a prompt, and what the Compare page keeps from one visit to the next."""

import re

import pytest
from playwright.sync_api import expect

from arena.settings import load_settings
from tests.support.attachments import data_url, pdf, png
from tests.support.browser import accessibility_faults, held_requests, scrolls_sideways, sign_in
from tests.support.compare_page import choose, send, wait_for
from tests.support.server import in_thread, priced
from tests.support.stand_in import Answer
from tests.support.suites import script_birds

HAND_OVER = """([type, name, bytes]) => {
    const files = new DataTransfer();
    files.items.add(new File([new Uint8Array(bytes)], name));
    const options = { bubbles: true, cancelable: true, clipboardData: files, dataTransfer: files };
    const Kind = type === "paste" ? ClipboardEvent : DragEvent;
    document.querySelector("#prompt").dispatchEvent(new Kind(type, options));
}"""


@pytest.fixture
def arena(provider, serve, page):
    script_birds(provider)
    client = serve(models=[priced("kestrel"), priced("heron")])
    page.goto(client.url)
    return client


def set_option(page, label, value):
    if not page.get_by_label(label).is_visible():
        page.get_by_role("button", name="Options").click()
    page.get_by_label(label).fill(value)


def test_files_are_attached_pasted_and_dropped_and_the_turn_is_saved(provider, serve, page):
    for name, inputs in (("kestrel", ["text", "image", "file"]), ("heron", ["text"])):
        modalities = {"input_modalities": inputs, "output_modalities": ["text"]}
        provider.script(
            name, Answer("Seen."), architecture=modalities, pricing={"prompt": "0", "completion": "0"}
        )
    arena = serve(providers={"lab": {"kind": "openrouter", "base_url": provider.url}})
    page.goto(arena.url)
    choose(page, "kestrel", "heron")

    page.locator("#attach-input").set_input_files(
        {"name": "terms.pdf", "mimeType": "application/pdf", "buffer": pdf(2)}
    )
    for handed in (
        ["paste", "chart.png", list(png())],
        ["drop", "map.png", list(png(9))],
        ["drop", "notes.png", [1]],
    ):
        page.evaluate(HAND_OVER, handed)

    expect(page.locator("#attach-error")).to_contain_text("notes.png is not a PNG")
    expect(page.locator("#attached li")).to_have_text(["terms.pdf2 pages×", "chart.png×", "map.png×"])
    expect(page.locator("#unable")).to_have_text("heron takes no images, so it will not be asked.")
    assert accessibility_faults(page) == []
    page.get_by_role("button", name="+ Model").click()
    expect(page.get_by_role("option", name="heron")).to_contain_text("takes no images")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Remove map.png").click()
    turn = send(page, "What is this?")
    wait_for(turn, 1)

    (request,) = provider.requests
    assert [part["type"] for part in request.body["messages"][0]["content"]] == ["file", "image_url", "text"]
    assert data_url(png(), "image/png") in str(request.body)
    expect(turn.get_by_role("img")).to_have_js_property("naturalWidth", 48)
    expect(page.locator("#attached")).to_be_hidden()
    turn.get_by_role("button", name="Save to a suite").click()
    page.get_by_label("One of your suites").fill("Scans")
    page.keyboard.press("Enter")
    expect(turn.locator(".saved")).to_have_text("Saved to Scans")
    assert not scrolls_sideways(page)


def test_a_system_prompt_is_shown_on_its_turn_and_not_carried_to_the_next_comparison(arena, provider, page):
    set_option(page, "System prompt", "Be brief.")
    turn = send(page, "Why?")
    wait_for(turn, 2)
    turn.get_by_text("System prompt").click()
    expect(turn.get_by_text("Be brief.")).to_be_visible()

    page.get_by_role("link", name="New comparison").click()
    expect(page.locator("#welcome")).to_be_visible()
    wait_for(send(page, "How?"), 2)

    assert [len(request.body["messages"]) for request in provider.requests] == [2, 2, 1, 1]


def test_changing_a_threads_contestants_keeps_the_others_and_the_saved_pool(arena, page):
    choose(page, "tern", "kestrel", "heron")
    wait_for(send(page, "Why?"), 3)
    page.reload()

    page.get_by_role("button", name="Same contestants").click()
    expect(page.locator(".chip")).to_contain_text(["heron", "kestrel", "tern"])
    page.get_by_role("button", name="Remove tern").click()

    page.goto(arena.url)
    expect(page.locator(".chip")).to_contain_text(["tern", "kestrel", "heron"])


def test_arenas_secret_picks_cannot_be_unfolded(arena, page):
    page.goto(f"{arena.url}/?pool=kestrel&pool=heron&pool=tern&pick=2")
    expect(page.locator(".chip")).to_have_count(3)
    wait_for(send(page, "Why?"), 2)
    error, estimate = page.locator("#composer-error"), page.locator("#estimate")

    with page.expect_response("**/estimates"), held_requests(page, "**/estimates") as held:
        page.get_by_role("textbox", name="Prompt", exact=True).fill("And?")
        page.get_by_role("button", name="Same contestants").click()
        expect(error).to_be_visible()
        estimate.evaluate("element => element.textContent = 'waiting'")
        while not held:
            page.wait_for_timeout(50)

    expect(estimate).not_to_have_text("waiting")  # a late estimate leaves the reason standing
    expect(error).to_contain_text("picked these contestants in secret")


def test_a_cut_just_after_the_first_send_mends_itself(arena, page):
    expect(page.locator(".chip")).to_have_count(2)
    page.route("**/api/arena/threads?id=*", lambda route: route.abort())
    page.locator("#prompt").fill("Why?")
    page.keyboard.press("Enter")
    expect(page.locator("#reconnecting")).to_contain_text("Trying again")

    page.unroute("**/api/arena/threads?id=*")

    wait_for(page.locator(".round"), 2)
    expect(page.locator("#reconnecting")).to_be_hidden()


def test_a_failed_download_leaves_the_other_ways_forward(page):
    failed = {"state": "failed", "message": "The download failed.", "doneBytes": 0, "totalBytes": 0}
    with in_thread(load_settings()) as arena:
        page.goto(arena.url, wait_until="networkidle")
        catalog = arena.get("/api/models").json()
        embedded = catalog["models"][0] | {"provider": "embedded", "usable": True}
        page.route(
            "**/api/models",
            lambda route: route.fulfill(json=catalog | {"models": [embedded], "hasProvider": True}),
        )
        page.route("**/api/embedded", lambda route: route.fulfill(json=failed))

        page.get_by_role("button", name="Download and run them").click()

        expect(page.locator("#embedded")).to_contain_text("The download failed.")
        expect(page.locator(".chip").first).to_be_visible()
        expect(page.locator("#first-run")).to_be_visible()


def test_on_a_phone_the_reveal_is_in_view_and_arabic_runs_right_to_left(arena, provider, page):
    for bird in ("kestrel", "heron"):
        provider.script(bird, Answer("- الضوء يتشتت.\n\n" * 40))
    page.set_viewport_size({"width": 360, "height": 740})
    expect(page.locator(".chip")).to_have_count(2)
    turn = send(page, "لماذا؟")
    wait_for(turn, 2)

    turn.get_by_role("button", name="Tie").click()
    turn.get_by_role("button", name="Submit vote").click()

    expect(turn.get_by_text(re.compile(r"A is \w+\. B is \w+\."))).to_be_in_viewport()
    for selector in (".prompt", ".answer li"):
        expect(turn.locator(selector).first).to_have_css("direction", "rtl")


def test_a_blind_answer_keeps_its_code_and_its_emphasis(arena, provider, page):
    provider.script("heron", Answer("**注意：**これは\n\n```python\nfrom openai import OpenAI\n```"))
    turn = send(page, "How?")
    wait_for(turn, 2)

    expect(turn.locator("pre")).to_have_text("from openai import OpenAI")
    expect(turn.locator("strong")).to_have_text("注意：")


def test_an_impossible_output_limit_is_explained_in_the_pages_words(arena, page):
    set_option(page, "Output limit", "2000000")

    expect(page.locator("#composer-error")).to_contain_text(re.compile("output limit.*1,000,000", re.I))


def test_retry_at_the_daily_budget_takes_the_lowered_limit(provider, serve, page):
    provider.script("kestrel", Answer("Hello.", usage=(1, 4000)))
    arena = serve(models=[priced("kestrel")], budget={"daily_usd": 0.1})
    turn = arena.turn("kestrel")
    arena.answered_turn("kestrel")
    page.goto(f"{arena.url}/?thread={turn['threadId']}")
    expect(page.locator(".failure")).to_contain_text(re.compile("lower (the )?output limit", re.I))

    set_option(page, "Output limit", "500")
    page.get_by_role("button", name="Retry").click()

    wait_for(page.locator(".round"), 1)
    assert provider.requests[-1].body["max_tokens"] == 500


def test_the_next_person_gets_nothing_that_the_last_one_typed(provider, serve_team, page):
    script_birds(provider)
    team = serve_team()
    sign_in(page, team.ann)
    page.locator("#prompt").fill("The zebra merger")
    set_option(page, "System prompt", "The zebra rules")
    page.goto(f"{team.url}/account")
    page.get_by_role("button", name="Sign out", exact=True).click()
    page.wait_for_selector("body.stranger")

    assert "zebra" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    sign_in(page, team.bob)
    expect(page.locator(".chip")).to_have_count(2)
    for box in ("#prompt", "#system-prompt"):
        expect(page.locator(box)).to_have_value("")


def test_the_share_box_shows_what_the_server_holds(provider, serve_team, page):
    script_birds(provider)
    team = serve_team()
    thread_id = team.ann.answered_turn("kestrel")["threadId"]
    sign_in(page, team.ann)
    page.goto(f"{team.url}/?thread={thread_id}")
    team.ann.patch(f"/api/arena/threads/{thread_id}", json={"shared": True})
    box = page.get_by_label("Anyone with the link")

    page.get_by_role("button", name="Share").click()
    expect(box).to_be_checked()
    box.click()
    expect(page.get_by_label("Link", exact=True)).to_be_hidden()

    page.route(f"**/threads/{thread_id}", lambda route: (route.fetch(), route.abort()))
    box.click()
    expect(page.get_by_label("Link", exact=True)).to_be_visible()
    expect(box).to_be_checked()
