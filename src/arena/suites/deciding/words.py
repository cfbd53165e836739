"""A decision in plain sentences and one table, the same in the terminal, on the page and in files."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import lru_cache

from arena.leaderboard.switch import WIDEST_USEFUL_MARGIN
from arena.leaderboard.words import UNKNOWN, cost, counted, listed, percent, seconds
from arena.ranking import betting
from arena.suites.deciding.by_checks import CheckReport, ChecksVerdict
from arena.suites.deciding.by_votes import VotesVerdict
from arena.suites.deciding.decision import CandidateVerdict, JudgeVerdict, Measured, SuiteDecision
from arena.suites.deciding.trials import Trial

Table = tuple[list[str], list[list[str]]]  # the header, and the rows

_PLANNED_VOTES = (20, 50, 100)
_CRITERIA = {"checks": "the checks", "people": "people's votes", "judge": "the judge (model-labelled)"}


def explained(decision: SuiteDecision, notes: Sequence[str]) -> SuiteDecision:
    """`notes` are about the suite, and follow those about the decision."""
    waiting = decision.under_review if "people" in decision.by else None
    focus = decision.candidate(decision.choice or waiting or next(iter(decision.queue), None))
    focus = focus or decision.candidates[0]
    words = {
        "headline": _headline(decision, focus),
        "sentences": list(filter(None, _sentences(decision, focus))),
        "notes": list(dict.fromkeys([*_notes(decision), *notes])),
    }
    return decision.model_copy(update=words)


def _headline(decision: SuiteDecision, focus: CandidateVerdict) -> str:
    current = decision.current_figures.label
    if decision.choice:
        return f"Yes. {focus.label} can replace {current}{_qualifier(focus)}."
    if decision.queue:
        whether = f"whether {focus.label} can replace {current}"
        if needs := _needs(focus):
            return f"Not settled yet. About {needs} should show {whether}."
        return f"Not settled yet. It is still open {whether}."
    if len(decision.candidates) > 1:
        return f"No. None of the candidates can replace {current}."
    return f"No. {focus.label} cannot replace {current}{_qualifier(focus)}."


def _qualifier(candidate: CandidateVerdict) -> str:
    by, checks, people = candidate.decided_by, candidate.checks, candidate.people
    if "people" in by and people and not people.blind:
        return ", by votes that were not blind"
    is_by_model = "judge" in by or ("checks" in by and checks and checks.model_labelled)
    return ", by model-labelled evidence" if is_by_model else ""


def _open_verdicts(candidate: CandidateVerdict) -> list[ChecksVerdict | VotesVerdict]:
    verdicts = (getattr(candidate, criterion) for criterion in candidate.decided_by)
    return [verdict for verdict in verdicts if verdict and verdict.verdict == "undecided"]


def _needs(candidate: CandidateVerdict) -> str:
    """What would settle it, if more of the same would."""
    unsettled, people = _open_verdicts(candidate), candidate.people
    if any(verdict.reason not in ("few_votes", "few_cases") for verdict in unsettled):
        return ""
    cases = max((verdict.more_cases or 0 for verdict in unsettled), default=0)
    return _amounts(people.more_votes if people and people in unsettled else None, cases)


def _amounts(votes: int | None, cases: int | None) -> str:
    amounts = [
        counted(amount, noun) for amount, noun in ((votes, "more vote"), (cases, "more case")) if amount
    ]
    return " and ".join(amounts)


def _sentences(decision: SuiteDecision, focus: CandidateVerdict) -> Iterator[str]:
    if decision.choice or decision.queue or len(decision.candidates) == 1:
        yield from _findings(focus)
    if focus.verdict == "undecided":
        yield from _outlook(decision, focus)
    for other in decision.candidates:
        if other.verdict == "no" and len(decision.candidates) > 1:
            against = (name for name in other.decided_by if getattr(other, name).verdict == "no")
            yield f"{other.label} is ruled out by {listed([_CRITERIA[name] for name in against])}."
    if decision.choice and (cheaper := decision.candidate(next(iter(decision.queue), None))):
        settles = f": about {needs} should settle it" if (needs := _needs(cheaper)) else ""
        yield f"{cheaper.label} is still open, and would be chosen if it passed{settles}."


def _findings(candidate: CandidateVerdict) -> Iterator[str]:
    facts, checks = [_saving(candidate.saving)], candidate.checks
    if checks and checks.total and checks.is_agreement:
        facts.append(f"agrees with the current one on {checks.passed:,} of {counted(checks.total, 'case')}")
    elif checks and checks.rate is not None and checks.current_rate is not None:
        facts.append(
            f"passes the checks on {percent(checks.rate)} of cases against {percent(checks.current_rate)}"
        )
    if candidate.same and not (checks and checks.is_agreement):
        both = counted(candidate.same + candidate.differing, "case")
        facts.append(f"gave the same answer on {candidate.same:,} of {both}")
    if known := list(filter(None, facts)):
        yield f"It {listed(known)}."
    for criterion, voter in (("people", "People"), ("judge", "The judge (model-labelled)")):
        verdict = getattr(candidate, criterion) if criterion in candidate.decided_by else None
        if verdict and verdict.share is not None and verdict.votes:
            yield f"{voter} preferred it {percent(verdict.share)} of the time. {_bound(verdict)}"
        elif verdict and verdict.share is not None and verdict.verdict != "undecided":
            yield (
                "No vote was needed: with the same answer as a tie and a failure as a loss, it wins "
                f"{percent(verdict.share)} of the time. {_bound(verdict)}"
            )


def _bound(verdict: VotesVerdict) -> str:
    side, share = (
        ("at best", verdict.share_upper) if verdict.verdict == "no" else ("at worst", verdict.share_lower)
    )
    shown, needed = _rounded(share, side), percent(verdict.share_needed)
    if abs(share - verdict.share_needed) < 0.015:  # whole numbers could put it on the wrong side
        shown, needed = f"{share:.1%}", f"{verdict.share_needed:.2%}"
    return f"In the long run that is {side} {shown}, and it needs {needed}."


def _rounded(share: float, bound: str) -> str:
    """Outwards, so that a bound claims no more than was shown."""
    return f"{(math.ceil if bound == 'at best' else math.floor)(100 * share)}%"


def _saving(saving: float | None) -> str:
    if not saving:
        return "" if saving is None else "costs the same"
    change = round(100 * saving, 6)
    return f"costs {math.floor(change)}% less" if saving > 0 else f"costs {math.ceil(-change):,}% more"


def _outlook(decision: SuiteDecision, candidate: CandidateVerdict) -> Iterator[str]:
    unsettled = _open_verdicts(candidate)
    if not_run := max((verdict.not_run for verdict in unsettled), default=0):
        yield _not_run(not_run)
    if candidate.checks and candidate.checks in unsettled:
        yield _checks_outlook(candidate.checks)
    if "judge" in candidate.decided_by and not (candidate.judge and candidate.judge.votes):
        yield "The judge has not compared these two yet."
    for verdict in unsettled:
        margin = verdict.margin_for_yes
        if isinstance(verdict, VotesVerdict) and margin is not None and margin <= WIDEST_USEFUL_MARGIN:
            voter = _CRITERIA["judge" if isinstance(verdict, JudgeVerdict) else "people"]
            yield f"With a margin of {margin:,} points, {voter} would say yes."
    if candidate.people in unsettled and candidate.name == decision.under_review:
        yield from _review_outlook(candidate)


def _checks_outlook(checks: ChecksVerdict) -> str:
    if checks.reason == "few_cases":
        hopeless = "" if checks.more_cases else " It is too close to your margin for more cases to settle it."
        return f"With a check margin of {checks.margin_for_yes} points, the checks would say yes.{hopeless}"
    return {
        "no_cases": "No case gives the checks anything to compare with.",
        "probably_wrong": "Neither passes a tenth of the cases, so the checks are probably wrong.",
    }.get(checks.reason or "", "")


def _review_outlook(candidate: CandidateVerdict) -> Iterator[str]:
    if candidate.same:
        yield f"Only the {candidate.differing:,} that differ need a person."
    if candidate.read_by_name:
        yield _names_were_read(candidate.read_by_name)
    elif candidate.people and not candidate.people.votes:
        yield what_votes_can_show(candidate.same, candidate.differing)


def _names_were_read(cases: int) -> str:
    return (
        f"You have read who wrote the answers to {counted(cases, 'case')} without a vote, so those go to "
        "other voters. If there are none, you can accept a verdict that is labelled as not blind."
    )


@lru_cache(maxsize=64)
def what_votes_can_show(same: int, differing: int) -> str:
    planned = [votes for votes in _PLANNED_VOTES if votes <= differing] or [differing]
    (fewest, share), *more = (
        (votes, _rounded(betting.worst_share_if_equal(votes, same / (same + differing)), "at worst"))
        for votes in planned
    )
    first = (
        f"If the two are equal, {counted(fewest, 'vote')} would show that at worst the candidate is "
        f"preferred {share} of the time."
    )
    later = listed([f"{share} after {votes} votes" for votes, share in more]) if more else ""
    return f"{first} That rises to {later}." if later else first


def count_lines(verdict: VotesVerdict) -> list[str]:
    """What a verdict on one suite rests on, and what would settle it."""
    counts = {
        "the same answer": verdict.same,
        "no usable answer": verdict.forfeits,
        "a skip": verdict.skipped,
    }
    record = f"won {verdict.wins:,}, tied {verdict.ties:,} and lost {verdict.losses:,}"
    others = "".join(f"; {counted(cases, 'case')} had {what}" for what, cases in counts.items() if cases)
    lines = [f"In the votes that count it {record}{others}."]
    if verdict.verdict == "undecided":
        needs = _amounts(verdict.more_votes, verdict.more_cases)
        lines.append(
            _not_run(verdict.not_run) if verdict.not_run else needs and f"About {needs} should settle it."
        )
        lines += [_ahead(verdict.votes_ahead, "them")] * bool(verdict.votes_ahead)
    lines += _vote_notes(verdict, "the candidate")
    lines += [f"This is attempt {verdict.attempt}."] * (verdict.attempt > 1)
    return lines + ["These votes were not blind."] * (not verdict.blind)


def _not_run(cases: int) -> str:
    return f"{counted(cases, 'case')} cannot be counted yet, since an answer or a grade is missing."


def _ahead(votes: int, subject: str) -> str:
    return f"{counted(votes, 'vote')} on {subject} will count once the cases before them have a vote too."


def review_outlook(trial: Trial, read_by_name: int) -> str:
    """It names nobody, and rests on nothing that an open review changes."""
    pairing, people = trial.pairing, trial.people
    if trial.conclusion != "undecided" or people.conclusion != "undecided":
        return "The suite's question needs no more votes. Its Decision tab has the answer."
    if not trial.goes_by_people:
        return "People's votes do not decide this suite's question. They are shown beside its verdict."
    if read_by_name:
        return f"{_names_were_read(read_by_name)} The Decision tab offers that."
    if not people.lacking:
        return "No case that differs lacks a vote. The Decision tab says what would settle the question."
    needed = f"It needs {percent(betting.share_needed(people.margin))}."
    return f"{what_votes_can_show(len(pairing.same), len(pairing.differences))} {needed}"


def _notes(decision: SuiteDecision) -> Iterator[str]:
    if decision.waiting_votes:
        yield f"Not counted yet: {counted(decision.waiting_votes, 'vote')} in reviews that are still open."
    if decision.choice and len(decision.candidates) > 1:
        yield "Picking from several candidates on the same cases makes a wrong yes somewhat likelier than 5%."
    for candidate in decision.candidates:
        verdicts = [verdict for name in candidate.decided_by if (verdict := getattr(candidate, name))]
        if (attempt := max((verdict.attempt for verdict in verdicts), default=1)) > 1:
            yield (
                f"This is attempt {attempt} for {candidate.label}, since the cases, answers, checks or "
                "margin have changed. The 5% chance of a wrong yes holds for one attempt."
            )
        if checks := candidate.checks:
            yield from _check_notes(checks.left_out, checks.model_labelled)
        if checks and checks.look > 1:
            yield "Cases were added after an earlier look at these answers, so the checks ask for more proof."
        if candidate.people and candidate.people.votes_ahead and candidate.people.verdict == "undecided":
            yield _ahead(candidate.people.votes_ahead, candidate.label)
        for verdict in verdicts:
            if isinstance(verdict, VotesVerdict):
                yield from _vote_notes(verdict, candidate.label)


def _vote_notes(verdict: VotesVerdict, candidate: str) -> Iterator[str]:
    if verdict.both_failed:
        yield (
            f"Neither {candidate} nor the current one answered {counted(verdict.both_failed, 'case')}. "
            "Those count against a yes and against a no, so mend or remove them."
        )
    if verdict.after_reveal:
        yield (
            f"{verdict.after_reveal:,} of the {counted(verdict.votes, 'vote')} on {candidate} came after an "
            "earlier review had named one of the two answers, which the voter may have recognised."
        )


def _check_notes(left_out: int, model_labelled: bool) -> Iterator[str]:
    if left_out:
        yield f"The checks leave out {counted(left_out, 'case')} with no expected value."
    if model_labelled:
        yield "The pass rates are model-labelled: a model graded the rubric."


def checks_cell(checks: ChecksVerdict) -> str:
    if checks.rate is None:
        return "no result"
    lower, upper = (
        f"{points:+d}" for points in (math.floor(100 * checks.lower), math.ceil(100 * checks.upper))
    )
    return f"{percent(checks.rate)} {'agree' if checks.is_agreement else 'pass'}, {lower} to {upper} points"


def votes_cell(verdict: VotesVerdict) -> str:
    if verdict.share is None or not (verdict.votes or verdict.verdict != "undecided"):
        return "no votes yet"
    same = f", {verdict.same:,} the same" if verdict.same else ""
    cell = f"{percent(verdict.share)} preferred; {counted(verdict.votes, 'vote')}{same}"
    if isinstance(verdict, JudgeVerdict) and verdict.shared_with_people:
        return f"{cell}; agrees with people on {verdict.agrees:,} of {verdict.shared_with_people:,}"
    return cell if verdict.blind else f"{cell}; not blind"


def cost_cell(per_1000: float | None) -> str:
    return UNKNOWN if per_1000 is None else cost(Decimal(str(per_1000)))


def time_cell(measured: Measured) -> str:
    return UNKNOWN if measured.p95_ms is None else seconds(measured.p95_ms)


def criterion_titles(decision: SuiteDecision) -> dict[str, str]:
    """Of the criteria that some candidate has a result for."""
    by_model = any(candidate.checks and candidate.checks.model_labelled for candidate in decision.candidates)
    is_blind = all(candidate.people.blind for candidate in decision.candidates if candidate.people)
    titles = {
        "checks": "Checks" + " (model-labelled)" * by_model,
        "people": "Blind votes" if is_blind else "Votes (not blind)",
        "judge": "Judge (model-labelled)",
    }
    used = [name for name in titles if any(getattr(candidate, name) for candidate in decision.candidates)]
    return {name: titles[name] for name in used}


def criterion_cell(decision: SuiteDecision, candidate: CandidateVerdict, criterion: str) -> str:
    verdict = getattr(candidate, criterion)
    if isinstance(verdict, ChecksVerdict):
        return checks_cell(verdict)
    is_empty = verdict is None or (not verdict.votes and verdict.verdict == "undecided")
    if is_empty and (verdict is None or candidate.name not in decision.queue):
        return "not asked" if criterion == "judge" else "not needed"
    return votes_cell(verdict)


def margins_in_words(decision: SuiteDecision) -> str:
    titles = criterion_titles(decision)
    allowed = [f"{decision.check_margin:g} points of pass rate"] * ("checks" in titles)
    if titles.keys() - {"checks"}:
        allowed.append(f"being preferred only {percent(betting.share_needed(decision.margin))} of the time")
    return f"The dashed line is the most that you accept to lose: {', or '.join(allowed)}."


def decision_table(decision: SuiteDecision) -> Table:
    titles, current = criterion_titles(decision), decision.current_figures

    def figures(measured: Measured) -> list[str]:
        return [cost_cell(measured.cost_per_1000_usd), time_cell(measured), f"{measured.failures:,}"]

    rates = (candidate.checks.current_rate for candidate in decision.candidates if candidate.checks)
    own = {"checks": next((f"{percent(rate)} pass" for rate in rates if rate is not None), "")}
    rows = [[current.label, "current", *(own.get(name, "") for name in titles), *figures(current)]]
    for candidate in decision.candidates:
        cells = (criterion_cell(decision, candidate, name) for name in titles)
        rows.append([candidate.label, candidate.verdict, *cells, *figures(candidate)])
    return ["Contestant", "Verdict", *titles.values(), "1,000 answers", "p95 time", "Failures"], rows


def weakness_lines(decision: SuiteDecision) -> Iterator[str]:
    for candidate in decision.candidates:
        for by in ("checks", "people"):
            if weak := [
                f"{found.category} (worse on {found.worse:,} of {found.cases:,}, better on {found.better:,})"
                for found in candidate.weak_categories
                if found.by == by
            ]:
                yield f"By {_CRITERIA[by]}, {candidate.label} did worse in: {'; '.join(weak)}."


def check_table(report: CheckReport) -> Table:
    rows = [
        [
            rate.name,
            f"{rate.passed:,} of {rate.total:,}",
            UNKNOWN if rate.rate is None else f"{rate.rate:.1%}",
            f"{rate.lower:.1%} to {rate.upper:.1%}",
            cost_cell(rate.cost_per_1000_usd),
        ]
        for rate in report.contestants
    ]
    return [
        "Contestant",
        "Passed",
        "Rate" + " (model-labelled)" * report.model_labelled,
        "95% interval",
        "1,000 answers",
    ], rows


def check_lines(report: CheckReport) -> Iterator[str]:
    if report.minimum is not None:
        least = f"at least {100 * report.minimum:g}%"
        yield (
            f"{report.choice} is the cheapest that passes {least}."
            if report.choice
            else f"None passes {least}."
        )
    if report.expected_from:
        yield f"The rates show agreement with {report.expected_from}, whose outputs are the expected values."
    yield from _check_notes(report.left_out, report.model_labelled)
    for rate in report.contestants:
        if rate.not_run:
            yield (
                f"Not counted for {rate.name}: {counted(rate.not_run, 'case')} without an answer or a grade, "
                "through no fault of its own."
                + " It cannot be chosen until it has them."
                * bool(report.minimum)
            )
