import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import arena
from arena.ranking.betting import answer_at_end, ever_rejects, interval, margin_for, share_needed
from arena.ranking.pass_rates import PairedCounts, binomial_tail, wilson_interval


def votes(wins=0, ties=0, losses=0):
    return (
        [("new", "old", "model_a")] * wins
        + [("old", "new", "tie")] * ties
        + [("old", "new", "model_a")] * losses
    )


def test_34_straight_ties_are_a_yes():
    assert [arena.verdict(votes(ties=ties), "old", "new").answer for ties in (33, 34)] == ["undecided", "yes"]


def test_the_order_of_a_list_of_votes_does_not_matter():
    found = arena.verdict(iter(votes(wins=60, losses=140)), "old", "new")
    assert (found.answer, found.share) == ("no", pytest.approx(0.3))


def test_votes_on_one_prompt_are_one_score():
    found = arena.verdict([(*vote, "only") for vote in votes(wins=900, losses=100)], "old", "new")
    assert (found.answer, found.reason) == ("undecided", "few_prompts")


def test_two_that_mostly_met_others_go_by_the_board():
    through_others = [("new", "x", "model_a"), ("x", "old", "model_a")] * 50
    assert arena.verdict(through_others + votes(losses=2), "old", "new").answer == "yes"
    assert arena.verdict(through_others, "old", "stranger").reason == "never_met"


def test_a_bet_that_was_once_won_stays_won_and_a_lower_level_takes_longer():
    scores, needed = np.repeat([0.5, 0], [34, 50]), share_needed(50)
    assert [ever_rejects(scores, needed, level) for level in (0.05, 0.04)] == [True, False]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([0, 0.5, 1, 1]), min_size=5, max_size=120), st.integers(0, 300))
def test_the_interval_the_answer_and_the_margin_for_yes_agree(listed, margin):
    scores, needed = np.array(listed, dtype=float), share_needed(margin)
    (lower, upper), answer = interval(scores), answer_at_end(scores, needed)
    assert (answer == "yes", answer == "no") == (lower > needed, upper < needed)
    if enough := margin_for(lower):
        assert answer_at_end(scores, share_needed(enough)) == "yes"


def test_the_tests_on_counts_match_published_figures():
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)  # Newcombe, 1998
    # Tango, 1998, whose bound is 0.096
    assert [PairedCounts(44, 0, 1).is_below(loss, 0.05) for loss in (0.095, 0.097)] == [False, True]
    assert binomial_tail(8, 10, 0.5) == pytest.approx(56 / 1024)
