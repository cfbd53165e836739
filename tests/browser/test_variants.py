"""Variants on the page, and whole cases in Review, with what the browser receives while it is blind."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.attachments import data_url, png
from tests.support.browser import accessibility_faults, scrolls_sideways, sign_in
from tests.support.compare_page import choose, send, wait_for
from tests.support.server import in_process
from tests.support.stand_in import Answer
from tests.support.suites import SuiteApi, script_birds
from tests.support.tap import tap
from tests.support.voting import command


def make_variant(page, name, model, system):
    page.get_by_role("button", name="New variant").click()
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_role("button", name="+ Model").click()
    page.get_by_role("combobox", name="Search models").fill(model)
    page.keyboard.press("Enter")
    page.get_by_label("System prompt, in place").fill(system)
    page.get_by_label("Temperature").fill("0")
    page.get_by_role("button", name="Save").dblclick()
    expect(page.locator("#variants li", has_text=name)).to_have_count(1)


def meet_blind(page, arena, model, **patience):
    page.goto(f"{arena.url}/models")
    make_variant(page, "laconic", model, "Answer in one word.")
    make_variant(page, "florid", model, "Answer like a pirate, in two sentences.")
    catalog = arena.get("/api/models").content
    with tap(arena.url) as (url, received):
        page.goto(url)
        choose(page, "laconic", "florid")
        page.get_by_role("button", name="Options").click()
        page.get_by_label("Output limit").fill("32")
        for record in received:
            record.clear()  # each stays in the list, since the browser keeps its connections
        turn = send(page, "Who wrote Hamlet?")
        wait_for(turn, 2, **patience)

        seen = b"".join(received).replace(catalog, b"").decode("latin-1")
        assert "text-delta" in seen
        assert not re.findall(f"laconic|florid|{model}|Answer in one|Answer like", seen)
        turn.get_by_role("button", name="Best: answer A").click()
        page.keyboard.press("Enter")
        expect(turn).to_contain_text("Blind vote: A is best")
        assert set(turn.locator(".name").all_inner_texts()) == {"laconic", "florid"}
        expect(page.locator(".chip .tag")).to_have_count(0)
        return turn.locator(".answer").all_inner_texts()


def test_variants_are_made_compared_edited_and_deleted(provider, serve, page):
    script_birds(provider)
    arena = serve()
    meet_blind(page, arena, "kestrel")
    assert len({request.body["messages"][0]["content"] for request in provider.requests}) == 2

    page.goto(f"{arena.url}/models")
    page.get_by_role("button", name="Edit laconic").click()
    expect(page.get_by_label("System prompt, in place")).to_have_value("Answer in one word.")
    page.get_by_label("Name", exact=True).fill("heron")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("dialog")).to_contain_text("is the name of a model")
    assert accessibility_faults(page) == []
    page.get_by_label("Name", exact=True).fill("curt")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Delete florid").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()

    expect(page.locator("#variants li strong")).to_have_text(["curt"])
    assert accessibility_faults(page) == []
    assert not scrolls_sideways(page)


@pytest.mark.real_models
def test_two_variants_of_one_embedded_model_meet_blind(page):
    with in_process("--local") as arena:
        one, other = meet_blind(page, arena, "smollm2-135m", timeout=1_200_000)

    assert one != other


def test_review_shows_a_logged_case_whole_and_sends_nothing_that_names_a_side(provider, serve, page):
    def call(call_id, arguments):
        return {"id": call_id, "type": "function", "function": {"name": "refund", "arguments": arguments}}

    image = {"type": "image_url", "image_url": {"url": data_url(png(), "image/png")}}
    messages = [
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "content": "How can I help?"},
        {"role": "user", "content": [{"type": "text", "text": "It came broken."}, image]},
        {
            "role": "assistant",
            "content": "I have logged it in v2.",
            "tool_calls": [call("toolu_01X", '{"sum":41,"order":7}')],
        },
    ]
    tools = [{"type": "function", "function": {"name": "refund", "parameters": {"type": "object"}}}]
    Path("log.jsonl").write_text(json.dumps({"messages": messages, "tools": tools}))
    answer = Answer(
        "I have logged it in v2.",
        reasoning="Pondering.",
        tool_calls=[("refund", ['{"order": 7,  "sum": 14}'])],
    )
    provider.script("kestrel", answer)
    arena = serve(variants=[{"name": "v2", "model": "kestrel", "system": "Be generous."}])
    command("suite", "add", "Support", "log.jsonl")
    suite = SuiteApi(arena, arena.get("/api/suites").json()[0]["id"])
    suite.run("v2")

    with tap(arena.url) as (url, received):
        page.goto(f"{url}/suites/{suite.id}/review")
        card = page.locator("#card[data-card]")
        expect(card.get_by_role("img")).to_have_js_property("naturalWidth", 48)
        expect(card.get_by_text("How can I help?")).to_be_hidden()
        card.get_by_text("2 earlier messages").click()
        expect(card.get_by_text("How can I help?")).to_be_visible()
        assert sorted(card.locator("mark").all_inner_texts()) == ["14", "41"]
        assert not re.findall(rb"kestrel|toolu_|call_0|Be generous|Pondering", b"".join(received))

    (sent,) = suite.sitting()["cards"]
    assert "I have logged it in v2." in sent["a"]["html"]
    assert re.sub("14|41", "", json.dumps(sent["a"])) == re.sub("14|41", "", json.dumps(sent["b"]))
    assert not re.search("logged|v2", json.dumps(suite.sitting()).replace("logged it in v2", ""))


def test_opening_a_suite_asks_before_it_shows_a_private_variant(page, provider, serve_team):
    script_birds(provider)
    team = serve_team()
    team.admin.post("/api/variants", json={"name": "terse", "model": "kestrel", "system": "Be terse."})
    suite = SuiteApi.made(team.admin, 1)
    suite.run("terse", "heron")
    sign_in(page, team.admin)
    page.goto(f"{team.url}/suites/{suite.id}")

    page.get_by_label("Open to teammates").click()
    expect(page.get_by_role("dialog")).to_contain_text("private variants: terse.")
    assert team.bob.get("/api/suites").json() == []
    page.get_by_role("button", name="Open the suite").click()

    expect(page.get_by_label("Open to teammates")).to_be_checked()
    expect(page.get_by_text("private variants too")).to_be_visible()
    assert len(team.bob.get("/api/suites").json()) == 1


def test_the_picker_says_whose_hosts_may_train(page, provider, serve):
    provider.script("kestrel", pricing={"prompt": "0.000001", "completion": "0.000001"})
    provider.script("heron:free", pricing={"prompt": "0", "completion": "0"})
    page.goto(serve(providers={"lab": {"kind": "openrouter", "base_url": provider.url, "free": False}}).url)

    page.get_by_role("button", name="+ Model").click()

    expect(page.get_by_role("option").filter(has_text="hosts may train")).to_contain_text(["heron:free"])
    expect(page.locator("#picker").get_by_text("hosts may train")).to_have_count(1)
