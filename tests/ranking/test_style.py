import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.ranking import STYLE_FEATURES, Pairs, PlacedAnswer, RankedVote, fit, style_features
from arena.ranking.scale import POINTS


def counts(text):
    return dict(zip(STYLE_FEATURES, (round(2**value - 1) for value in style_features(text)), strict=True))


def votes_for_length(styled, prompts, seed=0):
    """Two equal models, one of which writes four times as much, before voters who like length."""
    rng = np.random.default_rng(seed)
    for number in range(400):
        terse, wordy = rng.normal([8, 10])
        wordy_wins = 0.5 * (wordy - terse) + rng.logistic() > 0
        styles = [(length, 0, 0, 0) if styled else None for length in (terse, wordy)]
        answers = [
            PlacedAnswer("terse", int(wordy_wins), styles[0]),
            PlacedAnswer("wordy", int(not wordy_wins), styles[1]),
        ]
        yield RankedVote(answers, number % prompts)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_formatting_is_counted_outside_code(newline):
    lines = [
        "# Plan",
        "- **one**",
        "  * two",
        "3. **3** and 2 ** 3",
        "```py",
        "# note",
        "- x",
        "```",
        "## End",
    ]
    text = newline.join(lines)
    assert counts(text) == {"length": len(text), "headings": 2, "list_items": 3, "bold": 2}


@given(st.text(alphabet="#*-`1. \na"))
def test_features_are_finite_for_any_text(text):
    assert all(0 <= value < math.inf for value in style_features(text))


def test_without_the_control_length_wins():
    board = fit(Pairs.from_votes(votes_for_length(False, 400)))
    assert (board.best, board.style_effects) == ("wordy", [])


@pytest.mark.parametrize("prompts", [20, 400])
def test_the_control_takes_away_a_lead_that_came_from_length(prompts):
    boards = [fit(Pairs.from_votes(votes_for_length(True, prompts, seed))) for seed in range(60)]
    assert np.mean([board.best is None for board in boards]) >= 0.95
    assert np.mean([board.ratings[0].lower < 1000 for board in boards]) >= 0.9
    lengths = [board.style_effects[0] for board in boards]
    assert np.mean([0 < length.lower < 0.5 * POINTS < length.upper for length in lengths]) >= 0.9
    headings = boards[0].style_effects[1]
    assert headings.lower < headings.points == 0 < headings.upper


def test_style_that_always_goes_with_one_model_cannot_be_told_from_it():
    long, short = style_features("word " * 400), style_features("word")
    votes = [
        RankedVote([PlacedAnswer("a", int(n % 4 == 0), long), PlacedAnswer("b", int(n % 4 > 0), short)])
        for n in range(400)
    ]
    board = fit(Pairs.from_votes(votes))
    assert board.best is None
    assert board.style_effects[0].lower < 0


def test_a_pair_without_both_texts_counts_as_alike_in_style():
    votes = [
        RankedVote([PlacedAnswer("a", 0, (3, 0, 0, 0)), PlacedAnswer("b", 1, style)])
        for style in (None, (1, 0, 0, 1))
    ]
    assert Pairs.from_votes(votes).style.tolist() == [[0, 0, 0, 0], [2, 0, 0, -1]]
