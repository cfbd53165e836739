"""Reading a suite's answers by name. Each operation notes what its reader has now seen."""

from collections.abc import Iterable
from typing import Any

from arena import suites
from arena.store import Database
from arena.suites import CaseDetail, Grid, GridFilter, GridRow, Sheet
from arena.workspace.decisions import Decisions
from arena.workspace.operations import Operations

_EVERYTHING = GridFilter()


class Answers(Operations):
    def __init__(self, database: Database, decisions: Decisions) -> None:
        super().__init__(database)
        self._decisions = decisions

    async def grid(
        self, suite_id: str, reader_id: str, wanted: GridFilter, page: int, *, at_once: bool = False
    ) -> tuple[Grid, Sheet | None]:
        """With no filter, `at_once` leaves out the checks and counts, which need every answer read."""
        is_quick = at_once and wanted == _EVERYTHING
        sheet = None if is_quick else await self._decisions.apply_checks(suite_id)
        grid = await self._database.read(suites.read_grid, suite_id, sheet, wanted, page)
        await self._note(reader_id, grid.rows)
        return grid, sheet

    async def detail(
        self, suite_id: str, reader_id: str, wanted: GridFilter, number: int
    ) -> tuple[CaseDetail, Sheet]:
        sheet = await self._decisions.apply_checks(suite_id)
        detail = await self._database.read(suites.read_detail, sheet, wanted, number)
        await self._note(reader_id, [detail.row])
        return detail, sheet

    async def rows(
        self, suite_id: str, reader_id: str, wanted: GridFilter = _EVERYTHING
    ) -> list[dict[str, Any]]:
        """As `suite export` writes them."""
        sheet = await self._decisions.apply_checks(suite_id)
        rows = await self._database.read(suites.exported_rows, sheet, wanted)
        await self._database.write(suites.note_names_read, reader_id, list(rows))
        return list(rows.values())

    async def _note(self, reader_id: str, rows: Iterable[GridRow]) -> None:
        ids = [answer.id for row in rows for answer in row.answers]
        await self._database.write(suites.note_names_read, reader_id, ids)
