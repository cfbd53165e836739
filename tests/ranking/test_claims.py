"""Small seeded versions of the figures in docs/method.md. Their bounds allow for the few runs."""

import numpy as np
import pytest

from arena import rate
from benchmarks import ratings_coverage, ratings_peeking, ratings_picks, ratings_reference
from benchmarks.ratings_simulation import World, read_votes
from tests.support.shared import shared_path


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("dataset", ratings_reference.DATASETS)
@pytest.mark.parametrize("method", ratings_reference.PRIOR_SDS)
def test_ratings_agree_with_other_libraries(dataset, method):
    assert ratings_reference.largest_difference(shared_path("votes"), dataset, method) < 0.1


def test_without_prompts_intervals_are_close_to_the_sandwich():
    dataset = "mtbench_human_votes"
    theirs = ratings_reference.reference(shared_path("votes"), dataset, "arena_rank_bt")
    for row in rate(vote[:3] for vote in read_votes(shared_path(f"votes/{dataset}.csv"))).ratings:
        sandwich = float(theirs[row.model]["upper95"]) - float(theirs[row.model]["lower95"])
        assert 0.99 < (row.upper - row.lower) / sandwich < 1.1


@pytest.mark.parametrize(
    "setting",
    [
        "50 votes",
        "1000 votes, ties",
        "1000 votes on 10 prompts",
        "20 votes, 4 answers, 4 placed",
        "200 votes on 10 prompts, 2-4 answers, partial orders",
    ],
)
def test_intervals_hold_the_truth_without_being_idle(setting, rng):
    assert 0.92 <= ratings_coverage.coverage(ratings_coverage.SETTINGS[setting], 0.6, 80, rng) < 0.99


@pytest.mark.parametrize("prompts", [None, 10])
@pytest.mark.slow
def test_looking_after_every_vote_seldom_misleads(prompts, rng):
    assert np.mean([ratings_peeking.false_best(prompts, 0, 150, rng) for _ in range(40)]) <= 0.05
    assert np.mean([ratings_peeking.false_yes(prompts, 150, rng) for _ in range(40)]) <= 0.05


@pytest.mark.slow
def test_picks_name_the_best_sooner_than_random_pairs(rng):
    world = World(np.array([1, 0, 0, -0.5, -0.5, -1, -1, -1.5]))
    random, picked = (
        np.median([ratings_picks.votes_needed(world, looks(world, rng))[0] for _ in range(7)])
        for looks in (ratings_picks.random_looks, ratings_picks.picked_looks)
    )
    assert picked < 0.6 * random
