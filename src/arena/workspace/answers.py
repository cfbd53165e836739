"""Reading a suite's answers by name. Each operation notes what its reader has now seen."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from arena import suites
from arena.store import Database
from arena.suites import CaseDetail, Grid, GridFilter, GridRow, Sheet
from arena.workspace.operations import Operations
from arena.workspace.rosters import Rosters

_EVERYTHING = GridFilter()


class Answers(Operations):
    def __init__(self, database: Database, rosters: Rosters) -> None:
        super().__init__(database)
        self._rosters = rosters

    async def grid(
        self, suite_id: str, reader_id: str, wanted: GridFilter, page: int, *, at_once: bool = False
    ) -> tuple[Grid, Sheet | None]:
        """A page of answers. With no filter, `at_once` leaves out the checks, which read every answer."""
        sheet = None if at_once and wanted == _EVERYTHING else await self._rosters.sheet(suite_id)
        roster = sheet.roster if sheet else (await self._rosters.of(suite_id))[0]
        grid = await self._database.read(suites.read_grid, roster, sheet, wanted, page)
        await self._note(reader_id, grid.rows)
        return grid, sheet

    async def detail(
        self, suite_id: str, reader_id: str, wanted: GridFilter, number: int
    ) -> tuple[CaseDetail, Sheet]:
        sheet = await self._rosters.sheet(suite_id)
        detail = await self._database.read(suites.read_detail, sheet, wanted, number)
        await self._note(reader_id, [detail.row])
        return detail, sheet

    async def rows(
        self, suite_id: str, reader_id: str, wanted: GridFilter = _EVERYTHING
    ) -> list[dict[str, Any]]:
        """The rows that `suite export` writes. They hold all versions of a variant, as each was paid for."""
        roster, remembered = await self._rosters.of(suite_id)
        variants = {key for key, contestant in roster.contestants.items() if contestant.variant}
        everything = replace(roster, shown=roster.shown | variants)
        sheet = await self._rosters.graded(everything, roster.followed_checks(remembered.checks))
        rows = await self._database.read(suites.exported_rows, sheet, wanted)
        await self._database.write(suites.note_names_read, reader_id, list(rows))
        return list(rows.values())

    async def _note(self, reader_id: str, rows: Iterable[GridRow]) -> None:
        ids = [answer.id for row in rows for answer in row.answers]
        await self._database.write(suites.note_names_read, reader_id, ids)
