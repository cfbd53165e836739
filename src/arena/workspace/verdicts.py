"""The verdict on one pair by votes alone: all of them, or one judge's."""

from dataclasses import replace

from arena.calls import ModelDirectory
from arena.leaderboard import (
    Leaderboard,
    Leaderboards,
    Selection,
    Switch,
    find_contestant,
    judge_switch,
    with_estimated_saving,
)
from arena.leaderboard.judges import board_of_judge, pooling_note
from arena.store import Database
from arena.workspace.operations import Operations


class Verdicts(Operations):
    def __init__(self, database: Database, directory: ModelDirectory, boards: Leaderboards) -> None:
        super().__init__(database)
        self._directory, self._boards = directory, boards

    async def between(
        self, names: tuple[str, str], selection: Selection, margin: float, judge: str | None
    ) -> tuple[Leaderboard, Switch]:
        """The verdict on replacing the first by the second."""
        board, read = await self._boards.board(selection), self._database.read
        if judge:
            board, judge = await read(board_of_judge, board, judge)
        old, new = [await find_contestant(name, board, self._directory) for name in names]
        switch = judge_switch(board, old, new, margin)
        notes = [f"The judge is {judge}." if judge else ""]
        if selection.kind == "model":
            notes.append(await read(pooling_note, board, switch, judge))
        notes.append("Checks and identical answers count only in a suite's verdict, which --suite gives.")
        switch = replace(switch, evidence=[*switch.evidence, *filter(None, notes)])
        return board, await with_estimated_saving(switch, board, self._directory)
