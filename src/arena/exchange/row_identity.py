"""Finds which rows of a vote file an earlier import stored: by their ids, times, company or order.

Equal rows can be two votes, so each stored row stands for at most one row of the file.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta

from arena.errors import InvalidInputError
from arena.exchange.incoming import A_WINS, B_WINS, BOTH_BAD, TIE, Incoming, digest
from arena.settings.advice import by_place

DIGITS = 16

_UNIQUE_ID_LENGTH = 8  # a shorter id may only number the rows of its own file
_AGREEING_IDS = 0.9
# How many shared rows are no accident: if they have an id or a date, and else, off the commonest outcome.
_TELLING_MARKED_ROWS, _TELLING_OUTCOMES = 3, 10
# A shared run is no accident with this many changes from one row to the next, within so many rows.
_TELLING_CHANGES, _LONGEST_OPENING = 12, 1_000
_SECOND = timedelta(seconds=1)


@dataclass(slots=True)
class StoredRow:
    key: str
    version: str  # of the file that brought it
    digest: str
    id: str  # a digest, or empty
    time: datetime
    voter: str = ""
    family: str = ""  # the first version of that file
    is_taken: bool = False


@dataclass(slots=True)
class FileRow:
    vote: Incoming
    prompt_id: str
    digest: str
    id: str  # a digest, or empty
    time: datetime | None  # only where it tells votes apart
    twin: StoredRow | None = None

    @property
    def has_prompt(self) -> bool:
        return bool(self.vote.prompt or self.prompt_id)

    def with_other_outcomes(self) -> Iterator[str]:
        others = (placings for placings in (A_WINS, B_WINS, TIE, BOTH_BAD) if placings != self.vote.placings)
        return (_row_digest(replace(self.vote, placings=placings), self.prompt_id) for placings in others)


def file_rows(found: Sequence[tuple[Incoming, str]]) -> list[FileRow]:
    """A date with no time of day tells votes apart only beside a voter and a prompt."""
    has_clock = any(vote.time and vote.time.time() != time() for vote, _ in found)
    return [
        FileRow(
            vote,
            prompt_id,
            _row_digest(vote, prompt_id),
            vote.row_id and digest(vote.row_id.casefold())[:DIGITS],
            vote.time if has_clock or (vote.voter and (vote.prompt or prompt_id)) else None,
        )
        for vote, prompt_id in found
    ]


def _row_digest(vote: Incoming, prompt_id: str) -> str:
    """Leaves out what saving in a spreadsheet changes: letter case, line ends and seconds."""
    texts = (
        *vote.names,
        " ".join((vote.opening_prompt or vote.prompt or "").split()),
        prompt_id,
        vote.voter or "",
    )
    minute = vote.time and int(vote.time.timestamp() // 60)
    return digest("\0".join(texts).casefold(), vote.placings, minute, vote.blind)[:DIGITS]


def pair_up(
    rows: Iterable[FileRow],
    stored: Iterable[StoredRow],
    of_row: Callable[[FileRow], Hashable] = lambda row: row.digest,
    of_stored: Callable[[StoredRow], Hashable] = lambda old: old.digest,
) -> None:
    """Gives each row that has no twin a free stored row with an equal value, unless their ids differ."""
    if not (waiting := [row for row in rows if row.twin is None]):
        return
    free: dict[tuple[Hashable, bool], list[StoredRow]] = defaultdict(list)
    for old in stored:
        if not old.is_taken:
            free[of_stored(old), bool(old.id)].append(old)
    for row in waiting if free else ():
        value = of_row(row)
        if twins := free.get((value, False)) or (not row.id and free.get((value, True))):
            row.twin = twins.pop()
            row.twin.is_taken = True


def match_by_id(rows: Sequence[FileRow], stored: Sequence[StoredRow]) -> None:
    with_id = [row for row in rows if row.id]
    _forget_row_numbers(with_id, stored)
    free = defaultdict(list)
    for old in stored:
        if old.id:
            free[old.id, old.digest].append(old)
    for row in with_id:
        if twins := free.get((row.id, row.digest)):
            row.twin = twins.pop()
            row.twin.is_taken = True


def _forget_row_numbers(rows: Sequence[FileRow], stored: Sequence[StoredRow]) -> None:
    """An earlier file's ids mean nothing to this one if it gives the same short ids to other votes."""
    numbered = {(row.id, row.digest) for row in rows if len(row.vote.row_id) < _UNIQUE_ID_LENGTH}
    numbers = {number for number, _ in numbered}
    agrees: dict[str, dict[str, bool]] = defaultdict(dict)  # by family and id
    for old in stored:
        if old.id in numbers:
            agrees[old.family][old.id] = agrees[old.family].get(old.id) or (old.id, old.digest) in numbered
    unrelated = {family for family, ids in agrees.items() if sum(ids.values()) < _AGREEING_IDS * len(ids)}
    for old in stored:
        if old.family in unrelated:
            old.id = ""


def match_by_time(rows: Sequence[FileRow], stored: Sequence[StoredRow]) -> None:
    """Times must be equal, but for the seconds or their fractions that one of the two files lacks."""
    if not (timed := [row for row in rows if row.time]):
        return

    def match(among: Sequence[StoredRow], cut: Callable[[datetime], datetime]) -> None:
        pair_up(
            timed,
            among,
            lambda row: (row.digest, row.time and cut(row.time)),
            lambda old: (old.digest, cut(old.time)),
        )

    def if_either_lacks(cut: Callable[[datetime], datetime]) -> Sequence[StoredRow]:
        if all(row.time == cut(row.time) for row in timed if row.time):
            return stored
        precise = {old.version for old in stored if old.time != cut(old.time)}
        return [old for old in stored if old.version not in precise]

    match(stored, lambda moment: moment)
    to_the_second = if_either_lacks(_without_fraction)
    match(to_the_second, _without_fraction)
    match(to_the_second, _rounded_up)
    match(if_either_lacks(_without_seconds), _without_seconds)
    at_a_new_minute = (row for row in timed if row.time and not _rounded_up(row.time).second)
    pair_up(
        at_a_new_minute, to_the_second, _across_the_minute, lambda old: (old.digest, _rounded_up(old.time))
    )


def _without_fraction(moment: datetime) -> datetime:
    return moment.replace(microsecond=0) if moment.microsecond else moment


def _without_seconds(moment: datetime) -> datetime:
    return moment.replace(second=0, microsecond=0)


def _rounded_up(moment: datetime) -> datetime:
    return _without_fraction(moment) + _SECOND if moment.microsecond else moment


def _across_the_minute(row: FileRow) -> Hashable:
    """The digest holds the minute, which rounding 59.7 seconds changes."""
    assert row.time
    whole = _rounded_up(row.time)
    other = replace(row.vote, time=whole - _SECOND if whole == row.time else whole)
    return _row_digest(other, row.prompt_id), whole


def match_by_company(rows: Sequence[FileRow], stored: Sequence[StoredRow]) -> None:
    """Other rows are an earlier file's if enough of them are, and none has another winner there.

    Two people who vote on the same prompts share many rows too, but they also disagree.
    """
    waiting = [row for row in rows if row.twin is None and row.time is None and row.has_prompt]
    by_digest, ours = {row.digest: row for row in waiting}, Counter(row.digest for row in waiting)
    families = defaultdict(list)
    for old in stored if waiting else ():
        if not old.is_taken:
            families[old.family].append(old)
    for family in families.values():
        theirs = Counter(old.digest for old in family)
        shared = [by_digest[key] for key in theirs if key in ours]
        unrepeated = [row for row in shared if ours[row.digest] == theirs[row.digest] == 1]
        if 2 * len(unrepeated) > len(shared) and _is_telling(unrepeated):
            only_theirs, only_ours = theirs - ours, (by_digest[key] for key in ours - theirs)
            if not any(other in only_theirs for row in only_ours for other in row.with_other_outcomes()):
                pair_up(waiting, family)


def _is_telling(shared: Sequence[FileRow]) -> bool:
    outcomes = Counter(row.vote.placings for row in shared)
    return (
        sum(bool(row.id or row.vote.time) for row in shared) >= _TELLING_MARKED_ROWS
        or len(shared) - max(outcomes.values()) >= _TELLING_OUTCOMES
    )


def match_by_order(rows: Sequence[FileRow], stored: Sequence[StoredRow]) -> None:
    """Finds rows whose ids were not kept, or that have only a date, by a long run that two files share."""
    waiting = [row for row in rows if row.twin is None and row.time is None and (row.id or row.vote.time)]
    families = defaultdict(list)
    for old in reversed(stored) if waiting else ():
        if not (old.is_taken or old.id):
            families[old.family].append(old)
    ours = "".join(f"{row.digest} " for row in waiting)
    for family in families.values():
        theirs = "".join(f"{old.digest} " for old in family)
        if (at := _start_within(ours, theirs)) is not None:
            pair_up(waiting[: len(family) - at], family[at : at + len(waiting)])
        elif (at := _start_within(theirs, ours)) is not None:
            pair_up(waiting[at : at + len(family)], family[: len(waiting) - at])


def _start_within(inner: str, outer: str) -> int | None:
    """The row of `outer` from which it runs as `inner` does, to the end of either. Each is spaced digests."""
    width = DIGITS + 1
    opening = inner[: _LONGEST_OPENING * width].split()
    changes = [at for at in range(1, len(opening)) if opening[at] != opening[at - 1]]
    if len(changes) < _TELLING_CHANGES:
        return None
    at = outer.find(inner[: (changes[_TELLING_CHANGES - 1] + 1) * width])
    return at // width if at >= 0 and inner.startswith(outer[at : at + len(inner)]) else None


def refuse_changed_votes(rows: Sequence[FileRow], stored: Sequence[StoredRow]) -> None:
    """A row that is known by its id or time, but reads otherwise now, would count beside its old self."""
    for change, found in (("another winner", _with_another_winner), ("other text", _with_other_text)):
        for row in found(rows, stored):
            undo = by_place(
                terminal="with `arena imports remove`",
                page="in the list below",
                program="with DELETE /api/imports/ID",
            )
            raise InvalidInputError(
                f"Line {row.vote.line}: this vote was imported before, with {change}. To correct it, undo "
                f"that import {undo}, and import this file again. If it is another vote, give it an id or "
                "a time of its own."
            )


def _with_another_winner(rows: Sequence[FileRow], stored: Sequence[StoredRow]) -> Iterator[FileRow]:
    related = {row.twin.family for row in rows if row.twin}
    left = [old for old in stored if not old.is_taken]
    by_id = {(old.id, old.digest) for old in left if old.id}
    by_time = {(old.time, old.digest): old for old in left if old.family in related}
    marks = {mark for mark, _ in (*by_id, *by_time)}
    for row in (row for row in rows if row.twin is None and (row.id in marks or row.time in marks)):
        moment = row.time if row.time and (row.has_prompt or row.vote.voter or row.time.second) else None
        for other in row.with_other_outcomes():
            same_time = moment and by_time.get((moment, other))
            if (row.id, other) in by_id or (same_time and not (row.id and same_time.id)):
                yield row


def _with_other_text(rows: Sequence[FileRow], stored: Sequence[StoredRow]) -> Iterator[FileRow]:
    """Goes by a voter's only vote in one second or, where no voter is named, by the id and the second."""
    theirs = {(old.time, old.voter.casefold()): old for old in stored if not old.is_taken}
    if not (theirs and any(row.time and row.time.second for row in rows)):
        return
    counts = Counter((old.time, old.voter.casefold()) for old in stored)
    marks = [(row, (row.time, (row.vote.voter or "").casefold())) for row in rows if row.time]
    counts.update(mark for _, mark in marks)
    for row, mark in marks:
        old = theirs.get(mark) if row.twin is None and counts[mark] == 2 else None
        if old and (row.id == old.id if row.id and old.id else old.voter):
            yield row
