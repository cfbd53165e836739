"""Requirements, as tables of evidence. tests/support/evidence.py explains the letters."""

from dataclasses import replace
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.checks import CheckSet
from arena.deciding import Assessment, decide
from arena.deciding.requirements import check_requirements, parse_requirements
from arena.errors import InvalidInputError
from tests.support.evidence import (
    decided,
    evidence_of,
    in_words,
    invoices,
    question_of,
    spread,
    tickets,
    with_column,
)

TICKETS = {"fraud": 18, "fraud>billing": 2, "billing": 279, "billing>fraud": 1}
AGREEMENT = CheckSet(("label",), expected_from="old")


def outcome(evidence, *must, by="checks", **terms):
    candidate = decide(evidence, question_of(evidence, by, must=must, **terms)).candidates[0]
    return " ".join(filter(None, (candidate.verdict, candidate.reason)))


def timed(evidence, p95_ms, untimed=0):
    answers = enumerate(evidence.columns["new"].answers.items())
    answers = {key: answer._replace(duration_ms=None if at < untimed else 1) for at, (key, answer) in answers}
    return with_column(evidence, "new", answers=answers, p95_ms=p95_ms)


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("pass>=95%", "pass>=95%"),
        (" Pass ≥ 99.50 % ", "pass>=99.5%"),
        ("pass>=95", "pass>=95%"),
        ("recall: not spam >=90%", "recall:not spam>=90%"),
        ("precision:>=65>=90%", "precision:>=65>=90%"),
        ("field:items[].price>=100%", "field:items[].price>=100%"),
        ("failures<=0", "failures<=0%"),
        ("p95<=2s", "p95<=2s"),
        ("p95<=800 ms", "p95<=0.8s"),
        ("cost<=$0.50", "cost<=0.5"),
    ],
)
def test_a_limit_is_read_as_people_type_it(typed, written):
    assert parse_requirements([typed]) == (written,) == parse_requirements([written, typed])


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("pass", "quotes"),
        ("pas>=95%", "Did you mean pass"),
        ("pass>=0.95", "95%"),
        ("pass>=101%", "0% to 100%"),
        ("pass<=95%", "pass>=95%"),
        ("pass>95%", "pass>=95%"),
        ("pass:fraud>=95%", "pass>=95%"),
        ("recall>=90%", "recall:LABEL>=90%"),
        ("p95<=2", "p95<=2s"),
        ("cost<=5%", "cost<=0.5"),
        ("worse<=1%", "failures<=1%"),
        ("pass>=95%,p95<=2s", "one limit"),
        ("recall:a>=95% precision:a>=90%", "one limit"),
    ],
)
def test_a_limit_that_could_be_misread_is_refused(typed, advice):
    with pytest.raises(InvalidInputError, match=advice):
        parse_requirements([typed])


@pytest.mark.parametrize(
    ("letters", "limit", "expected"),
    [
        (spread(level=285, wrong=15), "pass>=95%", "yes"),
        (spread(level=284, wrong=16), "pass>=95%", "no broken"),
        (spread(level=200, neither=100), "pass>=95%", "no broken"),
        (spread(level=297, f=3), "failures<=1%", "yes"),
        (spread(level=296, f=4), "failures<=1%", "no broken"),
        ("=" * 20, "pass>=95%", "undecided few_cases"),
        ("=" * 18 + "xx", "pass>=95%", "no broken"),
        ("x" * 20 + "=" * 279 + ".", "pass>=95%", "undecided partial"),
        ("f" * 20 + "=" * 279 + ".", "failures<=1%", "undecided partial"),
        (spread(wrong=280, level=20), "pass>=95%", "undecided probably_wrong"),
        ("=" * 300, "cost<=10", "yes"),
        ("=" * 300, "cost<=9.99", "no broken"),
        ("=" * 300, "p95<=2s", "undecided unmeasured"),
        ("=" * 300, "recall:gone>=90%", "undecided unmeasured"),
        (spread(level=270, worse=30), "p95<=2s", "no"),
    ],
)
def test_broken_is_a_no_and_not_measurable_is_undecided(letters, limit, expected):
    assert outcome(evidence_of(letters), limit) == expected


@pytest.mark.parametrize(
    ("evidence", "limit", "expected"),
    [
        (tickets(TICKETS), "recall:fraud>=90%", "yes"),
        (tickets(TICKETS), "recall:FRAUD>=90.1%", "no broken"),
        (tickets(TICKETS), "precision:fraud>=94%", "yes"),
        (tickets(TICKETS), "precision:fraud>=95%", "no broken"),
        (tickets({"fraud": 9, "fraud>!": 1, "billing": 290}), "recall:fraud>=100%", "no broken"),
        (tickets({"fraud>billing": 2, "billing": 298}), "precision:fraud>=50%", "undecided unmeasured"),
        (invoices({"": 297, "total": 3}), "field:total>=99%", "yes"),
        (invoices({"": 296, "total": 3, "!": 1}), "field:total>=99%", "no broken"),
        (invoices({"": 296, "total": 3, "not JSON": 1}), "field:total>=99%", "no broken"),
        (invoices({"": 296, "summary": 4}), "field:total>=100%", "yes"),
        (timed(evidence_of("=" * 300), 2000), "p95<=2s", "yes"),
        (timed(evidence_of("=" * 300), 2001), "p95<=2s", "no broken"),
        (timed(evidence_of("=" * 300), 900, untimed=299), "p95<=2s", "undecided unmeasured"),
        (with_column(evidence_of("=" * 300), "new", cost_per_1000=None), "cost<=1", "undecided unmeasured"),
        (with_column(evidence_of("=" * 300), "new", cost_per_1000=Decimal("0.3")), "cost<=0.3", "yes"),
    ],
)
def test_it_goes_by_the_observed_figure(evidence, limit, expected):
    assert outcome(evidence, limit) == expected


def test_answers_that_were_cut_off_show_no_cost():
    (found,) = decided(spread(level=260, c=40), terms={"must": ("cost<=50",)}).candidates[0].requirements
    assert found.status == "unmeasured"


def test_a_case_that_a_variant_quotes_does_not_help_it():
    evidence = tickets({"fraud": 8, "fraud>billing": 1, "billing": 291})
    cases = [case._replace(prompt=f"Ticket number {case.number}.") for case in evidence.cases]
    quoting = with_column(replace(evidence, cases=cases), "new", own_text="Ticket number 1. Ticket number 2.")
    assert [outcome(each, "recall:fraud>=88%") for each in (evidence, quoting)] == ["yes", "no broken"]


@pytest.mark.parametrize(
    ("limit", "expected"), [("recall:fraud>=95%", "no broken"), ("p95<=1s", "undecided unmeasured")]
)
def test_nobody_is_sent_to_vote_for_a_yes_that_a_requirement_withholds(limit, expected):
    evidence = tickets({"fraud": 18, "fraud>billing": 22, "billing": 260})
    assert decide(evidence, question_of(evidence, checks=AGREEMENT)).under_review == "new"

    decision = in_words(evidence, checks=AGREEMENT, must=(limit,))

    assert outcome(evidence, limit, checks=AGREEMENT) == expected
    assert (decision.under_review, decision.passes("not-worse")) == (None, False)
    assert limit in decision.headline
    assert "should settle" not in " ".join(decision.sentences)


@pytest.mark.parametrize(
    ("limit", "words"),
    [
        ("recall:fraud>=90%", "It keeps recall:fraud>=90% (18 of 20)."),
        ("recall:fraud>=95%", "No. new cannot replace old: it breaks recall:fraud>=95% (18 of 20)."),
        ("cost<=1", "it breaks cost<=1 ($10.00)."),
        ("p95<=2s", "p95<=2s cannot be measured, since not all of its answers were timed."),
    ],
)
def test_the_first_lines_name_it(limit, words):
    decision = in_words(tickets(TICKETS), must=(limit,))
    assert words in " ".join([decision.headline, *decision.sentences])


def test_the_choice_is_the_cheapest_that_keeps_them():
    rows = {"cheap": spread(level=296, worse=4), "dear": "=" * 300}
    assert (decided(rows).choice, decided(rows, terms={"must": ("pass>=99%",)}).choice) == ("cheap", "dear")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.text("====+-xf?WL", min_size=1, max_size=80),
    st.sampled_from(["checks", "people"]),
    st.integers(0, 100),
)
def test_a_requirement_uses_no_try_and_gives_no_yes(letters, by, percent):
    evidence = evidence_of(letters)
    without = Assessment(evidence, question_of(evidence, by))
    later = replace(evidence, tries=without.new_shares)

    with_it = Assessment(later, question_of(later, by, must=(f"pass>={percent}%",)))

    assert (with_it.new_shares, with_it.trials[0].share) == ([], without.trials[0].share)
    assert without.choice or not with_it.choice


@pytest.mark.parametrize(
    ("evidence", "limit", "message"),
    [
        (tickets(TICKETS), "recall:fruad>=90%", 'no label called "fruad". Did you mean fraud'),
        (tickets(TICKETS), "precision:zzz>=90%", "The labels: fraud and billing"),
        (invoices({"": 3}), "field:totl>=90%", 'no field called "totl". Did you mean total'),
        (invoices({"": 3}), "recall:fraud>=90%", "needs the check label"),
        (tickets(TICKETS), "field:total>=90%", "needs the check json or tool-call"),
        (replace(evidence_of("="), check_kinds=()), "pass>=90%", "needs a check"),
    ],
)
def test_what_the_cases_do_not_have_is_refused(evidence, limit, message):
    with pytest.raises(InvalidInputError, match=message):
        check_requirements(evidence, question_of(evidence, must=(limit,)))
