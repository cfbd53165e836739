"""The maths, on arrays."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.ranking import Pairs, PlacedAnswer, RankedVote, fit, preference
from arena.routing.learning import UNREAD, CandidateSet, by_prompt, features_of, learn, terms_of, try_out
from arena.routing.learning.features import BUCKETS
from tests.support.routing import about

BIRDS, ROCKS = ([features_of(about(subject, seed)) for seed in range(300)] for subject in ("birds", "rocks"))


def field_of(votes, prompts, prices):
    pairs = Pairs.from_votes(votes)
    members = [pairs.contestants.index(name) for name in prices]
    costs = np.tile(np.array(list(prices.values()), dtype=float), (len(prompts), 1))
    return CandidateSet(learn(pairs, prompts), fit(pairs), members, costs)


def ranked(strengths, rng):
    """A full order, drawn by Plackett and Luce's model."""
    order = sorted(strengths, key=lambda name: -strengths[name] - rng.gumbel())
    return RankedVote([PlacedAnswer(name, order.index(name) + 1) for name in strengths])


def test_among_three_the_router_beats_every_mix_and_its_estimate_is_near_the_truth():
    rng = np.random.default_rng(1)
    truth = [{"small": 0, "middle": 0, "large": 0}] * 300 + [{"small": -3, "middle": -1.5, "large": 0}] * 300
    field = field_of(
        [ranked(each, rng) for each in truth], BIRDS + ROCKS, {"small": 1, "middle": 4, "large": 10}
    )

    trial = try_out(field, 0.1, [field.strongest] * 3)
    chosen = by_prompt.choices(field, by_prompt.safe_rate(field, 0.1, field.everywhere), 0.1)
    true_quality = np.mean(
        [2 * preference(each[field.names[at]]) for each, at in zip(truth, chosen, strict=True)]
    )

    assert field.names[field.strongest] == "large"
    assert trial.is_better
    assert trial.router.cost < 0.8 * trial.best_mix.cost
    assert true_quality > 0.9
    assert trial.router.quality == pytest.approx(true_quality, abs=0.08)


def test_labels_that_ignore_the_prompt_seldom_pass_the_test():
    rng, prompts = np.random.default_rng(2), BIRDS[:60] + ROCKS[:60]
    draws = ([ranked({"small": -0.5, "large": 0}, rng) for _ in prompts] for _ in range(60))

    assert sum(field_of(votes, prompts, {"small": 1, "large": 10}).predicts for votes in draws) <= 3


def test_many_votes_on_each_prompt_are_not_taken_for_a_pattern():
    rng, prompts = np.random.default_rng(3), BIRDS[:30] + ROCKS[:30]
    votes = [each for at in range(60) for each in [ranked({"a": 0, "b": 0}, rng)._replace(prompt=at)] * 20]

    assert not field_of(votes, prompts, {"a": 1, "b": 10}).predicts


def test_a_prompts_own_votes_play_no_part_in_its_held_out_prediction():
    rng, prompts = np.random.default_rng(4), BIRDS[:20] + ROCKS[:20]
    votes = [ranked({"a": 0, "b": 0}, rng) for _ in prompts]
    flipped = RankedVote([PlacedAnswer(answer.contestant, 3 - answer.place) for answer in votes[0].answers])

    before, after = (learn(Pairs.from_votes(each), prompts) for each in (votes, [flipped, *votes[1:]]))

    assert np.array_equal(before.held_out[0], after.held_out[0])
    assert not np.array_equal(before.held_out, after.held_out)


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.permutations("abc"), st.sampled_from([(1, 2, 3), (1, 1, 1), (1, None, None)]))),
    st.lists(st.sampled_from([0, 1, 10]), min_size=3, max_size=3),
    st.sampled_from([0, 0.05, 1]),
)
def test_any_votes_and_prices_give_a_sound_back_test(orders, prices, trade):
    votes = [RankedVote(list(map(PlacedAnswer, *each))) for each in [("abc", (1, 2, 3)), *orders]]
    prompts = [UNREAD if at % 3 == 2 else BIRDS[at] for at in range(len(votes))]

    trial = try_out(field_of(votes, prompts, dict(zip("abc", prices, strict=True))), trade, [0, 1, 2])

    assert sum(trial.shares) == pytest.approx(1)
    for outcome in (trial.router, trial.best_mix, *trial.curve):
        assert min(prices) - 1e-9 <= outcome.cost <= max(prices) + 1e-9
        assert outcome.at_least <= outcome.quality <= 2
    assert not trial.is_better


@given(st.text(st.characters()))
def test_any_text_has_terms_within_the_buckets(text):
    assert all(0 <= term < BUCKETS for term in terms_of(text + "\ud800"))


def test_the_middle_of_a_long_prompt_is_not_read():
    edge = "word " * 400

    assert np.array_equal(terms_of(f"{edge}basalt {edge}"), terms_of(f"{edge}{'finch ' * 50_000}{edge}"))
