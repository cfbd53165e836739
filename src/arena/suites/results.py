"""What the votes on a suite show. People and each judge have a board of their own."""

from collections import Counter
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection

from arena.core import Contestant, name_all
from arena.leaderboard import Leaderboard, Switch, VoteKind, board_of, judge_switch, likely_switch
from arena.leaderboard.figures import Figures, read_figures
from arena.leaderboard.selection import Selection
from arena.ranking.agreement import Agreement, agreement_within
from arena.store import Database
from arena.store.tables import votes
from arena.suites.answers import (
    PairVote,
    comparisons_of,
    contestants_of,
    is_peoples_vote,
    peoples_votes,
    stored_answers,
)
from arena.suites.hidden_calls import hidden_comparisons_of
from arena.suites.judge_diagnostics import JudgeDiagnostics, diagnose_judges, scores_of
from arena.suites.judging import Judge
from arena.suites.reviews import end_abandoned_reviews, waiting_votes
from arena.suites.storage import Suite, suite_by_id


@dataclass(frozen=True)
class Entrant:
    contestant: Contestant
    answers: int
    figures: Figures


@dataclass(frozen=True)
class BoardResult:
    board: Leaderboard
    switch: Switch | None  # the audition's, or else the likeliest one


@dataclass(frozen=True)
class SuiteResults:
    suite: Suite
    entrants: dict[int, Entrant]  # by contestant id, in order of name
    people: BoardResult
    votes: list[PairVote]
    agreement: Agreement | None  # between people
    waiting: dict[str, int]  # by voter, the choices of open reviews, which are in none of this
    judges: list[tuple[JudgeDiagnostics, BoardResult]]

    @property
    def voters(self) -> int:
        return len({vote.voter_id for vote in self.votes})

    def of_judge(self, judge: Judge) -> tuple[JudgeDiagnostics, BoardResult] | None:
        return next((judged for judged in self.judges if judged[0].judge.id == judge.id), None)


async def fresh_results(database: Database, suite_id: str, margin: float) -> SuiteResults:
    await database.write(end_abandoned_reviews)
    return await database.read(_read_results, suite_id, margin)


def _read_results(connection: Connection, suite_id: str, margin: float) -> SuiteResults:
    suite, answers = suite_by_id(connection, suite_id), stored_answers(connection, suite_id)
    counts = Counter(answer.contestant_id for answer in answers.values())
    figures = read_figures(connection, Selection(), hidden_comparisons_of(suite_id))
    names = sorted(
        name_all(contestants_of(connection, answers.values())).items(), key=lambda item: item[1].label
    )
    entrants = {key: Entrant(named, counts[key], figures.get(key, Figures())) for key, named in names}

    def result(kind: VoteKind, its_votes: ColumnElement[bool]) -> BoardResult:
        board = board_of(
            connection,
            kind,
            its_votes,
            figures,
            {key: entrant.contestant for key, entrant in entrants.items()},
        )
        rivals = likely_switch(board)
        if suite.audition:
            current, candidate = (entrants.get(key) for key in suite.audition)
            rivals = (current.contestant, candidate.contestant) if current and candidate else None
        return BoardResult(board, judge_switch(board, *rivals, margin) if rivals else None)

    cast = peoples_votes(connection, suite_id, answers)
    of_suite = votes.c.comparison_id.in_(comparisons_of(suite_id))
    return SuiteResults(
        suite,
        entrants,
        result("blind", is_peoples_vote(suite_id)),
        cast,
        agreement_within(scores_of(cast)),
        waiting_votes(connection, suite_id),
        [
            (diagnostics, result("model", of_suite & (votes.c.judge_id == diagnostics.judge.id)))
            for diagnostics in diagnose_judges(connection, suite_id, answers, cast)
        ],
    )
