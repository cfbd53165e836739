"""What a diff makes of two columns of answers, and of two prompts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.checks import CheckSet
from arena.core import Contestant, Variant
from arena.deciding.diff import ChangedCase, Side, diff_of, diff_text, edits_between
from tests.support.evidence import LETTERS, RIGHT, evidence_of, with_column

OLD, NEW, EXACT = Contestant("", "old"), Contestant("", "new"), CheckSet(("exact",))
MODEL = Contestant("lab", "kestrel")


def lists(diff):
    return diff.broke, diff.fixed, diff.changed


def variant(system=None, model=MODEL, **parts):
    return model.varied(Variant("reply", system, **parts))


@pytest.mark.parametrize(
    ("letters", "found"),
    [
        ("==x0", ([], [], [])),
        ("-+?", ([1], [2], [1, 2, 3])),
        ("=fF", ([2], [3], [2, 3])),
        (".-", ([2], [], [2])),
    ],
)
def test_cases_are_sorted_into_broken_fixed_and_changed(letters, found):
    assert lists(diff_of(evidence_of(letters), OLD, NEW, EXACT)) == found


def test_a_missing_answer_or_grade_breaks_nothing_and_is_counted():
    waiting = {"0": RIGHT._replace(sameness="other", grade="waiting")}

    diff = diff_of(with_column(evidence_of("=="), "new", answers=waiting), OLD, NEW, EXACT)

    assert (lists(diff), diff.ungraded, diff.not_compared) == (([], [], [1]), 1, 1)
    assert len(list(diff.notes)) == 2


@given(st.text(sorted(LETTERS), min_size=1, max_size=40))
def test_the_way_back_swaps_broken_and_fixed(letters):
    evidence = evidence_of(letters)

    forth, back = diff_of(evidence, OLD, NEW, EXACT), diff_of(evidence, NEW, OLD, EXACT)

    assert lists(forth) == (back.fixed, back.broke, back.changed)
    assert sorted(number for its in forth.by_outcome.values() for number in its) == forth.changed


@pytest.mark.parametrize(
    ("before", "after", "edits"),
    [
        (
            variant("Be kind. Be brief. Sign off. Never swear. No lists."),
            variant("Be kind. Be long. Sign off. Never swear. No lists."),
            {"system prompt": ["  Be kind.", "- Be brief.", "+ Be long.", "  Sign off."]},
        ),
        (variant("-- a\n@b"), variant("++ a\n@b"), {"system prompt": ["- -- a", "+ ++ a", "  @b"]}),
        (variant("Go. Stop."), variant("Go.\nStop."), {"system prompt": ["- Go. Stop.", "+ Go.", "+ Stop."]}),
        (MODEL, variant(""), {"system prompt": ["- {{system}}"]}),
        (
            variant(sampling={"seed": 1}),
            variant(model=Contestant("lab", "tern")),
            {"model": ["- lab:kestrel", "+ lab:tern"], "sampling": ["- seed = 1"]},
        ),
        (Contestant.recorded("old", "suite"), variant("Be kind."), {}),
    ],
)
def test_the_edits_between_two_variants(before, after, edits):
    assert {edit.part: edit.lines for edit in edits_between(before, after)} == edits


@given(*[st.text("ab. \n\r-@", max_size=12)] * 2)
def test_any_edit_of_a_prompt_shows(old, new):
    lines = [line for edit in edits_between(variant(old), variant(new)) for line in edit.lines]

    assert any(line[0] in "+-" for line in lines) == (old != new)


def test_long_answers_are_shown_from_where_they_differ():
    old, new = (Side(text="Same. " * 100 + end, passed=None, reason="") for end in ("Monday", "Friday"))
    case = ChangedCase(case=1, outcome="changed", prompt="When?", expected="", before=old, after=new)
    diff = diff_of(evidence_of("?" * 20), OLD, NEW, EXACT).model_copy(update={"cases": [case]})

    text = diff_text(diff)

    assert all(words in text for words in ("Same. Monday", "Same. Friday", "14, 15 and 5 more."))
    assert len(text) < 400
    assert old.text in diff_text(diff, is_whole=True)
