import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.ranking import Pairs, PlacedAnswer, RankedVote, pairs_of


def outcomes(**places):
    pairs = pairs_of([PlacedAnswer(name, place) for name, place in places.items()])
    return {pair.a.contestant + pair.b.contestant: pair.score for pair in pairs}


def weights(places):
    return {pair.weight for pair in pairs_of([PlacedAnswer(str(i), place) for i, place in enumerate(places)])}


def test_a_lower_place_wins_and_equal_places_tie():
    assert outcomes(a=1, b=0, c=1) == {"ab": 0, "ac": 0.5, "bc": 1}


def test_those_left_out_lose_to_the_placed_and_do_not_tie():
    assert outcomes(a=None, b=7, c=None) == {"ab": 0, "bc": 1}


@pytest.mark.parametrize("places", [[], [0], [None, None, None]])
def test_a_vote_that_orders_nothing_gives_no_pair(places):
    assert not weights(places)


def test_a_contestant_does_not_meet_itself():
    pairs = pairs_of([PlacedAnswer("a", 0), PlacedAnswer("a", 2), PlacedAnswer("b", 1)])
    assert [(pair.a.contestant, pair.b.contestant, pair.score) for pair in pairs] == [
        ("a", "b", 1),
        ("a", "b", 0),
    ]


@pytest.mark.parametrize("k", range(2, 9))
def test_weights_of_a_full_order_and_of_a_winner_alone(k):
    assert weights(range(k)) == {3 / (k + 1)}
    assert weights([0] + [None] * (k - 1)) == {2 / k}


def test_a_partial_order_weighs_in_between_and_ties_change_nothing():
    [weight] = weights([0, 1, None, None])
    assert 2 / 4 < weight < 3 / 5
    assert weights([0, 0, None, None]) == {weight}


@given(st.lists(st.none() | st.integers(0, 3), max_size=6))
def test_the_order_of_the_answers_does_not_matter(places):
    answers = [PlacedAnswer(str(i), place) for i, place in enumerate(places)]
    mirrored = {(pair.b, pair.a, 1 - pair.score, pair.weight) for pair in pairs_of(answers[::-1])}
    assert set(pairs_of(answers)) == mirrored


def test_pairs_share_a_prompt_number_by_prompt_or_else_by_vote():
    answers = [PlacedAnswer("a", 0), PlacedAnswer("b", None), PlacedAnswer("c", None)]
    pairs = Pairs.from_votes(RankedVote(answers, prompt) for prompt in ("x", None, None, "x"))
    assert pairs.prompt.tolist() == [0, 0, 1, 1, 2, 2, 0, 0]
