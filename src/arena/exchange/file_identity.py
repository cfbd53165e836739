"""Gives keys to the rows of a vote file, which have no identity of their own.

A file's version is the sum of its rows' digests, so neither order nor spelling matters. A file continues
an earlier version if it begins with all of that version's rows. Each key names the version that brought
the row and the version before that, so the keys alone remember every file, in a backup too.

Two files of bare rows, with no prompts or times, easily have the same sum by chance. Their versions also
carry a digest of the file's name and one of the rows' order, and one of those must agree too.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby

from sqlalchemy import Connection, select

from arena.errors import InvalidInputError
from arena.exchange.incoming import Incoming, ParsedImport, count_of, digest
from arena.store.tables import comparisons

_PREFIX = "file:"
_DIGITS = 16
# Independent files share under 40% of their unrepeated rows by chance, so this many is no accident.
_TELLING_ROWS, _TELLING_SHARE = 50, 0.9
_TELLING_VARIETY = 20  # different rows, or changes from one row to the next
_MARK_DIGITS = 8


@dataclass
class _Version:
    parent: str
    keys: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by the row's digest


def give_keys(connection: Connection, reading: ParsedImport) -> None:
    """Rows that were imported before get the keys that they have. Prompt ids are scoped to the file."""
    rows = reading.unkeyed
    digests = [_row_digest(vote, prompt_id) for vote, prompt_id in rows]
    versions = _stored_versions(connection)
    parent, own = _place_among(versions, reading, digests)
    lineage = list(_lineage(parent, versions))
    stored: dict[str, list[str]] = defaultdict(list)
    for name in lineage:
        for row, keys in versions.pop(name).keys.items():
            stored[row] += keys
    file_id, fresh = lineage[-1] if lineage else own, Counter[str]()
    for (vote, prompt_id), row in zip(rows, digests, strict=True):
        if stored.get(row):
            vote.key = stored[row].pop()
        else:
            fresh[row] += 1
            vote.key = f"{_PREFIX}{parent}:{own}:{row}:{fresh[row]}"
        vote.prompt_key = f"{file_id}:{prompt_id.casefold()}"[:200] if prompt_id else None
    _refuse_edited_copy(fresh, versions.values())


def _place_among(versions: Iterable[str], reading: ParsedImport, digests: Sequence[str]) -> tuple[str, str]:
    """The version that the file continues, if any, and its own. The report tells of a doubtful case."""
    by_sum = defaultdict(list)
    for version in versions:
        by_sum[version[:_DIGITS]].append(version)
    name, parent, own, continued, alike = _mark(reading.file_name), "", "", 0, 0
    for count, total in enumerate(accumulate(int(of_vote, 16) for of_vote in digests), 1):
        own = f"{total % 16**_DIGITS:0{_DIGITS}x}"
        for version in by_sum.get(own, ()):
            alike = count
            if version == own or _marks_agree(version[_DIGITS:], name, digests, count):
                parent, continued = version, count
    if continued == len(digests):
        return parent, parent
    if alike > continued:
        reading.report.notes.append(
            f"Another file had the same {count_of(alike, 'row')} as this one begins with. With no prompt or "
            "time to show that they are the same votes, both count. To add to a file, keep its name."
        )
    elif len(parent) > _DIGITS:
        reading.report.notes.append(
            f"This was taken for an earlier file of {count_of(continued, 'vote')} that has grown."
        )
    is_bare = not any(vote.prompt or vote.time for vote, _ in reading.unkeyed)
    return parent, own + name + _mark(digests) if is_bare and len(set(digests)) < _TELLING_VARIETY else own


def _marks_agree(marks: str, name: str, digests: Sequence[str], count: int) -> bool:
    """Under another name, only a copy or a long run of rows in the same order is the same file."""
    if marks.startswith(name):
        return True
    first = digests[:count]
    is_telling = count == len(digests) or sum(1 for _ in groupby(first)) > _TELLING_VARIETY
    return is_telling and marks.endswith(_mark(first))


def _mark(value: object) -> str:
    return digest(value)[:_MARK_DIGITS]


def _row_digest(vote: Incoming, prompt_id: str) -> str:
    """Leaves out what saving in a spreadsheet changes: letter case, line ends and seconds."""
    texts = (
        *vote.names,
        " ".join((vote.opening_prompt or vote.prompt or "").split()),
        prompt_id,
        vote.voter or "",
    )
    minute = vote.time and int(vote.time.timestamp() // 60)
    return digest("\0".join(texts).casefold(), vote.placings, minute, vote.blind)[:_DIGITS]


def _stored_versions(connection: Connection) -> dict[str, _Version]:
    versions: dict[str, _Version] = {}
    query = select(comparisons.c.key).where(comparisons.c.key.like(f"{_PREFIX}%:%:%:%"))
    for key in connection.execute(query.order_by(comparisons.c.id.desc())).scalars():
        _, parent, own, row, _ = key.split(":", 4)
        if own not in versions:
            versions[own] = _Version(parent)
        versions[own].keys[row].append(key)
    return versions


def _lineage(name: str, versions: dict[str, _Version]) -> Iterator[str]:
    seen = set()
    while name in versions and name not in seen:
        seen.add(name)
        yield name
        name = versions[name].parent


def _refuse_edited_copy(fresh: Counter[str], others: Iterable[_Version]) -> None:
    unrepeated = {row for row, count in fresh.items() if count == 1}
    for version in others:
        theirs = {row for row, keys in version.keys.items() if len(keys) == 1}
        shared = len(unrepeated & theirs)
        if shared >= max(_TELLING_ROWS, _TELLING_SHARE * min(len(unrepeated), len(theirs))):
            raise InvalidInputError(
                f"This looks like an edited copy of a file that was imported before: {shared:,} of its "
                "rows are the same, and would count twice. Put the new rows in a file of their own. "
                "If these are other votes, tell them apart with a voter or time column."
            )
