"""Operations on a voter's blind queue."""

from collections.abc import Sequence

from arena import suites
from arena.store import Database
from arena.suites import Review, Sheets, Suite
from arena.workspace.operations import Operations, writing


class Reviews(Operations):
    choose = writing(suites.choose)
    undo = writing(suites.undo)
    end = writing(suites.end_review)

    def __init__(self, database: Database, sheets: Sheets) -> None:
        super().__init__(database)
        self._sheets = sheets

    async def resume(self, suite: Suite, voter_id: str, held: Sequence[str] = ()) -> Review:
        """Begins or resumes the review, and fills its queue. Items in `held` are not sent again."""
        sheet = await self._sheets.of(suite.id)
        upcoming = await self._database.read(suites.next_pairs, sheet, suite, voter_id)
        if upcoming.pairs:
            await self._database.write(suites.add_to_queue, suite.id, voter_id, upcoming.pairs)
        return await self._database.read(suites.read_review, sheet, voter_id, upcoming, held)
