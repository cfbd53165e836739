"""Gives keys to the rows of a vote file. A row that was imported before gets the key that it has.

A file's version is the sum of its rows' digests, so neither order nor spelling matters. A file continues
an earlier version if it begins with all of that version's rows, which is how rows with no time or id are
known. Each key names the version that brought the row and the version before that, so the keys alone
remember every file, in a backup too. Versions that continue or overlap each other are a family.

Two files of bare rows, with no prompts or times, easily have the same sum by chance. Their versions also
carry a digest of the file's name and one of the rows' order, and one of those must agree too.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, time
from itertools import accumulate, groupby

from sqlalchemy import Connection, select

from arena.errors import InvalidInputError
from arena.exchange.incoming import ImportReport, ParsedImport, count_of, digest
from arena.exchange.row_identity import (
    DIGITS,
    FileRow,
    StoredRow,
    file_rows,
    match_by_company,
    match_by_id,
    match_by_order,
    match_by_time,
    pair_up,
    refuse_changed_votes,
)
from arena.store.tables import comparisons, votes

_PREFIX = "file:"
# Independent files share under 40% of their unrepeated rows by chance, so this many is no accident.
_TELLING_ROWS, _TELLING_SHARE = 50, 0.9
_TELLING_VARIETY = 20  # different rows, or changes from one row to the next
_MARK_DIGITS = 8


def give_keys(connection: Connection, reading: ParsedImport) -> None:
    """Also takes out rows that repeat one id, and scopes prompt ids to the file's family."""
    rows = file_rows(reading.unkeyed)
    stored, parents = _stored_rows(connection)
    parent, own, continued = _place_among(parents, reading, rows)
    lineage = _lineage(parent, parents)
    match_by_id(rows, stored)
    match_by_time(rows, stored)
    earlier = (old for old in stored if old.version in lineage)
    pair_up((row for row in rows[:continued] if row.time is None), earlier)
    match_by_company(rows, stored)
    match_by_order(rows, stored)
    refuse_changed_votes(rows, stored)
    rows = _without_repeated_ids(rows, reading.report)
    _weigh_lookalikes(rows, (old for old in stored if old.version not in lineage), reading.report)
    parent = parent or next((row.twin.family for row in rows if row.twin), "")
    family = next(reversed(_lineage(parent, parents)), own)
    numbers, taken = Counter[str](), {old.key for old in stored if old.version == own}
    for row in rows:
        row.vote.key = row.twin.key if row.twin else ""
        while not row.twin and (not row.vote.key or row.vote.key in taken):
            numbers[row.digest] += 1
            ending = f"{numbers[row.digest]}.{row.id}" if row.id else numbers[row.digest]
            row.vote.key = f"{_PREFIX}{parent}:{own}:{row.digest}:{ending}"
        row.vote.prompt_key = f"{family}:{row.prompt_id.casefold()}"[:200] if row.prompt_id else None
    reading.unkeyed = [(row.vote, row.prompt_id) for row in rows]


class TimedTwins:
    """Finds, for a backup's row of a vote file, the same vote that another file brought to this database."""

    def __init__(self, connection: Connection) -> None:
        self._free: dict[tuple[str, datetime], dict[str, StoredRow]] = defaultdict(dict)
        for old in _stored_rows(connection)[0]:
            if old.time.time() != time():
                self._free[old.digest, old.time][old.key] = old

    def keys_here(self, found: Mapping[str, datetime]) -> dict[str, str]:
        """`found` gives each key's time. An undated row has that of its import, which no other shares."""
        rows = [_stored_row(key, moment)[0] for key, moment in found.items() if _is_file_key(key)]
        strangers = [row for row in rows if not self._free[row.digest, row.time].pop(row.key, None)]
        keys = {}
        for row in strangers:
            free = self._free[row.digest, row.time]
            if key := next(
                (key for key, old in free.items() if row.id == old.id or not (row.id and old.id)), None
            ):
                keys[row.key] = free.pop(key).key
        return keys


def _place_among(
    versions: Iterable[str], reading: ParsedImport, rows: Sequence[FileRow]
) -> tuple[str, str, int]:
    """The version that the file continues, if any, its own, and how many rows the first one has."""
    by_sum, digests = defaultdict(list), [row.digest for row in rows]
    for version in versions:
        by_sum[version[:DIGITS]].append(version)
    name, parent, own, continued, alike = _mark(reading.file_name), "", "", 0, 0
    for count, total in enumerate(accumulate(int(of_vote, 16) for of_vote in digests), 1):
        own = f"{total % 16**DIGITS:0{DIGITS}x}"
        for version in by_sum.get(own, ()):
            alike = count
            if version == own or _marks_agree(version[DIGITS:], name, digests, count):
                parent, continued = version, count
    if continued == len(digests):
        return parent, parent, continued
    has_ids = any(row.id for row in rows)
    if alike > continued and not has_ids:
        reading.report.notes.append(
            f"Another file had the same {count_of(alike, 'row')} as this one begins with. With no prompt or "
            "time to show that they are the same votes, both count. To add to a file, keep its name."
        )
    elif len(parent) > DIGITS and not has_ids:
        reading.report.notes.append(
            f"This was taken for an earlier file of {count_of(continued, 'vote')} that has grown."
        )
    is_bare = not any(vote.prompt or vote.time for vote, _ in reading.unkeyed)
    if is_bare and len(set(digests)) < _TELLING_VARIETY:
        own += name + _mark(digests)
    return parent, own, continued


def _marks_agree(marks: str, name: str, digests: Sequence[str], count: int) -> bool:
    """Under another name, only a copy or a long run of rows in the same order is the same file."""
    if marks.startswith(name):
        return True
    first = digests[:count]
    is_telling = count == len(digests) or sum(1 for _ in groupby(first)) > _TELLING_VARIETY
    return is_telling and marks.endswith(_mark(first))


def _mark(value: object) -> str:
    return digest(value)[:_MARK_DIGITS]


def _is_file_key(key: str) -> bool:
    return key.startswith(_PREFIX) and key.count(":") >= 4


def _stored_row(key: str, moment: datetime) -> tuple[StoredRow, str]:
    """Also gives the version that came before its own."""
    _, parent, own, row, ending = key.split(":", 4)
    return StoredRow(key, own, row, ending.partition(".")[2], moment), parent


def _stored_rows(connection: Connection) -> tuple[list[StoredRow], dict[str, str]]:
    """Newest first. Also gives each version's parent."""
    query = select(comparisons.c.key, comparisons.c.created_at, votes.c.voter_name).outerjoin_from(
        comparisons, votes
    )
    query = query.where(comparisons.c.key.like(f"{_PREFIX}%:%:%:%"))
    stored, parents = [], {}
    for key, moment, voter in connection.execute(query.order_by(comparisons.c.id.desc())):
        old, parent = _stored_row(key, moment)
        old.voter = voter or ""
        stored.append(old)
        parents[old.version] = parent
    families = {version: next(reversed(_lineage(version, parents)), "") for version in parents}
    for old in stored:
        old.family = families[old.version]
    return stored, parents


def _lineage(version: str, parents: Mapping[str, str]) -> dict[str, None]:
    """That version and those before it, in that order. The last may be one whose import was undone."""
    lineage: dict[str, None] = {}
    while version and version not in lineage:
        lineage[version] = None
        version = parents.get(version, "")
    return lineage


def _without_repeated_ids(rows: list[FileRow], report: ImportReport) -> list[FileRow]:
    """As in two exports that were pasted together. Ids that stand for several votes are left alone."""
    first = {row.id: row for row in reversed(rows) if row.id}
    if any(first[row.id].digest != row.digest or row.vote.row_id == row.prompt_id for row in rows if row.id):
        return rows
    kept = []
    for row in rows:
        if row.id and row.twin is None and first[row.id] is not row:
            report.skip("an earlier row has the same id and vote", f"line {row.vote.line}")
        else:
            kept.append(row)
    return kept


def _weigh_lookalikes(rows: Iterable[FileRow], others: Iterable[StoredRow], report: ImportReport) -> None:
    """Refuses an edited copy. Of other new rows that equal stored ones, the report says that both count."""
    doubtful = [row for row in rows if row.twin is None and row.time is None]
    by_digest = {row.digest: row for row in doubtful}
    ours = {key for key, count in Counter(row.digest for row in doubtful).items() if count == 1}
    versions: dict[str, Counter[str]] = defaultdict(Counter)
    for old in others if doubtful else ():
        if not (old.is_taken or (old.id and old.digest in by_digest and by_digest[old.digest].id)):
            versions[old.version][old.digest] += 1
    for version in versions.values():
        theirs = {key for key, count in version.items() if count == 1}
        shared = len(ours & theirs)
        if shared >= max(_TELLING_ROWS, _TELLING_SHARE * min(len(ours), len(theirs))):
            raise InvalidInputError(
                f"This looks like an edited copy of a file that was imported before: {shared:,} of its "
                "rows are the same, and would count twice. Put the new rows in a file of their own. "
                "If these are other votes, tell them apart with a voter or time column."
            )
    known = set[str]().union(*versions.values())
    if alike := sum(row.digest in known for row in doubtful if row.has_prompt or row.vote.time):
        report.notes.append(
            f"Earlier imports have the same vote as {count_of(alike, 'row')} of this file. With no id or "
            "time of day to show that it was cast only once, both count."
        )
