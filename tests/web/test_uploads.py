"""An upload is read in a process of its own, within limits."""

import asyncio
import multiprocessing
import time
from functools import partial

import pytest

from arena import uploads
from arena.errors import InvalidInputError
from arena.uploads import Allowance, read_upload_apart
from tests.support.attachments import data_url, pdf
from tests.support.client import eventually
from tests.support.server import priced

SLOW = partial(time.sleep, 60)


@pytest.mark.parametrize("read", [SLOW, partial(bytearray, 2 * 10**9)], ids=["time", "memory"])
def test_a_reader_that_passes_a_limit_is_ended(monkeypatch, read):
    monkeypatch.setattr(uploads, "allowance_for", lambda _: Allowance(1, 1000))

    with pytest.raises(InvalidInputError, match=r"a\.xlsx takes too much .* 1 seconds and 1,000 MB"):
        asyncio.run(read_upload_apart("a.xlsx", 10, read))

    assert multiprocessing.active_children() == []


def test_one_person_has_two_readers_at_most_and_they_end_with_their_requests():
    async def upload_six():
        waiting = [asyncio.create_task(read_upload_apart("a.pdf", 10, SLOW)) for _ in range(6)]
        await asyncio.to_thread(eventually, lambda: len(multiprocessing.active_children()) >= 2, 60)
        await asyncio.sleep(0.2)
        readers = len(multiprocessing.active_children())
        for task in waiting:
            task.cancel()
        return readers

    assert asyncio.run(upload_six()) == 2
    eventually(lambda: not multiprocessing.active_children())


def test_every_route_that_takes_a_file_keeps_to_the_limits(serve, monkeypatch):
    arena, table = serve(models=[priced("kestrel")]), "prompt\n" + "Why?\n" * 200_000
    document = pdf(900, "Read nowhere else")
    part = {"type": "file", "file": {"filename": "a.pdf", "file_data": data_url(document, "application/pdf")}}
    monkeypatch.setattr(uploads, "allowance_for", lambda _: Allowance(0, 1000))

    replies = [
        arena.post("/api/attachments/checks", content=document),
        arena.try_turn("kestrel", attachments=[{"url": data_url(document)}]),
        arena.post(
            "/v1/chat/completions",
            json={"model": "kestrel", "messages": [{"role": "user", "content": [part]}]},
        ),
        arena.post("/api/suite-files/preview", content=table),
        arena.post("/api/suite-files?suite=New", content=table),
        arena.post("/api/suites", json={"name": "New", "text": table}),
        arena.post("/api/suites", json={"name": "New", "file": {"name": "a.csv", "text": table}}),
        arena.post("/api/import", content="model_a,model_b,winner\n" + "a,b,tie\n" * 200_000),
    ]

    assert [(reply.status_code, "take 0 seconds" in reply.text) for reply in replies] == [(400, True)] * 8
