"""Operations on a suite's history and its diffs. Each notes what a diff has shown its reader by name."""

from collections.abc import Callable, Sequence

from sqlalchemy import Connection

from arena.deciding import Decision
from arena.deciding.diff import Diff
from arena.errors import InvalidInputError
from arena.store import LOCAL_USER, Database
from arena.suites import history, note_names_read
from arena.suites.asking import Lookups, Names
from arena.suites.history import Compared, History
from arena.suites.versions import answering_ids
from arena.workspace.inquiries import Inquiry
from arena.workspace.operations import Operations
from arena.workspace.rosters import Rosters

Chosen = Callable[[Diff], Sequence[int]]  # picks the cases whose answers are wanted

_UNASKED_CASES = 3


def changed_cases(diff: Diff, start: int = 0, stop: int | None = None) -> list[int]:
    """A stretch of the changed cases: the broken ones, the fixed ones, and then the others."""
    return [number for numbers in diff.by_outcome.values() for number in numbers][start:stop]


class Histories(Operations):
    def __init__(self, database: Database, rosters: Rosters) -> None:
        super().__init__(database)
        self._rosters, self._memory = rosters, rosters.memory

    async def of(self, suite_id: str) -> History:
        """The recorded decisions, and each version's figures by the checks that the suite was last given."""
        roster, remembered = await self._rosters.of(suite_id)
        checks = roster.followed_checks(remembered.checks)
        return await self._database.read(history.read_history, self._memory, roster, checks)

    async def names(self, suite_id: str) -> list[str]:
        """The name of each contestant and version that a diff can take, oldest first."""
        roster, _ = await self._rosters.of(suite_id)
        answering = await self._database.read(answering_ids, suite_id)
        return [roster.contestants[key].handle for key in answering if key in roster.contestants]

    async def diff(
        self, suite_id: str, names: Sequence[str], chosen: Chosen | None, reader_id: str = LOCAL_USER
    ) -> Diff:
        """The diff between two names, or from one name's previous version. With no `chosen` it is blind."""
        lookups = await self._rosters.look_up(suite_id, names, reader_id)
        compared = await self._database.read(self._compare, suite_id, names, lookups, reader_id)
        return await self._shown(compared, chosen, reader_id)

    async def since_the_last_version(self, inquiry: Inquiry | None, decision: Decision) -> list[Diff]:
        """A diff for each contestant that is newly edited. They are blind if people are to vote."""
        if not (inquiry and inquiry.question):
            return []
        roster, question, reader_id = inquiry.roster, inquiry.question, inquiry.request.user_id
        by_name = [key for key in question.contestants if key not in question.pinned]
        is_blind = "people" in decision.by or decision.waiting_votes
        diffs = []
        for pair in await self._database.read(history.newly_edited, roster, by_name, decision.decided_at):
            compared = await self._database.read(
                history.compare, self._memory, roster, inquiry.checks, pair, reader_id
            )
            if compared.diff.compared:
                chosen = None if is_blind else lambda diff: diff.broke[:_UNASKED_CASES]
                diffs.append(await self._shown(compared, chosen, reader_id))
        return diffs

    async def _shown(self, compared: Compared, chosen: Chosen | None, reader_id: str) -> Diff:
        """To know that a case broke is to know which of its answers is whose, so that counts as read too."""
        diff = compared.diff
        if chosen is None:
            return diff.kept_blind()
        numbers = chosen(diff)
        if read := compared.answer_ids({*numbers, *diff.broke, *diff.fixed}):
            await self._database.write(note_names_read, reader_id, read)
        return await self._database.read(history.with_cases, compared, numbers)

    def _compare(
        self, connection: Connection, suite_id: str, typed: Sequence[str], lookups: Lookups, reader_id: str
    ) -> Compared:
        names = Names(connection, suite_id, lookups)
        roster, found = names.everyone, list(map(names.find, typed))
        for lacking in (each for each in found if roster.ids[each.full_id] not in names.answering):
            version = "The present version of " * (lacking.version > 1 and roster.is_present(lacking))
            raise InvalidInputError(f"{version}{lacking.handle} has not answered this suite. Run it first.")
        before = found[0] if found[1:] else history.previous_version(connection, roster, found[0])
        if before is None:
            others = ", ".join(each.handle for each in names.answered if each != found[0])
            raise InvalidInputError(
                f"No earlier version of {found[0].handle} has answered this suite."
                + f" Name a second contestant to compare it with: {others}." * bool(others)
            )
        if before == found[-1]:
            raise InvalidInputError("A diff needs two different contestants, or two versions of one.")
        return history.compare(connection, self._memory, roster, names.checks, (before, found[-1]), reader_id)
