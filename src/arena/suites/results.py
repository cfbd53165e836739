"""The ratings that the votes on a suite give. People and each judge have a board of their own."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, exists, func, select

from arena.checks import CheckSet
from arena.core import Contestant
from arena.deciding import Decision, Question
from arena.leaderboard import Leaderboard, VoteKind, board_of
from arena.leaderboard.figures import Figures, read_figures
from arena.leaderboard.selection import Selection
from arena.ranking.agreement import Agreement, agreement_within
from arena.store.tables import changes, responses, turns, votes
from arena.suites.answers import PairVote, comparisons_of, is_peoples_vote, peoples_votes, stored_answers
from arena.suites.hidden_calls import hidden_comparisons_of
from arena.suites.judging.judge_diagnostics import (
    JudgeDiagnostics,
    diagnose_judges,
    has_judgements,
    scores_of,
)
from arena.suites.judging.judges import Judge
from arena.suites.memory import Memory, revision_of
from arena.suites.storage import Suite, is_answer_in
from arena.suites.versions import Roster, Version


@dataclass(frozen=True)
class Entrant:
    contestant: Contestant
    answers: int
    figures: Figures


@dataclass(frozen=True)
class Boards:
    entrants: dict[int, Entrant]  # by contestant id, in order of name
    people: Leaderboard
    votes: list[PairVote]
    agreement: Agreement | None  # between people
    judges: list[tuple[JudgeDiagnostics, Leaderboard]]

    @property
    def voters(self) -> int:
        return len({vote.voter_id for vote in self.votes})

    def of_judge(self, judge: Judge) -> tuple[JudgeDiagnostics, Leaderboard] | None:
        return next((judged for judged in self.judges if judged[0].judge.id == judge.id), None)


@dataclass(frozen=True)
class SuiteResults:
    """All that a suite's pages and its report show."""

    suite: Suite
    roster: Roster
    question: Question | None
    checks: CheckSet  # the question's, or else those that the suite was last given
    decision: Decision | None
    boards: Boards
    margin: float  # of the boards
    waiting: dict[str, int]  # by voter, the choices of open reviews, which are in none of this
    versions: list[Version]

    @property
    def answered(self) -> list[Contestant]:
        """Those that a question can name without a call: each present version, and any that it names now."""
        named = self.question.named if self.question else ()
        contestants = (entrant.contestant for entrant in self.boards.entrants.values())
        return [each for each in contestants if each.full_id in named or self.roster.is_present(each)]


def boards_of(connection: Connection, memory: Memory, roster: Roster) -> Boards:
    suite_id, names = roster.suite_id, [contestant.handle for contestant in roster.contestants.values()]
    counters = connection.execute(select(changes.c.votes_added, changes.c.votes_altered)).one()
    state = (*counters, revision_of(connection, suite_id).votes, *names, roster.shown)
    return memory.kept(
        connection, suite_id, "boards", lambda: _read_boards(connection, memory, roster), state
    )


def _read_boards(connection: Connection, memory: Memory, roster: Roster) -> Boards:
    suite_id = roster.suite_id
    counts, figures = memory.kept(connection, suite_id, "figures", lambda: _figures(connection, suite_id))
    entrants = {
        key: Entrant(contestant, counts[key], figures.get(key, Figures()))
        for key, contestant in sorted(roster.contestants.items(), key=lambda entry: entry[1].label)
        if key in counts and key in roster.shown
    }

    def board(kind: VoteKind, its_votes: ColumnElement[bool]) -> Leaderboard:
        return board_of(connection, kind, its_votes, figures, roster.contestants)

    of_suite = votes.c.comparison_id.in_(comparisons_of(suite_id))
    is_voted_on = connection.execute(select(exists().where(of_suite) | has_judgements(suite_id))).scalar()
    answers = stored_answers(connection, suite_id) if is_voted_on else {}
    cast = peoples_votes(connection, suite_id, answers)
    judges = [
        (diagnostics, board("model", of_suite & (votes.c.judge_id == diagnostics.judge.id)))
        for diagnostics in diagnose_judges(connection, suite_id, answers, cast)
    ]
    return Boards(
        entrants, board("blind", is_peoples_vote(suite_id)), cast, agreement_within(scores_of(cast)), judges
    )


def _figures(connection: Connection, suite_id: str) -> tuple[Mapping[int, int], Mapping[int, Figures]]:
    """By contestant: how many answers it has finished, and its cost and speed."""
    finished = select(responses.c.contestant_id, func.count()).join(turns)
    finished = finished.where(is_answer_in(suite_id), responses.c.status == "completed")
    counts = {row[0]: row[1] for row in connection.execute(finished.group_by(responses.c.contestant_id))}
    return counts, read_figures(connection, Selection(), hidden_comparisons_of(suite_id))
