"""What the votes on a suite show. People and each judge have a board of their own."""

from collections import Counter
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection

from arena.core import Contestant, name_all
from arena.leaderboard import Kind, Leaderboard, Switch, board_of, judge_switch, likely_switch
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
from arena.suites.covers import covers_of
from arena.suites.endings import end_abandoned_sittings
from arena.suites.judging import Judge
from arena.suites.saved import Suite, suite_by_id
from arena.suites.scrutiny import Scrutiny, scores_of, scrutinise_judges
from arena.suites.sittings import waiting_votes


@dataclass(frozen=True)
class Entrant:
    contestant: Contestant
    answers: int
    figures: Figures


@dataclass(frozen=True)
class Result:
    board: Leaderboard
    switch: Switch | None  # the audition's, or else the likeliest one


@dataclass(frozen=True)
class Findings:
    suite: Suite
    entrants: dict[int, Entrant]  # by contestant id, in order of name
    people: Result
    votes: list[PairVote]
    agreement: Agreement | None  # between people
    waiting: dict[str, int]  # by voter, the choices of open sittings, which are in none of this
    judges: list[tuple[Scrutiny, Result]]

    @property
    def voters(self) -> int:
        return len({each.voter_id for each in self.votes})

    def of_judge(self, judge: Judge) -> tuple[Scrutiny, Result] | None:
        return next((each for each in self.judges if each[0].judge.id == judge.id), None)


async def fresh_findings(database: Database, suite_id: str, margin: float) -> Findings:
    await database.write(end_abandoned_sittings)
    return await database.read(_read_findings, suite_id, margin)


def _read_findings(connection: Connection, suite_id: str, margin: float) -> Findings:
    suite, answers = suite_by_id(connection, suite_id), stored_answers(connection, suite_id)
    counts = Counter(each.contestant_id for each in answers.values())
    figures = read_figures(connection, Selection(), covers_of(suite_id))
    names = sorted(
        name_all(contestants_of(connection, answers.values())).items(), key=lambda each: each[1].label
    )
    entrants = {key: Entrant(named, counts[key], figures.get(key, Figures())) for key, named in names}

    def result(kind: Kind, its_votes: ColumnElement[bool]) -> Result:
        board = board_of(
            connection, kind, its_votes, figures, {key: each.contestant for key, each in entrants.items()}
        )
        rivals = likely_switch(board)
        if suite.audition:
            current, candidate = (entrants.get(each) for each in suite.audition)
            rivals = (current.contestant, candidate.contestant) if current and candidate else None
        return Result(board, judge_switch(board, *rivals, margin) if rivals else None)

    cast = peoples_votes(connection, suite_id, answers)
    of_suite = votes.c.comparison_id.in_(comparisons_of(suite_id))
    return Findings(
        suite,
        entrants,
        result("blind", is_peoples_vote(suite_id)),
        cast,
        agreement_within(scores_of(cast)),
        waiting_votes(connection, suite_id),
        [
            (each, result("model", of_suite & (votes.c.judge_id == each.judge.id)))
            for each in scrutinise_judges(connection, suite_id, answers, cast)
        ],
    )
