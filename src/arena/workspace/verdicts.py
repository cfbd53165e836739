"""The verdict on one pair: by all votes, by one judge's, or on one suite."""

from dataclasses import dataclass, replace

from arena.calls import ModelDirectory
from arena.errors import InvalidInputError
from arena.leaderboard import (
    Leaderboard,
    Leaderboards,
    Selection,
    Switch,
    find_contestant,
    judge_switch,
    with_estimated_saving,
)
from arena.ranking import DEFAULT_MARGIN
from arena.store import Database
from arena.suites import scoped_verdicts, suite_by_name
from arena.workspace.decisions import Decisions
from arena.workspace.operations import Operations


@dataclass(frozen=True)
class VerdictRequest:
    current: str
    candidate: str
    selection: Selection
    margin: float | None = None  # by default the usual one, or that of the suite's question
    suite: str | None = None
    judge: str | None = None


class Verdicts(Operations):
    def __init__(
        self, database: Database, directory: ModelDirectory, boards: Leaderboards, decisions: Decisions
    ) -> None:
        super().__init__(database)
        self._directory, self._boards, self._decisions = directory, boards, decisions

    async def between(self, request: VerdictRequest) -> tuple[Leaderboard, Switch]:
        selection = replace(request.selection, kind="model") if request.judge else request.selection
        if (request.suite or request.judge) and selection not in (Selection("blind"), Selection("model")):
            raise InvalidInputError(
                "--suite and --judge do not go with --voter, --task, --period, --style or open votes."
            )
        request = replace(request, selection=selection)
        board, switch = await (
            self._on_suite(request, request.suite) if request.suite else self._overall(request)
        )
        return board, await with_estimated_saving(switch, board, self._directory)

    async def _on_suite(self, request: VerdictRequest, name: str) -> tuple[Leaderboard, Switch]:
        suite = await self._database.read(suite_by_name, name)
        results, sheet = (
            await self._decisions.results(suite.id, request.margin),
            await self._decisions.apply_checks(suite.id),
        )
        names, by_judge = (request.current, request.candidate), request.selection.kind == "model"
        board, switch, attempts = await self._database.read(
            scoped_verdicts.suite_switch, sheet, results, names, by_judge, request.judge
        )
        if attempts.new:
            await self._database.write(attempts.store)
        return board, switch

    async def _overall(self, request: VerdictRequest) -> tuple[Leaderboard, Switch]:
        board, judge, read = await self._boards.board(request.selection), None, self._database.read
        if request.judge:
            board, judge = await read(scoped_verdicts.board_of_judge, board, request.judge)
        old, new = [
            await find_contestant(name, board, self._directory)
            for name in (request.current, request.candidate)
        ]
        switch = judge_switch(board, old, new, DEFAULT_MARGIN if request.margin is None else request.margin)
        sheets = [
            await self._decisions.apply_checks(key)
            for key in await read(scoped_verdicts.suites_shared_by, switch)
        ]
        notes = [f"The judge is {judge}." if judge else "", scoped_verdicts.same_answers_note(sheets, switch)]
        if request.selection.kind == "model":
            notes.append(await read(scoped_verdicts.pooling_note, board, switch, judge))
        return board, replace(switch, evidence=[*switch.evidence, *filter(None, notes)])
