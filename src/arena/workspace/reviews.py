"""Operations on a voter's blind queue."""

from collections.abc import Sequence

from arena import suites
from arena.checks import CheckSet
from arena.store import Database
from arena.suites import Review, Suite
from arena.suites.answers import waiting_votes
from arena.suites.decisions import question_for_reviews
from arena.suites.review.reviews import Revealed
from arena.workspace.operations import Operations, reading, writing
from arena.workspace.results import Results
from arena.workspace.rosters import Rosters


class Reviews(Operations):
    choose = writing(suites.choose)
    undo = writing(suites.undo)
    waiting = reading(waiting_votes)

    def __init__(self, database: Database, rosters: Rosters, results: Results) -> None:
        super().__init__(database)
        self._rosters, self._results = rosters, results

    async def resume(self, suite: Suite, voter_id: str, held: Sequence[str] = ()) -> Review:
        """Begins or resumes the review, and fills its queue. Items in `held` are not sent again."""
        asked = await self._database.read(question_for_reviews, suite.id)
        roster, _ = await self._rosters.of(suite.id, asked)
        question = asked and roster.followed(asked)
        sheet = await self._rosters.graded(roster, question.checks if question else CheckSet())
        upcoming = await self._database.read(suites.next_pairs, sheet, question, voter_id)
        if upcoming.pairs:
            await self._database.write(suites.add_to_queue, suite.id, voter_id, upcoming.pairs)
        return await self._database.read(suites.read_review, sheet, voter_id, upcoming, held)

    async def end(self, suite_id: str, voter_id: str) -> list[Revealed]:
        roster, _ = await self._rosters.of(suite_id)
        revealed = await self._database.write(suites.end_review, suite_id, voter_id, roster.contestants)
        await self._results.record(suite_id)
        return revealed
