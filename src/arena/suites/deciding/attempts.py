"""Numbers the attempts at a question, since the 5% chance of a wrong yes holds for one of them."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from arena.core import Contestant
from arena.core.case import digest_of
from arena.store import upsert
from arena.store.tables import attempts, suites
from arena.suites.deciding.pairing import has_passed
from arena.suites.deciding.sheet import Sheet


class Attempt(NamedTuple):
    number: int
    look: int  # higher than 1 if earlier attempts saw the same answers, on fewer cases


@dataclass
class Attempts:
    """Those that a suite has stored, and any new ones, which `store` adds."""

    sheet: Sheet
    stored: list[dict[str, Any]]
    new: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def read(cls, connection: Connection, sheet: Sheet) -> "Attempts":
        rows = connection.execute(select(attempts).where(attempts.c.suite_id == sheet.suite_id))
        return cls(sheet, [dict(row) for row in rows.mappings()])

    def present(
        self, current: Contestant, candidate: Contestant, criterion: str, terms: Hashable, is_whole: bool
    ) -> Attempt:
        """`terms` holds the margin, and all else that the verdict goes by. A partial run is not stored."""
        subject = digest_of((current.full_id, candidate.full_id, criterion))
        earlier = [row for row in self.stored if row["subject"] == subject]

        def evidence(last_position: int) -> str:
            return self.sheet.kept(_evidence, current, candidate, criterion == "checks", terms, last_position)

        last = self.sheet.kept(_last_position)
        again = next((row for row in earlier if row["evidence"] == evidence(last)), None)
        number = again["number"] if again else len(earlier) + 1
        if is_whole and not again:
            row = {"subject": subject, "evidence": evidence(last), "last_position": last, "number": number}
            self.new.append(row | {"suite_id": self.sheet.suite_id})
        before = (row for row in earlier if row["number"] < number)
        return Attempt(number, 1 + sum(row["evidence"] == evidence(row["last_position"]) for row in before))

    def store(self, connection: Connection) -> None:
        if connection.execute(select(suites.c.id).where(suites.c.id == self.sheet.suite_id)).first():
            connection.execute(upsert(connection, attempts).on_conflict_do_nothing(), self.new)


def _last_position(sheet: Sheet) -> int:
    return max((case.position for case in sheet.cases), default=0)


def _evidence(
    sheet: Sheet, current: Contestant, candidate: Contestant, with_grades: bool, terms: Hashable, last: int
) -> str:
    columns = sheet.column(current), sheet.column(candidate)
    cells = [
        (
            case.key,
            [
                (cell := column.ran(case)) and (cell.sameness, with_grades and has_passed(cell))
                for column in columns
            ],
        )
        for case in sheet.cases
        if case.position <= last
    ]
    return digest_of((terms, cells))
