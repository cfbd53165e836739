"""What the votes on a suite show. People and each judge have a board of their own."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, func, select

from arena.core import Contestant
from arena.leaderboard import Leaderboard, Switch, VoteKind, board_of, judge_switch, likely_switch
from arena.leaderboard.figures import Figures, read_figures
from arena.leaderboard.selection import Selection
from arena.leaderboard.switch import switch_of
from arena.leaderboard.words import counted
from arena.ranking import DEFAULT_MARGIN
from arena.ranking.agreement import Agreement, agreement_within
from arena.store.tables import changes, judgements, votes
from arena.suites.answers import PairVote, comparisons_of, is_peoples_vote, peoples_votes
from arena.suites.caveats import caveats
from arena.suites.deciding.attempts import Attempts
from arena.suites.deciding.by_votes import read_by_name, verdict_of
from arena.suites.deciding.decision import SuiteDecision, judges_verdict, peoples_verdict, summarise_trials
from arena.suites.deciding.remembered import Question, question_of
from arena.suites.deciding.sheet import Sheet
from arena.suites.deciding.trials import Trials, read_trials
from arena.suites.deciding.words import count_lines, explained
from arena.suites.hidden_calls import hidden_comparisons_of
from arena.suites.judging.judge_diagnostics import JudgeDiagnostics, diagnose_judges, scores_of
from arena.suites.judging.judges import Judge
from arena.suites.review.reviews import waiting_votes
from arena.suites.storage import Suite, suite_by_id


@dataclass(frozen=True)
class Entrant:
    contestant: Contestant
    answers: int
    figures: Figures


@dataclass(frozen=True)
class BoardResult:
    board: Leaderboard
    switch: Switch | None  # the one that the suite's question is about, or else the likeliest one


@dataclass(frozen=True)
class _Boards:
    entrants: dict[int, Entrant]
    votes: list[PairVote]
    agreement: Agreement | None
    people: Leaderboard
    judges: list[tuple[JudgeDiagnostics, Leaderboard]]
    caveats: list[str]


@dataclass(frozen=True)
class SuiteResults:
    suite: Suite
    margin: float
    question: Question | None
    decision: SuiteDecision | None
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


def read_results(
    connection: Connection, sheet: Sheet, margin: float | None, reader_id: str
) -> tuple[SuiteResults, Attempts | None]:
    """The caller stores the attempts."""
    suite, boards = suite_by_id(connection, sheet.suite_id), _kept_boards(connection, sheet)
    question = question_of(connection, suite)
    points = margin if margin is not None else question.margin if question else DEFAULT_MARGIN
    trials = read_trials(connection, sheet, question.with_(margin=points)) if question else None

    def result(board: Leaderboard, judge: Judge | None) -> BoardResult:
        if trials:
            pair = trials.question.with_(candidates=(trials.focus.candidate.full_id,))
            return BoardResult(board, counted_switch(connection, sheet, board, pair, judge)[0])
        rivals = likely_switch(board)
        return BoardResult(board, judge_switch(board, *rivals, points) if rivals else None)

    results = SuiteResults(
        suite,
        points,
        question,
        _decision(trials, suite, read_by_name(connection, reader_id), boards) if trials else None,
        boards.entrants,
        result(boards.people, None),
        boards.votes,
        boards.agreement,
        waiting_votes(connection, suite.id),
        [(diagnostics, result(board, diagnostics.judge)) for diagnostics, board in boards.judges],
    )
    return results, trials.attempts if trials else None


def counted_switch(
    connection: Connection, sheet: Sheet, board: Leaderboard, question: Question, judge: Judge | None
) -> tuple[Switch, Attempts]:
    """The decision's own verdict on the question's one candidate, by people or by this judge."""
    if judge:
        question = question.with_(judge=judge.contestant.full_id, criteria=judge.criteria)
    trials = read_trials(connection, sheet, question)
    (trial,) = trials.each
    count = trial.judge if judge and trial.judge else trial.people
    summary = (judge and judges_verdict(trials, trial)) or peoples_verdict(trials, trial)
    found = verdict_of(count, summary)
    record = board.board.head_to_head(trial.candidate.handle, trials.current.handle)
    switch = switch_of(
        board, trials.current, trial.candidate, question.margin, found, record, count_lines(summary)
    )
    return switch, trials.attempts


def _decision(trials: Trials, suite: Suite, named: set[str], boards: _Boards) -> SuiteDecision:
    notes = [trials.sheet.problem or "", *boards.caveats]
    if further := len(trials.sheet.cases) - trials.sheet.kept(_conversations):
        notes.append(
            "A verdict counts one case of each conversation, which leaves out "
            f"{counted(further, 'case')}. Cases are of one conversation if they share a trace or session id, "
            "or if one continues another."
        )
    if suite.model_written:
        notes.append("This suite holds model-written cases, which may not be like yours.")
    for diagnostics, _ in boards.judges:
        if diagnostics.judge == trials.judge:
            notes += [f"About the judge: {line}" for line in (*diagnostics.faults, *diagnostics.warnings)]
    return explained(summarise_trials(trials, suite.name, named), list(filter(None, notes)))


def _conversations(sheet: Sheet) -> int:
    return len({case.conversation for case in sheet.cases})


def _kept_boards(connection: Connection, sheet: Sheet) -> _Boards:
    judged = select(func.count()).select_from(judgements).scalar_subquery()
    state = connection.execute(select(changes.c.votes_added, changes.c.votes_altered, judged)).one()
    return sheet.kept_while("boards", tuple(state), lambda: _read_boards(connection, sheet))


def _read_boards(connection: Connection, sheet: Sheet) -> _Boards:
    suite_id = sheet.suite_id
    figures: Mapping[int, Figures] = sheet.kept_while(
        "figures", None, lambda: read_figures(connection, Selection(), hidden_comparisons_of(suite_id))
    )
    columns = sorted(sheet.columns.values(), key=lambda column: column.contestant.label)
    entrants = {
        column.id: Entrant(column.contestant, column.answers, figures.get(column.id, Figures()))
        for column in columns
        if column.answers
    }
    named = {key: entrant.contestant for key, entrant in entrants.items()}

    def board(kind: VoteKind, its_votes: ColumnElement[bool]) -> Leaderboard:
        return board_of(connection, kind, its_votes, figures, named)

    cast, of_suite = (
        peoples_votes(connection, suite_id, sheet.answers),
        votes.c.comparison_id.in_(comparisons_of(suite_id)),
    )
    judges = [
        (diagnostics, board("model", of_suite & (votes.c.judge_id == diagnostics.judge.id)))
        for diagnostics in diagnose_judges(connection, suite_id, sheet.answers, cast)
    ]
    notes = sheet.kept_while("caveats", None, lambda: caveats(connection, suite_id))
    people = board("blind", is_peoples_vote(suite_id))
    return _Boards(entrants, cast, agreement_within(scores_of(cast)), people, judges, notes)
