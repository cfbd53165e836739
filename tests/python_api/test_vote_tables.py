import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import arena

SPELT = {"model_a": "Left", "model_b": "B", "tie": "Draw"}
VOTES = st.lists(
    st.tuples(
        st.sampled_from(["x", "y"]),
        st.sampled_from(["z", "w"]),
        st.sampled_from(list(SPELT)),
        st.sampled_from([None, 1, 2, 3]),
    ),
    min_size=1,
    max_size=40,
)


@settings(max_examples=20)
@given(VOTES)
def test_a_frame_in_other_spellings_gives_what_tuples_give(votes):
    rows = [(a, b, SPELT[winner], prompt) for a, b, winner, prompt in votes]
    frame = pandas.DataFrame(rows, columns=["Model A", "model_2", "WINNER", "question_id"])
    for table in (frame, frame.convert_dtypes(), iter(frame.to_dict("records"))):
        found, wanted = (
            {row.model: (row.rating, row.lower, row.wins) for row in arena.rate(each).ratings}
            for each in (table, votes)
        )
        assert found == {name: pytest.approx(figures, abs=1e-3) for name, figures in wanted.items()}
    found, wanted = arena.verdict(frame, "x", "z"), arena.verdict(votes, "x", "z")
    assert (found.answer, found.share_lower) == (wanted.answer, pytest.approx(wanted.share_lower))


def test_what_is_left_out_or_not_a_persons_blind_vote_is_told():
    vote = {"model_a": "x", "model_b": "y", "winner": "x"}
    with pytest.warns(UserWarning, match="1 vote") as told:
        board = arena.rate([vote | {"winner": None}, vote | {"judge": "gpt-4"}, vote | {"blind": False}])
    assert len(told) == 3
    assert board.head_to_head("x", "y") == (2, 0, 0)


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ({"model_a": "x", "model_b": "y", "winner": "who"}, 'Vote 2: the winner is "who"'),
        ({"model_a": "x", "winner": "tie"}, "Vote 2: this record has no model_b"),
        (("x", "y", "tie"), "Vote 2 must be a dict"),
    ],
)
def test_a_bad_row_is_named(row, complaint):
    with pytest.raises(ValueError, match=complaint):
        arena.rate([{"model_a": "x", "model_b": "y", "winner": "tie"}, row])
