"""A decision as plain data, for the commands, the routes and the pages."""

from collections import Counter
from collections.abc import Collection
from typing import Literal

from pydantic import Field

from arena.core import Contestant
from arena.leaderboard.summaries import Summary
from arena.ranking.betting import Conclusion
from arena.suites.deciding.by_checks import ChecksVerdict, paired_grades, usd_per_1000
from arena.suites.deciding.by_votes import VotesVerdict, votes_verdict
from arena.suites.deciding.pairing import Count
from arena.suites.deciding.remembered import Criterion
from arena.suites.deciding.sheet import SheetColumn
from arena.suites.deciding.trials import Trial, Trials

MAX_WEAK_CATEGORIES = 5
_FEWEST_IN_A_CATEGORY = 5  # with fewer, its counts could tell a voter who wrote which answer


class Measured(Summary):
    """Null is unknown. Failures are the contestant's or its provider's, never those of a key or a budget."""

    name: str
    label: str
    answers: int
    failures: int
    cost_per_1000_usd: float | None
    p95_ms: int | None


class WeakCategory(Summary):
    """Only counts: with many categories, some look worse by chance."""

    category: str
    by: Literal["checks", "people"]
    worse: int
    better: int
    cases: int


class JudgeVerdict(VotesVerdict):
    model_labelled: Literal[True] = True
    agrees: int = Field(description="With people, out of `shared_with_people`.")
    shared_with_people: int


class CandidateVerdict(Measured):
    verdict: Conclusion
    decided_by: list[Criterion]
    saving: float | None = Field(description="A fraction of the current cost. Negative if it costs more.")
    checks: ChecksVerdict | None
    people: VotesVerdict | None
    judge: JudgeVerdict | None
    same: int = Field(description="Cases on which its output is the same as the current one's.")
    differing: int
    read_by_name: int = Field(description="Differing cases without a vote, whose names you have read.")
    needs_other_voters: bool = Field(description="The count waits at one of those.")
    weak_categories: list[WeakCategory]


class SuiteDecision(Summary):
    suite: str
    current: str
    choice: str | None = Field(description="The cheapest candidate whose verdict is yes.")
    candidates: list[CandidateVerdict]
    current_figures: Measured
    by: list[Criterion]
    margin: float
    check_margin: float
    judge: str | None
    queue: list[str] = Field(description="The candidates that are still open, the next one first.")
    under_review: str | None = Field(description="The candidate that a review now asks about.")
    waiting_votes: int = Field(description="In reviews that are still open, and not yet counted.")
    headline: str = ""
    sentences: list[str] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)

    def candidate(self, name: str | None) -> CandidateVerdict | None:
        return next((candidate for candidate in self.candidates if candidate.name == name), None)


def summarise_trials(trials: Trials, suite_name: str, named: Collection[str]) -> SuiteDecision:
    """`named` holds the answers whose names the reader knows. `words.explained` adds the sentences."""
    question = trials.question
    return SuiteDecision(
        suite=suite_name,
        current=trials.current.handle,
        choice=trials.choice.candidate.handle if trials.choice else None,
        candidates=[
            _candidate(trials, trial, () if question.allows_named else named) for trial in trials.each
        ],
        current_figures=_measured(trials, trials.current),
        by=list(trials.by),
        margin=question.margin,
        check_margin=question.check_margin,
        judge=trials.judge.name if trials.judge else None,
        queue=[trial.candidate.handle for trial in trials.queue],
        under_review=trials.under_review.candidate.handle if trials.under_review else None,
        waiting_votes=sum(shown.choice not in (None, "skip") for shown in trials.shown if not shown.ended_at),
    )


def peoples_verdict(trials: Trials, trial: Trial) -> VotesVerdict:
    voted = {trial.people.ballots.first[difference.key] for difference, _ in trial.people.voted}
    counted = [shown for shown in trials.shown if shown.choice not in (None, "skip") and shown.vote in voted]
    verdict = _verdict(trials, trial, trial.people, "people", not any(shown.names_read for shown in counted))
    after_reveal = sum(shown.after_reveal and not shown.names_read for shown in counted)
    return verdict.model_copy(update={"after_reveal": after_reveal})


def _verdict(trials: Trials, trial: Trial, count: Count, voter: str, blind: bool = True) -> VotesVerdict:
    terms = (trials.question.margin, trials.question.allows_named)
    attempt = trials.attempts.present(
        trials.current, trial.candidate, voter, terms, not count.pairing.not_run
    )
    return votes_verdict(count, attempt.number, blind)


def judges_verdict(trials: Trials, trial: Trial) -> JudgeVerdict | None:
    if trials.judge is None or trial.judge is None:
        return None
    if "judge" not in trials.by and not trial.judge.all_scores() and trial.pairing.differences:
        return None
    people, judge = dict(trial.people.all_scores()), trial.judge.all_scores()
    shared = [people[at] == score for at, score in judge if at in people]
    verdict = _verdict(trials, trial, trial.judge, trials.judge.id)
    return JudgeVerdict(**dict(verdict), agrees=sum(shared), shared_with_people=len(shared))


def _measured(trials: Trials, contestant: Contestant) -> Measured:
    column = trials.sheet.column(contestant)
    return Measured(
        name=contestant.handle,
        label=contestant.label,
        answers=column.answers,
        failures=column.failures,
        cost_per_1000_usd=usd_per_1000(column),
        p95_ms=column.p95_ms,
    )


def _candidate(trials: Trials, trial: Trial, named: Collection[str]) -> CandidateVerdict:
    is_voted_on = trial.goes_by_people or trial.people.lacking < len(trial.pairing.differences)
    read, waits_at = trial.people.read_by_name(named), trial.people.next_difference
    return CandidateVerdict(
        **dict(_measured(trials, trial.candidate)),
        verdict=trial.conclusion,
        decided_by=list(trial.conclusions),
        saving=_saving(*map(trials.sheet.column, (trials.current, trial.candidate))),
        checks=trial.checks,
        people=peoples_verdict(trials, trial) if is_voted_on else None,
        judge=judges_verdict(trials, trial),
        same=len(trial.pairing.same),
        differing=len(trial.pairing.differences),
        read_by_name=len(read),
        needs_other_voters=trial.people.conclusion == "undecided" and bool(waits_at and waits_at.key in read),
        weak_categories=_weak_categories(trials, trial),
    )


def _saving(current: SheetColumn, candidate: SheetColumn) -> float | None:
    was, would_be = current.cost_per_1000, candidate.cost_per_1000
    return float(1 - would_be / was) if was and would_be is not None else None


def _weak_categories(trials: Trials, trial: Trial) -> list[WeakCategory]:
    by_people = Counter((trial.pairing.cases[at].category, score) for at, score in trial.people.all_scores())
    found = _weak(by_people, "people")
    if trial.checks:
        found += _weak(
            trials.sheet.kept(paired_grades, trials.current, trial.candidate).by_category, "checks"
        )
    return sorted(found, key=lambda weak: (weak.better - weak.worse, weak.category))[:MAX_WEAK_CATEGORIES]


def _weak(scores: Counter[tuple[str | None, float]], by: Literal["checks", "people"]) -> list[WeakCategory]:
    return [
        WeakCategory(category=category, by=by, worse=worse, better=better, cases=cases)
        for category in {category for category, _ in scores if category}
        for worse, level, better in [(scores[category, score] for score in (0, 0.5, 1))]
        if worse > better and (cases := worse + level + better) >= _FEWEST_IN_A_CATEGORY
    ]
