import json

import pytest
from sqlalchemy import select

from arena.errors import InvalidInputError
from arena.exchange.incoming import A_WINS, B_WINS, TIE
from arena.exchange.recognising import read
from arena.exchange.vote_files import read_vote_file
from arena.store.tables import comparisons
from tests.support.shared import shared_path
from tests.support.voting import command

RIVER = "Name a river."


def votes_in(reading):
    return [vote for vote, _ in reading.unkeyed]


def sample(name):
    return read(shared_path(f"samples/files/{name}"))


def from_records(records):
    return read_vote_file(json.dumps(records))


@pytest.mark.parametrize(
    ("name", "placings", "prompt", "by_model"),
    [
        ("votes_kaggle.csv", A_WINS, RIVER, False),
        ("votes_left_right.csv", A_WINS, None, False),
        ("votes_pair.jsonl", A_WINS, None, True),
        ("votes_alpaca.json", B_WINS, RIVER, True),
        ("votes_judge_model.jsonl", A_WINS, None, True),
        ("votes_parts.jsonl", A_WINS, RIVER, False),
        ("votes_turn2.jsonl", A_WINS, "Now make it a Python function.", False),
        ("votes.xlsx", A_WINS, None, False),
    ],
)
def test_the_samples(name, placings, prompt, by_model):
    reading = sample(name)
    vote = votes_in(reading)[0]

    assert (vote.names, vote.placings, vote.prompt, vote.by_model) == (
        ("kestrel", "otter"),
        placings,
        prompt,
        by_model,
    )
    assert any("model-labelled" in note for note in reading.report.notes) == by_model


def test_a_data_frames_csv_reads_like_its_json_and_parquet_names_the_way_on():
    assert votes_in(sample("votes_60.csv")) == votes_in(sample("votes_60.jsonl"))
    with pytest.raises(InvalidInputError, match=r"Parquet.*JSON Lines"):
        sample("votes.parquet")


def test_numpys_lists_are_read_and_a_prompt_that_is_a_list_stays():
    cells = (
        "\"[{'role': 'user', 'content': 'Hi'}\n {'role': 'assistant', 'content': 'Yes'}]\"",
        "\"['a', 'b']\"",
    )
    text = "model_a,model_b,winner,prompt\n" + "".join(f"x,y,tie,{cell}\n" for cell in cells)

    assert [vote.prompt for vote in votes_in(read_vote_file(text))] == ["Hi", "['a', 'b']"]


def test_each_formats_ties_and_failures():
    orders = [("model_2", "model_2"), ("model_1", "model_2"), ("tie", "model_1"), ("error", "model_1")]
    pairs = from_records(
        [{"model_1": "x", "model_2": "y", "g1_winner": a, "g2_winner": b} for a, b in orders]
    )
    alpaca = from_records(
        [
            {"generator_1": "x", "generator_2": "y", "preference": each}
            for each in (1.02, 1.5, 0, 1.9, None, -1)
        ]
    )
    kaggle = read_vote_file(
        "model_a,model_b,winner_model_a,winner_model_b,winner_tie\nx,y,0,1,0\nx,y,0,0,1\n"
    )

    assert ([vote.placings for vote in votes_in(pairs)], pairs.report.skipped) == ([B_WINS, TIE, TIE], 1)
    assert ([vote.placings for vote in votes_in(alpaca)], alpaca.report.skipped) == (
        [A_WINS, TIE, TIE, B_WINS],
        2,
    )
    assert [vote.placings for vote in votes_in(kaggle)] == [B_WINS, TIE]


def test_only_a_voter_that_is_plainly_a_model_is_labelled_and_the_file_has_the_last_word():
    voters = ["openai/gpt-4o,", "claude-3-opus,", "Claude,", "Gemma,", "expert_3,", "gpt4,false"]
    text = "model_a,model_b,winner,voter,model_labelled\n" + "".join(f"x,y,tie,{each}\n" for each in voters)

    assert [vote.by_model for vote in votes_in(read_vote_file(text))] == [
        True,
        True,
        False,
        False,
        False,
        False,
    ]


def test_the_turns_of_one_conversation_cluster(here):
    conversation = [{"role": "user", "content": text} for text in ("One", "Two")]
    vote = {"model_a": "x", "model_b": "y", "winner": "tie", "conversation_a": conversation}
    here.take_text(json.dumps([vote | {"turn": turn} for turn in (1, 2)]))
    rows = here.rows(select(comparisons.c.prompt, comparisons.c.prompt_key))

    assert (sorted(prompt for prompt, _ in rows), len({key for _, key in rows})) == (["One", "Two"], 1)


def test_columns_can_be_named(here):
    path = here.folder / "ours.csv"
    path.write_text("first,second,best\nx,y,y\n")
    with pytest.raises(
        InvalidInputError, match=r"Its columns are: first, second, best\. .*--column model_a=NAME"
    ):
        here.take(path)
    command(
        "import", path, "--column", "model_a=first", "--column", "model_b=Second", "--column", "winner=best"
    )

    assert here.orders() == [{"x": 2, "y": 1}]
