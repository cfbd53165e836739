"""The model behind a recorded answer is stored, and stays hidden from voters and judges."""

import json
from pathlib import Path

import pytest
from sqlalchemy import select

from arena.store.tables import responses
from tests.support.stand_in import Answer
from tests.support.suites import SuiteApi, asked, judge_preferring
from tests.support.team import in_database
from tests.support.voting import command

MODEL = "acme-support-ft"
ASKED = [{"role": "user", "content": "Who are you?"}]


def said(model):
    return {"role": "assistant", "content": f"I am {model}. Thank you for choosing {model}. Call support."}


def whole_reply(model):
    return {"model": model, "choices": [{"message": said(model)}]}


def add(record, *flags):
    Path("log.jsonl").write_text(json.dumps(record))
    command("suite", "add", "Logs", "log.jsonl", *flags)


def stored_models():
    return in_database(lambda connection: set(connection.scalars(select(responses.c.logged_model))))


@pytest.mark.parametrize(
    ("model", "record", "flags"),
    [
        (MODEL, {"model": MODEL, "messages": [*ASKED, said(MODEL)]}, ()),
        (MODEL, {"request": {"messages": ASKED}, "response": whole_reply(MODEL)}, ()),
        (MODEL, {"prompt": "Who are you?", "ours": whole_reply(MODEL)}, ("--answers", "ours")),
        ("ft:wren-2:acme::9Ab", {"messages": ASKED, "response": whole_reply("ft:wren-2:acme::9Ab")}, ()),
    ],
)
def test_neither_a_voter_nor_a_judge_reads_its_name(provider, serve, model, record, flags):
    provider.script("kestrel", Answer(f"Swift, and no {model}."))
    provider.script("owl", judge_preferring("Swift"))
    arena = serve()
    add(record, *flags)
    suite = SuiteApi(arena, arena.get("/api/suites").json()[0]["id"])
    suite.run("kestrel")

    (card,) = suite.sitting()["cards"]
    command("suite", "judge", "Logs", "--judge", "owl", "--yes")

    for shown in (card["a"]["html"] + card["b"]["html"], asked(provider.requests[-1].body)):
        assert "acme" not in shown
        assert "Call support." in shown
    assert stored_models() == {model, None}


def test_a_log_that_is_read_again_names_the_model_of_its_stored_answers(configure):
    configure()
    add({"messages": [*ASKED, said(MODEL)]})
    assert stored_models() == {None}

    add({"messages": [*ASKED, said(MODEL)], "model": MODEL})

    assert stored_models() == {MODEL}
