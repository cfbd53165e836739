import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import arena
from arena.ranking.betting import SKIPPED, answer_at_end, first_crossing, interval, margin_for, share_needed
from arena.ranking.pass_rates import PairedPasses, wilson_interval
from benchmarks.verdicts import NEEDED, decisions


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


def test_the_first_crossing_is_final_and_a_skip_helps_neither_side():
    assert first_crossing(np.repeat([0.5, 0], [34, 50]), NEEDED) == ("yes", 34)
    assert first_crossing(np.tile([1, SKIPPED, SKIPPED], 200), NEEDED)[0] == "undecided"


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([0, 0.5, 1, 1, SKIPPED]), min_size=5, max_size=120), st.integers(0, 300))
def test_the_interval_the_answer_and_the_margin_for_yes_agree(listed, margin):
    scores, needed = np.array(listed, dtype=float), share_needed(margin)
    (lower, upper), answer = interval(scores), answer_at_end(scores, needed)
    assert (answer == "yes", answer == "no") == (lower > needed, upper < needed)
    if enough := margin_for(lower):
        assert answer_at_end(scores, share_needed(enough)) == "yes"


def test_same_outputs_save_votes_and_do_not_hide_a_loser():
    assert np.median(decisions(0.5, same=0.7, cases=500, runs=200)[1]) <= 25
    assert np.mean(decisions(0.38, same=0.7, ties=0, cases=500, runs=200)[0] == "yes") <= 0.05


def test_pass_rates_match_published_figures():
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)  # Newcombe, 1998
    assert PairedPasses(44, 0, 1).interval[0] == pytest.approx(-0.096, abs=1e-3)  # Tango, 1998


def test_a_later_look_is_stricter():
    assert [PairedPasses(60, 0, 0, look).answer(0.05) for look in (1, 2)] == ["yes", "undecided"]
    assert PairedPasses(20, 0, 0).more_cases(0.05, 5000) == 100
