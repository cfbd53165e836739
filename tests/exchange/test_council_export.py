import json

import pytest

from arena.errors import InvalidInputError
from tests.support.exchange import council_folder, council_round, edited_json, files_in
from tests.support.server import in_process
from tests.support.shared import shared_path
from tests.support.stand_in import Answer

pytestmark = pytest.mark.usefixtures("lab")

THREE = ("kestrel", "heron", "tern")


def load(path):
    return json.loads(path.read_text())


def ranks(record):
    return {each["response_label"][-1]: each["rank"] for each in record["ranking"]}


def test_the_sample_comes_out_in_the_councils_own_shapes(here):
    sample = shared_path("samples/council")
    here.take(sample)
    out = here.export("out", "council")

    assert (out / "votes.json").read_bytes() == (sample / "votes.json").read_bytes()
    assert (
        load(out / "arena_logs/meta.json")["model_totals"]
        == load(sample / "arena_logs/meta.json")["model_totals"]
    )
    for path in out.glob("arena_logs/sessions/*/*"):
        ours, theirs = load(path), load(sample / path.relative_to(out))
        assert list(ours) == list(theirs)
        assert [list(each) for each in ours.get("panels", ())] == [
            list(each) for each in theirs.get("panels", ())
        ]


def test_no_round_claims_more_than_its_vote(here, elsewhere, serve, cast):
    arena = serve()
    cast(arena, THREE[:2], "B")
    cast(arena, THREE, "C")
    cast(arena, THREE, "C", "A")
    cast(arena, THREE, "AB", "C")
    cast(arena, THREE)
    cast(arena, (*THREE, "wren"), "D", "C", "B", "A")
    cast(arena, ("broken", *THREE[:2]), ["heron"], blind=False)
    arena.answered_turn(*THREE, blind=True, prompt="Still hidden")

    out = here.export("out", "council")

    records = load(out / "votes.json")
    assert [ranks(record) for record in records] == [
        {"B": 1, "A": 2},
        {"C": 1},
        {"C": 1, "A": 2, "B": 3},
        {"A": 1, "B": 1, "C": 3},
        {},
        {"D": 1, "C": 2, "B": 3, "A": 4},
        {"C": 1, "B": 2, "A": 3},
    ]
    assert [record.get("blind") for record in records] == [None] * 6 + [False]
    assert (
        sum(
            model_total["wins"] for model_total in load(out / "arena_logs/meta.json")["model_totals"].values()
        )
        == 5
    )
    assert not any(b"Still hidden" in content for content in files_in(out).values())
    assert here.take(out).counts == {"already here": 7}
    assert elsewhere.take(out).imported == 7
    assert elsewhere.export("same.csv").read_text().count("\n") == here.export("same.csv").read_text().count(
        "\n"
    )
    assert [vote.blind for vote in elsewhere.votes()] == [True] * 6 + [False]


@pytest.mark.parametrize(
    ("name", "wanted"), [("votes.json", "jsonl"), ("votes.jsonl", "jsonl"), ("arena_logs/meta.json", "csv")]
)
def test_no_export_overwrites_a_council_folder(here, tmp_path, name, wanted):
    root = council_folder(tmp_path / "old", {})
    before = files_in(root)

    with pytest.raises(InvalidInputError, match="Council folder"):
        here.export(f"old/{name}", wanted)
    assert files_in(root) == before


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("votes.json", '[{"round_id": "1"', "damaged"),
        ("votes.jsonl", '{"winner": "tie"}', "not the Council's"),
    ],
)
def test_a_votes_file_that_cannot_be_added_to_is_left_alone(here, tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)

    with pytest.raises(InvalidInputError, match=cause):
        here.export(".", "council")
    assert (tmp_path / name).read_text() == text


@pytest.mark.slow
def test_json_logs_lose_nothing_and_follow_every_vote(here, configure, cast, tmp_path):
    configure()
    root = council_folder(tmp_path / "old", {}, {"errored": [0, 1]})
    (root / council_round(root, 3)["session_dir"] / "vote.json").unlink()
    with edited_json(root / "votes.json") as records:
        records[0]["mood"] = "gó😀d"
    meta = root / "arena_logs/meta.json"
    meta.write_text(json.dumps({"total_rounds": 9, "model_totals": {"heron": {"wins": 4}}, "owner": "Us"}))
    before = files_in(root)

    with in_process("--json-logs", "old") as arena:
        assert files_in(root) == before
        assert len(here.votes()) == 1

        turn = cast(arena, THREE, ["heron"], blind=False)
        assert load(meta)["model_totals"]["heron"]["wins"] == 5
        arena.vote(turn, responseId=turn["responses"][2]["id"])

        *old, new = load(root / "votes.json")
        assert (old, ranks(new)) == (records, {"C": 1})
        assert load(root / new["session_dir"] / "vote.json")["ranking"] == new["ranking"]
        totals = load(meta)
        assert (totals["total_rounds"], totals["owner"]) == (10, "Us")
        assert [totals["model_totals"][name]["wins"] for name in THREE] == [0, 4, 1]
        assert all(files_in(root)[name] == content for name, content in before.items() if "sessions" in name)

        # A folder that cannot be written loses no vote, and catches up with the next.
        sound = meta.read_text()
        meta.write_text("{")
        cast(arena, THREE, "A")
        assert "is damaged" in arena.output()
        meta.write_text(sound)
        cast(arena, THREE, "B")
        assert [ranks(each) for each in load(root / "votes.json")[3:]] == [{"A": 1}, {"B": 1}]


def test_a_lines_file_is_added_to_with_its_cut_line_kept(here, serve, cast, tmp_path):
    root = council_folder(tmp_path / "old", {})
    lines = (json.dumps(council_round(root, 2)) + '\r\n{"timestamp": "20').encode()
    (root / "votes.jsonl").write_bytes(lines)
    array = (root / "votes.json").read_bytes()
    here.take(root)
    cast(serve(), THREE, "A")

    here.export("old", "council")

    kept, _, added = (root / "votes.jsonl").read_bytes().rstrip().rpartition(b"\n")
    assert (kept, ranks(json.loads(added))) == (lines, {"A": 1})
    assert (root / "votes.json").read_bytes() == array


def test_reading_an_export_back_keeps_efforts_apart(here, configure, tmp_path):
    configure()
    here.take(council_folder(tmp_path / "old", {}), "north/kestrel=wren@low", "oak/heron=wren@high")
    before = here.orders()

    assert here.take(here.export("out", "council")).updated == 0
    assert here.orders() == before


def test_a_variant_keeps_its_name_and_an_unrated_loss_stays_out(provider, serve, here, elsewhere):
    provider.script("kestrel", Answer("Swift"))
    provider.script("heron", Answer("Patient"))
    provider.script("tern", Answer("Brisk"))
    arena = serve(variants=[{"name": "terse", "model": "kestrel", "system": "Be brief."}])
    first = arena.answered_turn("terse", "heron", blind=True)
    arena.vote(first, responseId=first["responses"][0]["id"])
    with_newcomer = arena.answered_turn("terse", "tern", blind=True, threadId=first["threadId"])
    arena.vote(with_newcomer, responseId=with_newcomer["responses"][0]["id"])

    elsewhere.take(here.export("folder", "council"))

    assert [sorted(order) for order in elsewhere.orders()] == [["lab:heron", "terse"]]
