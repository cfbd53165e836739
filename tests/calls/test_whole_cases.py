"""A stored case goes through `prepare` to each wire format, and what comes back is stored whole."""

import asyncio
from base64 import b64encode
from dataclasses import replace
from decimal import Decimal

import pytest
from sqlalchemy import func, select

from arena.calls import CatalogSnapshot, Terms, prepare
from arena.core import Case, Document, Image, Message, ToolCall, ToolDefinition, Variant
from arena.providers import Model, Price
from arena.settings import load_settings
from arena.store import LOCAL_USER
from arena.store.cases import CASE_COLUMNS, case_from, with_attachments
from arena.store.contestants import all_contestants
from arena.store.tables import attachments, calls
from arena.suites import RunLimits, RunRequest
from arena.suites.answers import read_written, stored_answers
from arena.workspace import open_workspace
from tests.support.server import priced
from tests.support.stand_in import Answer

PIXELS = b64encode(b"\x89PNG pixels").decode()
CASE = Case(
    (
        Message("user", "Where is order 7?"),
        Message("assistant", "", tool_calls=(ToolCall("call_1", "find_order", '{"id": 7}'),)),
        Message("tool", "Delivered", tool_call_id="call_1"),
        Message("user", ("It came like this.", Image(f"data:image/png;base64,{PIXELS}"))),
    ),
    "You work in support.",
    (ToolDefinition("refund", "Pays back", {"type": "object"}),),
    sampling={"stop": ["END"]},
    fields={"plan": "gold"},
    expected={"name": "refund"},
)
REFUND = Answer(tool_calls=[("refund", ['{"why":"broken",', '"id":7}'])], finish="tool_calls")


class Consenting:
    async def may_spend(self, quote):
        return True

    async def watch(self, title, batch, work):
        await work


def in_workspace(settings, work):
    async def run():
        async with open_workspace(settings) as workspace:
            return await work(workspace)

    return asyncio.run(run())


async def answered(workspace, variant=None):
    suite = (await workspace.suites.add_cases("Support", [CASE])).suite
    contestant = replace(await workspace.directory.find("kestrel"), variant=variant)
    await workspace.suites.run(RunRequest(suite.id, LOCAL_USER, [contestant], RunLimits()), Consenting())
    return suite, contestant


@pytest.mark.usefixtures("each_engine")
@pytest.mark.parametrize("kind", ["openai", "openrouter", "anthropic"])
def test_a_whole_case_reaches_each_format_and_its_tool_call_is_stored(kind, provider, configure):
    provider.script("kestrel", REFUND)
    settings = configure(
        providers={"lab": {"kind": kind, "base_url": provider.url}}, models=[priced("kestrel")]
    )

    async def work(workspace):
        suite, contestant = await answered(workspace)

        def read(connection):
            ids = stored_answers(connection, suite.id)
            (named,), (blind,) = (
                read_written(connection, ids, hiding).values() for hiding in (None, [contestant])
            )
            ledger = connection.execute(select(calls.c.state, calls.c.cost)).one()
            return with_attachments(connection, named.case), named.answer.output, blind.answer.output, ledger

        return await workspace.database.read(read)

    case, output, veiled, ledger = in_workspace(settings, work)

    (sent,) = (str(request.body) for request in provider.requests)
    for part in (PIXELS, "Where is order 7?", "find_order", "Delivered", "Pays back", "in support", "END"):
        assert part in sent
    assert "gold" not in sent
    assert case == CASE
    assert output.tool_calls == (ToolCall("call_0", "refund", '{"why":"broken","id":7}'),)
    assert veiled.tool_calls == (ToolCall("call_1", "refund", '{\n  "id": 7,\n  "why": "broken"\n}'),)
    assert tuple(ledger) == ("completed", Decimal("0.00005"))


@pytest.mark.usefixtures("each_engine")
def test_a_variant_is_sent_and_stored_as_itself_and_survives_a_backup(provider, configure, tmp_path):
    provider.script("kestrel", REFUND)
    variant = Variant("terse", "Be brief.", "[{{plan}}] {{prompt}}", sampling={"temperature": 0.2})

    async def work(workspace):
        suite, contestant = await answered(workspace, variant)
        await workspace.export(tmp_path / "backup.jsonl")
        await workspace.suites.delete(suite.id)
        left = await workspace.database.read(
            lambda db: db.scalar(select(func.count()).select_from(attachments))
        )
        await workspace.importer.run(tmp_path / "backup.jsonl")
        case = await workspace.database.read(
            lambda db: with_attachments(db, case_from(db.execute(select(*CASE_COLUMNS)).one()))
        )
        return contestant, list((await workspace.database.read(all_contestants)).values()), left, case

    contestant, stored, left, case = in_workspace(configure(), work)

    body = provider.requests[0].body
    assert (body["messages"][0]["content"], body["temperature"]) == ("Be brief.", 0.2)
    assert body["messages"][-1]["content"][0]["text"] == "[gold] It came like this."
    assert (stored, left, case) == ([contestant], 0, CASE)


def test_an_answer_that_is_only_a_tool_call_completes_a_turn(each_engine, provider, serve):
    provider.script("kestrel", REFUND)
    arena = serve(models=[priced("kestrel")])

    result = arena.result(arena.answered_turn("kestrel")["responses"][0])

    assert (result["status"], result["toolCalls"][0]["name"]) == ("completed", "refund")
    assert (result["usage"]["costUsd"], result["usage"]["costIsBound"]) == (0.00005, False)


def prepared(case, variant=None, **model_facts):
    model = Model("lab", "kestrel", "Kestrel", Price(Decimal(1), Decimal(1)), **model_facts)
    contestant = replace(model.contestant, variant=variant)
    return prepare(case, [contestant], CatalogSnapshot(load_settings(), [model]), Terms("", "")).specs[0]


def test_a_parameter_that_the_model_lacks_is_dropped_from_a_case_but_not_from_a_variant():
    warm = {"temperature": 1}

    of_case = prepared(CASE.with_(sampling=warm), lacks=("temperature",))
    of_variant = prepared(CASE, Variant("warm", sampling=warm), lacks=("temperature",))

    assert (of_case.dropped, of_case.request.case.sampling, of_case.obstacle) == (("temperature",), {}, None)
    assert "does not take temperature" in of_variant.obstacle.message


def test_a_model_that_cannot_take_a_case_has_an_obstacle():
    assert prepared(CASE, lacks=("images",)).is_beyond_its_model


def test_a_pdf_whose_pages_are_unknown_reserves_the_whole_context():
    case = Case((Message("user", ("Sum it up.", Document("https://example.com/a.pdf"))),))

    assert prepared(case, context_tokens=200_000, max_output_tokens=1000).worst_case == Decimal("0.201")
