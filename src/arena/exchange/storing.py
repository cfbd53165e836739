"""Stores what a reader found: adds what is new, and brings what an earlier import stored up to date."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, bindparam, delete, exists, select, update

from arena.exchange.file_identity import give_keys
from arena.exchange.incoming import (
    ALREADY_HERE,
    ImportReport,
    Incoming,
    OnProgress,
    ParsedImport,
    batches,
    count_of,
)
from arena.exchange.inserting import SOURCE, Inserter, insert_rows, insert_votes
from arena.exchange.names import NameMatch, choose_contestants
from arena.store import now
from arena.store.contestants import all_contestants
from arena.store.tables import calls, comparisons, entries, placings, responses, votes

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
    contestants: list[int] = field(default_factory=list)


def store(
    connection: Connection,
    reading: ParsedImport,
    names: Mapping[str, NameMatch],
    *,
    user_id: str,
    model_labelled: bool,
    max_tokens: int,
    progress: OnProgress,
) -> ImportReport:
    report = reading.report
    if reading.unkeyed:
        give_keys(connection, reading)
    found = [*reading.comparisons, *(vote for vote, _ in reading.unkeyed)]
    stored = _stored(connection, found)
    # Only what an import stored may be revised: a vote cast here is known better here than in any file.
    again = [
        (vote, old)
        for vote in found
        if (old := stored.get(vote.key)) and old.imported and len(old.contestants) == len(vote.names)
    ]
    earlier = defaultdict(set)
    for incoming, old in again:
        for name, number in zip(incoming.names, old.contestants, strict=True):
            earlier[name.casefold()].add(number)
    contestants = choose_contestants(connection, names, {name: min(ids) for name, ids in earlier.items()})
    # One name may stand for several contestants, as in the Council's files, which leave out the effort.
    movable = {name for name, ids in earlier.items() if len(ids) == 1 or names[name].mapped}
    if not model_labelled and again and all(old.by_model and not vote.by_model for vote, old in again):
        model_labelled = True
        report.notes.append("These votes were imported as model-labelled before, and stay so.")
    for incoming in found:
        incoming.by_model |= model_labelled
    inserter = Inserter(
        connection, contestants, user_id, user_id if reading.is_council else None, max_tokens, now()
    )
    revised = _revise(inserter, again, movable)
    done = 0
    for batch in batches(found):
        progress(done, len(found))
        inserter.add([vote for vote in batch if vote.key not in stored])
        done += len(batch)
    progress(done, len(found))
    for incoming in (vote for vote in found if vote.placings):
        if incoming.key in stored:
            report.skip(ALREADY_HERE)
            report.updated += stored[incoming.key].id in revised
        else:
            report.imported += 1
    report.notes += _unmatched_note(connection, set(contestants.values()))
    return report


def _stored(connection: Connection, found: Sequence[Incoming]) -> dict[str, _Stored]:
    query = (
        select(
            comparisons.c.key,
            entries.c.contestant_id,
            comparisons.c.id,
            comparisons.c.source == SOURCE,
            comparisons.c.turn_id.is_(None) & comparisons.c.prompt.is_not(None),
            exists().where(votes.c.comparison_id == comparisons.c.id, votes.c.by_model),
        )
        .join_from(comparisons, entries)
        .order_by(entries.c.position)
    )
    stored: dict[str, _Stored] = {}
    for keys in batches(vote.key for vote in found):
        rows = connection.execute(query.where(comparisons.c.key.in_(keys)))
        for key, contestant, number, imported, lacks_answers, by_model in rows:
            old = stored.setdefault(key, _Stored(number, imported, lacks_answers, by_model))
            old.contestants.append(contestant)
    return stored


def _revise(inserter: Inserter, again: Sequence[tuple[Incoming, _Stored]], movable: set[str]) -> set[int]:
    """Gives the ids of the comparisons that changed."""
    connection = inserter.connection
    fuller, moved, relabelled = {}, {}, []
    for vote, old in again:
        if vote.answers and old.lacks_answers:
            fuller[old.id] = vote
            continue
        wanted = [
            inserter.contestants[name] if name in movable else number
            for name, number in zip(map(str.casefold, vote.names), old.contestants, strict=True)
        ]
        if wanted != old.contestants:
            moved[old.id] = wanted
        if vote.by_model and not old.by_model:
            relabelled.append(old.id)
    for ids in batches(fuller):
        connection.execute(delete(comparisons).where(comparisons.c.id.in_(ids)))
        inserter.add([fuller[number] for number in ids])
    change_contestants(connection, moved)
    label_as_models(connection, relabelled)
    return {*fuller, *moved, *relabelled}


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


def label_as_models(connection: Connection, comparison_ids: Sequence[int]) -> None:
    for ids in batches(comparison_ids):
        its_votes = votes.c.comparison_id.in_(ids)
        places = defaultdict(list)
        for row in connection.execute(select(votes, placings).join_from(votes, placings).where(its_votes)):
            places[row.comparison_id, row.blind].append((row.position, row.place))
        kept = select(*(column for column in votes.c if column is not votes.c.id)).where(its_votes)
        rows = [{**row, "by_model": True} for row in connection.execute(kept).mappings()]
        connection.execute(delete(votes).where(its_votes))
        insert_votes(connection, rows, places)
