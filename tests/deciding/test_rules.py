"""The rules of a verdict, as tables of evidence. tests/support/evidence.py explains the letters."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.checks import CheckSet
from arena.deciding import Assessment, decide
from tests.support.evidence import assessed, decided, evidence_of, question_of, spread, with_column

AGREEMENT = {"checks": CheckSet(("exact",), expected_from="old")}


def outcome(*arguments, **options):
    """The first candidate's verdict, with its reason if it has one."""
    candidate = decided(*arguments, **options).candidates[0]
    return " ".join(filter(None, (candidate.verdict, candidate.reason)))


def first(count, name):
    return lambda at: name if at < count else f"other {at % 3}"


@pytest.mark.parametrize(
    ("letters", "expected"),
    [
        ("=" * 52, "yes"),
        ("=" * 51, "undecided few_cases"),
        (spread(level=291, better=4, worse=5), "yes"),
        (spread(level=285, worse=15), "undecided few_cases"),
        (spread(level=270, worse=30), "no"),
        (spread(level=270, f=30), "no"),
        (spread(level=135, worse=15, neither=450), "no"),
        ("0" * 200, "undecided no_cases"),
        ("=" * 299 + ".", "undecided partial"),
        ("-" * 299 + ".", "undecided partial"),
        (spread(wrong=280, level=20), "undecided probably_wrong"),
        (spread(level=210, worse=30, C=60), "undecided handicapped"),
        (spread(level=210, worse=30, F=60), "undecided handicapped"),
        (spread(level=240, C=60), "yes"),
    ],
)
def test_by_checks(letters, expected):
    assert outcome(letters) == expected


@pytest.mark.parametrize(
    ("letters", "expected"),
    [
        ("=" * 52, "yes"),
        (spread(level=296, open=4), "yes"),
        (spread(level=276, open=24), "undecided few_votes"),
        (spread(level=276, T=16, open=8), "yes"),
        (spread(level=276, T=15, open=9), "undecided few_votes"),
        (spread(level=276, T=15, s=9), "undecided few_cases"),
        (spread(level=276, L=22, open=2), "undecided few_cases"),
        (spread(level=900, L=100), "no"),
        (spread(level=900, open=100), "undecided few_votes"),
        ("T" * 34 + "?" * 100, "yes"),
        ("T" * 33 + "?" * 100, "undecided few_votes"),
        ("?" * 100 + "T" * 34, "undecided few_votes"),
        ("L" * 12 + "?" * 100, "no"),
        ("M" * 12 + "?" * 100, "no"),
        ("s" * 12 + "?" * 100, "undecided few_votes"),
        ("W" * 10 + "?" * 100 + "L" * 37, "undecided votes_as_a_whole"),
        ("=" * 400 + "?" * 200, "undecided few_votes"),
        ("=" * 400 + "f" * 200, "no"),
        ("?" * 5, "undecided few_cases"),
        ("T" * 100 + ".", "undecided partial"),
        (spread(F=100, open=200), "undecided few_votes"),
    ],
)
def test_by_votes(letters, expected):
    assert outcome(letters, "people") == expected


@pytest.mark.parametrize(
    ("open_units", "margin", "expected"), [(30, 50, 0.05), (150, 50, 0.0715), (300, 50, 0.143), (30, 0, 0)]
)
def test_the_margin_for_votes_shrinks_where_most_outputs_are_equal(open_units, margin, expected):
    decision = decided(spread(level=300 - open_units, open=open_units), "people", terms={"margin": margin})
    assert decision.candidates[0].people.margin == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize(
    ("letters", "by", "voter", "expected"),
    [
        ("T" * 100, "checks people", "people", "yes"),
        ("?" * 100, "checks people", "people", "undecided"),
        ("L" * 100, "checks people", "people", "no"),
        ("T" * 100 + "-" * 12, "checks people", "people", "no"),
        ("W" * 100, "judge people", "judge", "undecided"),
        ("W" * 100, "people", "judge", "undecided"),
        ("W" * 100, "judge", "judge", "yes"),
        ("L" * 100, "checks", "judge", "yes"),
        ("L" * 100, "checks", "people", "no"),
    ],
)
def test_every_criterion_must_say_yes_and_people_can_overrule(letters, by, voter, expected):
    assert outcome(letters, by, voter=voter, terms={"judge": "owl"}).split()[0] == expected


@pytest.mark.parametrize(("flipped", "expected"), [(49, "yes"), (50, "undecided judge_flips")])
def test_a_judge_that_follows_the_order_gives_no_yes(flipped, expected):
    assert outcome("T" * 100, "judge", voter="judge", flipped=flipped) == expected


@pytest.mark.parametrize(
    ("letters", "expected"),
    [
        ("a" * 100, "yes"),
        (spread(a=200, open=100), "undecided few_votes"),
        (spread(a=200, worse=100), "undecided few_votes"),
        (spread(a=200, W=100), "yes"),
    ],
)
def test_agreement_only_widens_what_is_equal(letters, expected):
    assert outcome(letters, "", terms=AGREEMENT) == outcome(letters, "checks", terms=AGREEMENT) == expected
    assert outcome("a" * 100, "people") == "undecided few_votes"


@pytest.mark.parametrize("kind", ["category", "label"])
@pytest.mark.parametrize(
    ("in_group", "by", "expected"),
    [
        ("-" * 9 + "=" * 3, "checks", "no lost_group"),
        ("-" * 4 + "=" * 8, "checks", "undecided lost_group"),
        ("-" * 3 + "=" * 9, "checks", "yes"),
        ("--", "checks", "yes"),
        ("-" * 8 + "+" * 6, "checks", "yes"),
        ("000", "checks", "undecided unanswered_group"),
        ("00", "checks", "yes"),
        ("L" * 9 + "=" * 3, "people", "no lost_group"),
        ("?" * 9 + "=" * 3, "people", "undecided group_votes"),
        ("TTTT?????", "people", "undecided group_votes"),
        ("TTTTT????", "people", "yes"),
        ("LLLLW????????", "people", "undecided group_votes"),
    ],
)
def test_a_lost_group_withholds_the_yes(kind, in_group, by, expected):
    letters, grouping = "=" * 480 + in_group, {kind: lambda at: "fraud" if at >= 480 else f"other {at % 3}"}

    assert outcome(letters, by, **grouping) == expected
    assert outcome(letters, by, terms={"allow_worse": ("Fraud",)}, **grouping) == "yes"


def test_the_tool_that_the_current_one_called_makes_a_group():
    evidence = evidence_of("-" * 9 + "=" * 480)
    answers = evidence.columns["old"].answers
    calling = {key: answer._replace(tools=("track",) * (int(key) > 11)) for key, answer in answers.items()}

    decision = decide(with_column(evidence, "old", answers=calling), question_of(evidence))

    assert [(weak.category, weak.worse, weak.cases) for weak in decision.candidates[0].weak_categories] == [
        ("no tool", 9, 12)
    ]


def test_values_that_seldom_repeat_are_no_labels():
    assert outcome("-" * 9 + "=" * 480, label=lambda at: "fraud" if at < 12 else str(at)) == "yes"


def test_a_group_is_named_only_by_the_sign_test():
    decision = decided("-" * 5 + "+" * 4 + "=" * 400, category=first(100, "email"))
    assert decision.candidates[0].weak_categories == []


@pytest.mark.parametrize(
    ("frequent", "rest", "by", "expected"),
    [
        ("-", "=" * 300, "checks", "undecided traffic"),
        ("=", "=" * 300, "checks", "yes"),
        ("?", "=" * 300, "people", "undecided traffic"),
        ("L", "=" * 300, "people", "undecided traffic"),
        ("T", "=" * 300, "people", "yes"),
        ("?", "T" * 100 + "?" * 200, "people", "undecided traffic"),
        ("L", "T" * 300, "people", "undecided traffic"),
        ("T", "T" * 100 + "?" * 200, "people", "yes"),
    ],
)
def test_the_yes_must_hold_for_the_traffic(frequent, rest, by, expected):
    assert outcome(rest + frequent, by, weight=lambda at: 190 if at == len(rest) else 1) == expected


def test_a_conversation_counts_by_its_first_case():
    (candidate,) = decided("=--" * 60, conversation=lambda at: at // 3).candidates
    assert (candidate.verdict, candidate.level, candidate.checks.further_turns) == ("yes", 60, 120)


def test_a_case_that_stands_in_a_variants_own_text_is_left_out():
    evidence = evidence_of("+" * 3 + "=" * 60, prompt=lambda at: f"Where is order {at}")
    patched = with_column(evidence, "new", own_text='Answer "where is  order 1" and "Where is order 20" so.')

    checks = decide(patched, question_of(evidence)).candidates[0].checks

    assert (checks.better, checks.level, checks.in_own_text) == (2, 59, 2)


def test_the_choice_is_the_cheapest_yes_and_people_get_the_cheapest_that_is_open():
    rows = {"lost": "L" * 100, "open": "?" * 100, "good": "W" * 100, "dear": "W" * 100, "dearer": "?" * 100}
    decision = decided(rows, "people")
    assert (decision.choice, decision.queue, decision.under_review) == ("good", ["open"], "open")


@pytest.mark.parametrize(
    ("letters", "by", "expected"),
    [
        ("=" * 10, "checks", True),
        ("-" * 4 + "=" * 16, "checks", False),
        ("-" + "=" * 19, "checks", True),
        ("-" * 5 + "=" * 495, "checks", False),
        ("-" * 4 + "=" * 496, "checks", True),
        ("=" * 9 + ".", "checks", False),
        ("x" * 20, "checks", False),
        ("?" * 5 + "=" * 20, "people", False),
        ("T" * 5 + "=" * 20, "people", True),
    ],
)
def test_not_worse(letters, by, expected):
    assert decided(letters, by).candidates[0].not_worse is expected


def levels(*steps):
    """Decides each (rows, terms) in turn, and gives the levels of each decision's candidates."""
    tries, found = [], []
    for rows, terms in steps:
        assessment = assessed(rows, terms.get("by", "checks"), terms=terms.get("terms"), tries=tuple(tries))
        tries += assessment.new_shares
        found.append([round(100 * each.wrong_yes_chance, 3) for each in assessment.decision.candidates])
    return found


SAME, EDITED, PEOPLE = "=" * 60, "=" * 59 + "+", {"by": "people"}


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([(SAME, {}), (SAME, {})], [[5], [5]]),
        ([({"a": SAME, "b": SAME}, {})], [[2.5, 2.5]]),
        ([({"a": SAME}, {}), ({"a": SAME, "b": SAME}, {}), ({"c": SAME}, {})], [[5], [5, 0.833], [0.417]]),
        ([(SAME, {}), (EDITED, {}), (SAME, {})], [[5], [0.833], [5]]),
        ([(SAME, {}), (SAME, {"terms": {"check_margin": 6}})], [[5], [0.833]]),
        ([(SAME, {}), (SAME, {"terms": {"checks": CheckSet(("contains",))}})], [[5], [0.833]]),
        ([(SAME, {}), (SAME, PEOPLE)], [[5], [0.833]]),
        ([(SAME, {}), (SAME, {"terms": {"allow_worse": ("fraud",), "judge": "owl"}})], [[5], [5]]),
        ([("?" * 60, PEOPLE), ("W" * 60, PEOPLE)], [[5], [5]]),
        ([(SAME, {}), ("=" * 120, {}), ("=" * 241, {})], [[5], [0.833], [5]]),
        ([("=" * 59 + ".", {}), (SAME, {})], [[5], [5]]),
        ([("x" * 60, {}), (SAME, {})], [[5], [5]]),
        (
            [({"a": SAME, "b": "." * 60}, {}), ({"a": SAME, "b": SAME}, {}), ({"b": "-" * 60}, {})],
            [[2.5, 2.5], [2.5, 2.5], [0.833]],
        ),
    ],
)
def test_each_try_has_its_level(steps, expected):
    assert levels(*steps) == expected


def test_each_current_contestant_has_its_own_count_and_a_no_keeps_its_level():
    used = assessed(SAME).new_shares
    evidence = evidence_of(EDITED, tries=used)
    other = with_column(evidence, "old", lineage="older")

    assert decide(evidence, question_of(evidence)).candidates[0].verdict == "undecided"
    assert decide(other, question_of(evidence)).candidates[0].verdict == "yes"
    assert outcome("=" * 53 + "-" * 7, tries=used) == outcome("=" * 53 + "-" * 7) == "no"


@settings(max_examples=60)
@given(st.text("====TTWL?sf", min_size=30, max_size=150), st.randoms(use_true_random=False))
def test_a_lost_vote_never_brings_a_yes(letters, random):
    at = random.randrange(len(letters))
    if letters[at] in "WT" and outcome(letters[:at] + "L" + letters[at + 1 :], "people") == "yes":
        assert outcome(letters, "people") == "yes"


@settings(max_examples=60)
@given(st.text("======+-xfF0cC", min_size=1, max_size=200))
def test_the_counts_and_bounds_agree_with_the_verdict(letters):
    (candidate,) = decided(letters).candidates
    checks = candidate.checks

    assert candidate.better + candidate.worse + candidate.level + checks.both_failed == len(letters)
    assert candidate.verdict != "yes" or -checks.lower <= checks.margin
    assert candidate.verdict != "no" or -checks.upper >= checks.margin


def test_an_unusable_check_settles_nothing():
    evidence = replace(evidence_of(SAME), problem="Case 1: too slow")
    assessment = Assessment(evidence, question_of(evidence))
    assert (assessment.decision.candidates[0].reason, assessment.new_shares) == ("unusable", [])


def test_a_blank_answer_is_a_loss_even_with_nothing_to_check():
    evidence = evidence_of("=" * 100 + "f" * 300, is_checked=lambda at: at < 100)
    assert decide(evidence, question_of(evidence)).candidates[0].verdict == "no"


def test_a_frequent_request_counts_even_inside_a_conversation_and_for_not_worse():
    cases = {"weight": lambda at: 150 if at == 230 else 1, "conversation": lambda at: min(at, 200)}
    (candidate,) = decided("=" * 230 + "-", **cases).candidates
    assert (candidate.reason, candidate.not_worse) == ("traffic", False)


def test_skipped_cases_are_not_mended_by_a_few_more():
    assert decided(spread(level=285, s=15), "people").candidates[0].people.more_cases is None
