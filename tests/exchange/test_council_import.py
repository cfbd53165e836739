import json
import shutil
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest

from arena.errors import InvalidInputError
from arena.store.tables import calls, responses, threads
from tests.support.exchange import MODELS, council_folder, council_round, edited_json
from tests.support.shared import shared_path

KESTREL, HERON, TERN = (f"openrouter:{model}" for model in MODELS)


@pytest.mark.usefixtures("each_engine")
def test_the_sample_folder(here, serve):
    report = here.take(shared_path("samples/council"))

    assert (report.imported, report.skipped, report.notes) == (
        3,
        0,
        ["Left out 1 session folder with no vote."],
    )
    firsts = Counter(name for order in here.orders() for name, place in order.items() if place == 1)
    assert firsts == {"openrouter:oakline/heron-think": 2, "openrouter:northwind/kestrel-2": 1}
    ledger = here.rows(calls.select())
    assert (sum(row.cost for row in ledger), {row.day for row in ledger}) == (Decimal("0.0016588"), {None})

    arena = serve()
    second = arena.get("/api/arena/threads").json()[1]
    (turn,) = arena.thread({"threadId": second["id"]})["rounds"]
    assert turn["winnerId"].endswith("oakline/heron-think")
    assert [response["status"] for response in turn["responses"]] == ["failed", "completed", "completed"]


def test_a_failed_answer_is_not_placed_even_if_it_was_ranked_first(here, tmp_path):
    root = council_folder(tmp_path / "old", {"order": (1, 2, 0), "errored": [1]}, {"errored": [0, 1]})
    report = here.take(root)

    assert here.orders() == [{TERN: 1, KESTREL: 2}]
    assert report.counts == {"fewer than two answers were finished": 1}
    assert here.count(threads) == 2


def test_what_crashes_and_revisions_leave_behind(here, tmp_path):
    root = council_folder(tmp_path / "old", {})
    (in_both,) = json.loads((root / "votes.json").read_text())
    no_folder, after_a_cut, _no_record = (council_round(root, number) for number in (2, 3, 4))
    shutil.rmtree(root / no_folder["session_dir"])
    (root / after_a_cut["session_dir"] / "generation.json").write_text('{"panels": [')
    lines = [
        '{"timestamp": "20',
        json.dumps(in_both),
        json.dumps(no_folder),
        '{"time' + json.dumps(after_a_cut),
    ]
    (root / "votes.jsonl").write_bytes("\r\n".join(lines).encode())

    report = here.take(root / "votes.jsonl")

    assert [vote.prompt for vote in here.votes()] == [f"Prompt {number}" for number in (1, 2, 3, 4)]
    assert report.lines()[1] == "Skipped 1: the record is cut short or is not a vote (votes.jsonl, line 1)."
    assert here.count(threads) == 2


def test_the_folder_completes_a_votes_file_that_came_alone(here, tmp_path):
    root = council_folder(tmp_path / "old", {"errored": [0]})
    assert here.take_text((root / "votes.json").read_text()).imported == 1

    report = here.take(root)

    assert (report.imported, report.updated) == (0, 1)
    assert here.orders() == [{HERON: 1, TERN: 2}]


def test_a_deleted_thread_stays_deleted(here, serve, tmp_path):
    root = council_folder(tmp_path / "old", {})
    here.take(root)
    arena = serve()
    (thread,) = arena.get("/api/arena/threads").json()
    assert arena.delete(f"/api/arena/threads/{thread['id']}").is_success

    assert here.take(root).imported == here.count(threads) == 0


@pytest.mark.usefixtures("each_engine", "lab")
def test_a_later_mapping_moves_the_answers_and_their_costs_too(here, configure, tmp_path):
    configure()
    root = council_folder(tmp_path / "old", {})
    here.take(root)
    here.take(root, "north/kestrel=kestrel")

    assert here.orders() == [{"lab:kestrel": 1, HERON: 2, TERN: 3}]
    assert {(row.call_id, row.contestant_id) for row in here.rows(responses.select())} == {
        (row.id, row.contestant_id) for row in here.rows(calls.select())
    }


def test_a_zipped_folder(here, tmp_path):
    council_folder(tmp_path / "packed" / "old", {}, {})
    archive = shutil.make_archive(tmp_path / "old", "zip", tmp_path / "packed")

    assert here.take(tmp_path / archive).imported == here.count(threads) == 2


def test_a_round_id_cannot_name_a_path(here, tmp_path):
    root = council_folder(tmp_path / "old", {})
    with edited_json(root / "votes.json") as records:
        records.append(records[0] | {"round_id": "../../out"})

    assert here.take(root).counts == {"the record is cut short or is not a vote": 1}


def test_another_folder_is_refused(here, tmp_path):
    with pytest.raises(InvalidInputError, match=r"no votes\.json"):
        here.take(tmp_path)


def test_a_label_that_came_with_the_answers_can_be_undone(here, tmp_path):
    root, bare = tmp_path / "whole", tmp_path / "bare"
    root.mkdir()
    bare.mkdir()
    council_folder(root, {}, {})
    here.take(Path(shutil.copy(root / "votes.json", bare)))

    report = here.take(root, model_labelled=True)
    assert [vote.by_model for vote in here.votes()] == [True, True]
    here._run(lambda workspace: workspace.importer.remove(report.import_id))

    assert [vote.by_model for vote in here.votes()] == [False, False]
