"""Stores what a reader found: adds what is new, and brings what an earlier import stored up to date."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection, bindparam, delete, exists, select, update

from arena.exchange.file_identity import give_keys
from arena.exchange.imports import begin_import, new_import_id, publish_import
from arena.exchange.incoming import (
    ALREADY_HERE,
    BATCH_SIZE,
    ImportReport,
    Incoming,
    OnProgress,
    ParsedImport,
    batches,
    count_of,
)
from arena.exchange.inserting import SOURCE, Inserter, relabel
from arena.exchange.names import NameMatch, choose_contestants
from arena.store import now
from arena.store.bulk import insert_rows
from arena.store.contestants import all_contestants
from arena.store.tables import calls, comparisons, entries, responses, votes

_NAMES_SHOWN = 8

_MOVE_ENTRY = update(entries).where(
    entries.c.comparison_id == bindparam("comparison"), entries.c.position == bindparam("at")
)
_MOVE_CALL = update(calls).where(calls.c.id == bindparam("call"), calls.c.day.is_(None))


@dataclass(slots=True)
class _Stored:
    id: int
    imported: bool
    lacks_answers: bool  # it came from a file without them, as opposed to a thread that was deleted
    by_model: bool
    import_id: str
    contestants: list[int] = field(default_factory=list)


class ImportSteps:
    """An import as a few write transactions, of which only the last makes anything count.

    Votes with no answers go ahead in short ones. Threads and changes to earlier votes cannot be hidden, so
    they belong to the last.
    """

    def __init__(
        self,
        connection: Connection,
        reading: ParsedImport,
        names: Mapping[str, NameMatch],
        *,
        user_id: str,
        model_labelled: bool,
        max_tokens: int,
    ) -> None:
        """Only reads."""
        self._id, self._moment = new_import_id(), now()
        self._reading, self._names, self._user_id, self._max_tokens = reading, names, user_id, max_tokens
        if reading.unkeyed:
            give_keys(connection, reading)
        self._found = [*reading.comparisons, *(vote for vote, _ in reading.unkeyed)]
        self._stored = _stored(connection, self._found)
        # Only what an import stored may be revised: a vote cast here is known better here than in any file.
        self._again = [
            (vote, old)
            for vote in self._found
            if (old := self._stored.get(vote.key))
            and old.imported
            and len(old.contestants) == len(vote.names)
        ]
        self._earlier: dict[str, set[int]] = defaultdict(set)
        for incoming, old in self._again:
            for name, number in zip(incoming.names, old.contestants, strict=True):
                self._earlier[name.casefold()].add(number)
        self._label(model_labelled)
        new = [vote for vote in self._found if vote.key not in self._stored]
        self.ahead: list[list[Incoming]] = []
        self._last = new
        if len(new) > BATCH_SIZE:
            # At least one step, so that new contestants are not locked for as long as the last takes.
            self.ahead = list(batches(vote for vote in new if not vote.answers)) or [[]]
            self._last = [vote for vote in new if vote.answers]
        self.total = len(new)

    def store_ahead(self, connection: Connection, batch: Sequence[Incoming]) -> None:
        begin_import(connection, self._id, self._reading.file_name)
        self._inserter(connection).add(batch)

    def finish(self, connection: Connection, progress: OnProgress) -> tuple[set[int], list[str]]:
        """Gives the ids of the earlier comparisons that it changed, and notes, for `report`."""
        inserter = self._inserter(connection)
        # One name may stand for several contestants, as in the Council's files, which leave out the effort.
        movable = {name for name, ids in self._earlier.items() if len(ids) == 1 or self._names[name].mapped}
        revised = _revise(inserter, self._again, movable)
        is_news = self.total or any(vote.by_model and not old.by_model for vote, old in self._again)
        if is_news:
            begin_import(connection, self._id, self._reading.file_name)
        done = self.total - len(self._last)
        for batch in batches(self._last):
            progress(done, self.total)
            inserter.add(batch)
            done += len(batch)
        progress(done, self.total)
        if is_news:
            publish_import(connection, self._id)
        return revised, _unmatched_note(connection, set(inserter.contestants.values()))

    def report(self, revised: set[int], notes: list[str]) -> ImportReport:
        report = self._reading.report
        for incoming in (vote for vote in self._found if vote.placings):
            if old := self._stored.get(incoming.key):
                report.skip(ALREADY_HERE)
                report.updated += old.id in revised
                report.relabelled += incoming.by_model and not old.by_model and old.id in revised
            else:
                report.imported += 1
        filled_in = (vote for vote, old in self._again if old.lacks_answers)
        report.threads = sum(bool(vote.answers) for vote in (*self._last, *filled_in))
        report.import_id = self._id if self.total or report.relabelled else None
        report.notes += notes
        return report

    def _label(self, model_labelled: bool) -> None:
        again = self._again
        if not model_labelled and again and all(old.by_model and not vote.by_model for vote, old in again):
            model_labelled = True
            self._reading.report.notes.append(
                "These votes were imported as model-labelled before, and stay so."
            )
        for incoming in self._found:
            incoming.by_model |= model_labelled

    def _inserter(self, connection: Connection) -> Inserter:
        earlier = {name: min(ids) for name, ids in self._earlier.items()}
        contestants = choose_contestants(connection, self._names, earlier)
        voter_id = self._user_id if self._reading.is_council else None
        return Inserter(
            connection, contestants, self._user_id, voter_id, self._max_tokens, self._moment, self._id
        )


def _stored(connection: Connection, found: Sequence[Incoming]) -> dict[str, _Stored]:
    query = (
        select(
            comparisons.c.key,
            entries.c.contestant_id,
            comparisons.c.id,
            comparisons.c.source == SOURCE,
            comparisons.c.turn_id.is_(None) & comparisons.c.prompt.is_not(None),
            exists().where(votes.c.comparison_id == comparisons.c.id, votes.c.by_model),
            comparisons.c.import_id,
        )
        .join_from(comparisons, entries)
        .order_by(entries.c.position)
    )
    stored: dict[str, _Stored] = {}
    for keys in batches(vote.key for vote in found):
        rows = connection.execute(query.where(comparisons.c.key.in_(keys)))
        for key, contestant, number, imported, lacks_answers, by_model, import_id in rows:
            old = stored.setdefault(key, _Stored(number, imported, lacks_answers, by_model, import_id))
            old.contestants.append(contestant)
    return stored


def _revise(inserter: Inserter, again: Sequence[tuple[Incoming, _Stored]], movable: set[str]) -> set[int]:
    """Gives the ids of the comparisons that changed."""
    connection = inserter.connection
    fuller: dict[str, dict[int, Incoming]] = defaultdict(dict)  # they stay their first import's
    moved, relabelled, relabelled_keys = {}, [], []
    for vote, old in again:
        if vote.answers and old.lacks_answers:
            fuller[old.import_id][old.id] = replace(vote, by_model=old.by_model)
            relabelled_keys += [vote.key] * (vote.by_model and not old.by_model)
            continue
        wanted = [
            inserter.contestants[name] if name in movable else number
            for name, number in zip(map(str.casefold, vote.names), old.contestants, strict=True)
        ]
        if wanted != old.contestants:
            moved[old.id] = wanted
        if vote.by_model and not old.by_model:
            relabelled.append(old.id)
    for import_id, its_votes in fuller.items():
        for ids in batches(its_votes):
            connection.execute(delete(comparisons).where(comparisons.c.id.in_(ids)))
            replace(inserter, import_id=import_id).add([its_votes[number] for number in ids])
    change_contestants(connection, moved)
    relabel(connection, relabelled, inserter.import_id)
    for keys in batches(relabelled_keys):  # these have new ids by now
        stored_anew = select(comparisons.c.id).where(comparisons.c.key.in_(keys))
        relabel(connection, connection.execute(stored_anew).scalars().all(), inserter.import_id)
    return {*moved, *relabelled}.union(*fuller.values())


def _unmatched_note(connection: Connection, chosen: set[int]) -> list[str]:
    names = sorted(
        contestant.name
        for number, contestant in all_contestants(connection).items()
        if number in chosen and not contestant.provider
    )
    if not names:
        return []
    some = ", ".join(names[:_NAMES_SHOWN]) + (", …" if len(names) > _NAMES_SHOWN else "")
    return [
        f"No configured model matches {count_of(len(names), 'name')} ({some}). They are rated all the same; "
        "to tie one to a model, import again with a mapping, NAME=MODEL."
    ]


def change_contestants(connection: Connection, wanted: Mapping[int, Sequence[int]]) -> None:
    """`wanted` gives each comparison its contestants, by position."""
    for ids in batches(wanted):
        moves = [
            {"comparison": number, "at": at, "contestant_id": contestant}
            for number in ids
            for at, contestant in enumerate(wanted[number])
        ]
        connection.execute(_MOVE_ENTRY, moves)
        _make_responses_follow(connection, ids)


def _make_responses_follow(connection: Connection, comparison_ids: Sequence[int]) -> None:
    answered = entries.c.comparison_id.in_(comparison_ids) & entries.c.response_id.is_not(None)
    shown = [dict(row) for row in connection.execute(select(entries).where(answered)).mappings()]
    if not shown:
        return
    contestants = {entry["response_id"]: entry["contestant_id"] for entry in shown}
    its_responses = responses.c.id.in_(contestants)
    answers = [
        {**row, "contestant_id": contestants[row["id"]]}
        for row in connection.execute(select(responses).where(its_responses)).mappings()
    ]
    connection.execute(delete(entries).where(answered))
    connection.execute(delete(responses).where(its_responses))
    insert_rows(connection, responses, answers)
    insert_rows(connection, entries, shown)
    moves = [{"call": answer["call_id"], "contestant_id": answer["contestant_id"]} for answer in answers]
    connection.execute(_MOVE_CALL, moves)
