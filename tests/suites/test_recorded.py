"""Stored cases and recorded answers: adding, mirroring, replacing and removing."""

from decimal import Decimal
from pathlib import Path

import pytest
from sqlalchemy import select

from arena.store.tables import attachments, calls, responses
from arena.suites import ReadOptions, add_cases, read_records
from arena.suites.answers import stored_answers
from arena.workspace import open_workspace
from tests.support.endpoint import stored
from tests.support.logs import LOOK_UP, conversation, json_lines
from tests.support.server import priced
from tests.support.stand_in import Answer
from tests.support.suites import SuiteApi
from tests.support.voting import board, command


def test_a_log_reaches_the_provider_whole_and_its_replies_cost_no_budget(each_engine, serve, provider):
    client = serve(models=[priced("tern", 10, 20)], budget={"daily_usd": 0.001})
    added = command("suite", "add", "Shop", json_lines(map(conversation, (1, 2, 2))), "--json")
    command("suite", "run", "shop", "--models", "kestrel", "logged", "--yes")

    assert (added["added"], added["skipped"], added["answers"]) == (2, 1, {"logged": 2})
    assert (added["used"], added["ignored"]) == ({"prompt": "request", "logged": "response"}, [])
    sent = next(each.body for each in provider.requests if "A-1" in str(each.body))
    assert sent["messages"] == conversation(1)["request"]["messages"]
    assert (sent["tools"], sent["temperature"], len(provider.requests)) == ([LOOK_UP], 0.2, 2)
    assert stored(select(calls.c.cost).where(calls.c.day.is_(None))) == [(Decimal("0.002"),)] * 2
    assert client.get("/api/usage/today").json()["spentUsd"] == 0


def test_a_retired_model_is_priced_from_its_makers_list(serve):
    serve()
    record = conversation(1)
    record["response"]["model"] = "openai/gpt-4o-2024-08-06"
    command("suite", "add", "Shop", json_lines([record]))

    assert stored(select(calls.c.cost)) == [(Decimal("0.00075"),)]


def test_two_columns_are_reviewed_with_no_provider(serve, provider):
    client = serve()
    Path("a.csv").write_text("prompt,old,new\nOne,Swift,Slow\nTwo,Swift,Dull\nThree,Swift,\n")
    said = command("suite", "add", "Ours", "a.csv", "--answers", "old=v1", "--answers", "new")
    suite = SuiteApi(client, client.get("/api/suites").json()[0]["id"])
    suite.vote_for("Swift", 2)

    assert "new is empty in 1 row" in said
    assert "Recorded answers: v1 (3), new (3)." in said
    assert "v1" in str(suite.sitting("/end"))
    assert not provider.requests


@pytest.mark.anyio
async def test_a_mirror_follows_its_file_and_adding_keeps_what_is_there(each_engine, configure):
    async with open_workspace(configure()) as workspace:

        async def add(*rows, mirror=True):
            records = [dict(zip(("prompt", "expected", "app"), row, strict=True)) for row in rows]
            found = read_records(records, ReadOptions(answers={"app": "app"}))
            added = await workspace.database.write(add_cases, "File", found, None, False, mirror)
            cases = await workspace.suites.cases(added.suite.id)
            answers = (await workspace.rosters.sheet(added.suite.id)).answers
            return added, [(case.prompt, case.expected) for case in cases.values()], list(answers)

        _, _, first = await add(("One", "1", "a"), ("Two", "2", "b"), ("Three", "3", "c"))
        kept, cases, answers = await add(("One", "9", "z"), mirror=False)
        assert (kept.conflicts, cases[0], answers) == (2, ("One", "1"), first)

        mirrored, cases, answers = await add(("One", "9", "a"), ("Two", "2", "changed"))
        assert (mirrored.changed, mirrored.retired, mirrored.suite.prompts) == (2, 1, 2)
        assert cases == [("One", "9"), ("Two", "2")]
        assert len(answers) == 2
        assert set(first[:2]) < set(await workspace.database.read(stored_answers, mirrored.suite.id))

        back, _, answers = await add(("Three", "3", "c"))
        assert (back.added, len(answers)) == (1, 1)


def test_fresh_asks_again_and_the_old_answers_keep_their_votes(each_engine, serve, provider):
    client = serve()
    suite = SuiteApi.made(client, 2)
    suite.run("kestrel", "heron")
    suite.vote_for("Swift", 1)
    command("suite", "run", "birds", "--models", "heron", "--fresh", "--yes")
    suite.run("kestrel", "heron")

    assert len(provider.requests) == 6
    suite.sitting("/end")
    assert board(client)["votes"] == 1
    assert suite.sitting()["left"] == 2


def test_a_removed_case_takes_its_image_and_answers_and_leaves_the_numbers(each_engine, serve):
    serve()
    command("suite", "add", "Shop", json_lines(map(conversation, (1, 2))))
    command("suite", "remove", "shop", "--case", 1)
    command("suite", "add", "Shop", json_lines([conversation(4)]))

    assert [case["case"] for case in command("suite", "cases", "shop", "--json")["cases"]] == [2, 3]
    assert "look_up" in command("suite", "cases", "shop", "--case", 2)
    assert (stored(select(attachments)), len(stored(select(responses)))) == ([], 2)


def test_results_say_what_a_model_was_not_sent(each_engine, serve, provider):
    text_only = {"input_modalities": ["text"], "output_modalities": ["text"]}
    free = {"prompt": "0", "completion": "0"}
    provider.script("wren", architecture=text_only, supported_parameters=["tools"], pricing=free)
    client = serve(providers={"lab": {"kind": "openrouter", "base_url": provider.url}})
    command("suite", "add", "Shop", json_lines(map(conversation, (1, 2, 3))))
    for _ in range(2):
        unable, dropped = command("suite", "run", "shop", "--models", "wren", "--yes", "--json")["caveats"]

    assert unable.startswith("wren was not sent 2 cases.")
    assert dropped == "wren does not take temperature, so 1 case went to it without."
    assert dropped in client.get(f"/suites/{client.get('/api/suites').json()[0]['id']}/run").text
    assert len(provider.requests) == 1


def test_a_program_has_a_price_for_each_call_though_it_reports_no_usage(serve, provider):
    provider.script("app", Answer("Done.", usage=None))
    suite = SuiteApi.made(serve(models=[{"name": "app", "provider": "lab", "cost_per_call": 0.25}]), 2)

    assert "Spent $0.50" in suite.run("app")


def test_a_cap_is_remembered_and_one_too_low_is_foreseen(serve):
    client = serve(models=[priced("kestrel")])
    suite = SuiteApi.made(client, 5)

    def quote(**fields):
        body = {"models": ["kestrel"], "maxTokens": 1000, **fields}
        return client.post(f"{suite.address}/quote", json=body).json()

    assert (
        "Nothing would be sent, since the first call must reserve $0.01"
        in quote(maxCostUsd=0.005)["description"]
    )
    assert quote(maxCostUsd=0.02)["affordable"] == 2
    suite.run("kestrel", maxTokens=1000, maxCostUsd=0.02, quotedUsd=0.01)
    assert 'value="0.02"' in client.get(f"/suites/{suite.id}/run").text
    assert "The last run had a cap of $0.02, and this one has none" in quote()["description"]


def test_an_upload_is_previewed_without_storing_and_a_taken_name_asks(serve):
    client, file = serve(), b"id,text\n1,Hello\n2,Hello\n"
    refused = client.post("/api/suite-files/preview", content=file).json()
    preview = client.post("/api/suite-files/preview?column=prompt=text", content=file).json()

    assert refused["columns"] == ["id", "text"]
    assert "--" not in refused["problem"]
    assert (preview["cases"], preview["repeated"], preview["ignored"]) == (1, 1, ["id"])
    assert client.get("/api/suites").json() == []
    address = "/api/suite-files?column=prompt=text&suite=Ours&onlyNew=true"
    assert [client.post(address, content=file).status_code for _ in range(2)] == [201, 409]


def test_the_route_without_a_choice_of_columns_ignores_paths(serve):
    file = {"name": "a.csv", "text": "prompt,file\nSummarise,report.pdf\n"}

    assert serve().post("/api/suites", json={"name": "Ours", "file": file}).json()["ignored"] == ["file"]


def test_thinking_leaves_a_recorded_answer_as_it_does_a_live_one(serve):
    serve()
    said = "<thinking>Hm.</thinking>Blue"
    rows = [{"prompt": prompt, "app": said} for prompt in ("Sky?", "Sky? Use <thinking> tags.")]
    command("suite", "add", "Shop", json_lines(rows), "--answers", "app")

    answers = stored(select(responses.c.content, responses.c.reasoning).order_by(responses.c.reasoning))

    assert answers == [(said, ""), ("Blue", "Hm.")]


def test_a_filtered_reply_fails_even_at_an_unknown_cost(serve):
    serve()
    choice = {
        "message": {"role": "assistant", "content": "The first step"},
        "finish_reason": "content_filter",
    }
    record = {"messages": [{"role": "user", "content": "How?"}], "response": {"choices": [choice]}}
    command("suite", "add", "Shop", json_lines([record]))

    (logged,) = command("suite", "check", "Shop", "--check", "contains:step", "--json")["contestants"]

    assert (logged["passed"], logged["total"], logged["cost_per_1000_usd"]) == (0, 1, None)


def test_a_repeat_with_another_check_is_reported(serve):
    serve()
    command("suite", "add", "Shop", json_lines([{"prompt": "Hi", "__expected": "contains:a"}]))

    again = command("suite", "add", "Shop", json_lines([{"prompt": "Hi", "__expected": "contains:b"}]))

    assert "or check in 1 place" in again
