"""A suite's contestants by name. A name means its present version, and an earlier one goes by its number."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from pydantic import Field
from sqlalchemy import Connection, Text, cast, func, select

from arena.checks import CheckSet
from arena.core import Contestant, name_briefly
from arena.deciding import Question
from arena.deciding.diff import edited_parts
from arena.store.contestants import all_contestants
from arena.store.tables import calls, responses, runs, turns
from arena.suites.storage import is_answer_in
from arena.summary import Summary
from arena.words import counted, listed


@dataclass(frozen=True)
class Roster:
    """Every version that has answered a suite, or that is asked about, each with its one short name."""

    suite_id: str
    contestants: Mapping[int, Contestant]  # by id, which is negative for one that is not stored yet
    present: Mapping[str, Contestant]  # by lineage
    shown: frozenset[int]  # the latest of each name, and those that are asked about

    @cached_property
    def ids(self) -> dict[str, int]:
        """By full id."""
        return {contestant.full_id: key for key, contestant in self.contestants.items()}

    def __getitem__(self, full_id: str) -> Contestant:
        return self.contestants[self.ids[full_id]]

    def is_present(self, contestant: Contestant) -> bool:
        return self.present[contestant.lineage] == contestant

    def with_ids(self, stored: Mapping[Contestant, int]) -> "Roster":
        """The same, once these contestants have been stored."""
        keys = {key: stored.get(contestant, key) for key, contestant in self.contestants.items()}
        contestants = {keys[key]: contestant for key, contestant in self.contestants.items()}
        return Roster(self.suite_id, contestants, self.present, frozenset(keys[key] for key in self.shown))

    def knows(self, question: Question) -> bool:
        return all(full_id in self.ids for full_id in question.named)

    def now(self, full_id: str) -> str:
        """The full id of the present version of this one's name."""
        return self.present[self[full_id].lineage].full_id

    def followed(self, question: Question) -> Question:
        """The question with each name's present version, but for those that it names by number."""
        ids = {key: key if key in question.pinned else self.now(key) for key in question.named}
        return question.with_(
            current=ids[question.current],
            candidates=tuple(dict.fromkeys(ids[key] for key in question.candidates)),
            checks=question.checks.with_(expected_from=ids.get(question.checks.expected_from or "")),
        )

    def followed_checks(self, checks: CheckSet) -> CheckSet:
        return checks.with_(expected_from=checks.expected_from and self.now(checks.expected_from))


class Version(Summary):
    """What a name stood for at one time."""

    full_id: str = Field(exclude=True)
    name: str
    version: int
    is_present: bool
    first_answered_at: datetime
    changed: str  # since the version before it

    @property
    def in_words(self) -> str:
        facts = (self.first_answered_at.date().isoformat(), self.changed, "the present one" * self.is_present)
        return f"{self.name}#{self.version} ({'; '.join(filter(None, facts))})"


def answering_ids(connection: Connection, suite_id: str) -> list[int]:
    """The contestants that have a current answer or failure, in all their versions."""
    ids = select(responses.c.contestant_id).join(turns).where(is_answer_in(suite_id)).distinct()
    return sorted(connection.execute(ids).scalars())


def contestants_in(connection: Connection, suite_id: str) -> dict[int, Contestant]:
    known = all_contestants(connection)
    return {key: known[key] for key in answering_ids(connection, suite_id)}


def roster_of(
    suite_id: str,
    known: Mapping[int, Contestant],
    answering: Collection[int],
    asked: Iterable[Contestant] = (),
    present_variants: Iterable[Contestant] = (),
    mentioned: Iterable[Contestant] = (),
) -> Roster:
    """Builds a roster. `known` is every stored contestant, and those `mentioned` are named but not shown."""
    ids, everyone = {contestant: key for key, contestant in known.items()}, dict(known)

    def id_of(contestant: Contestant) -> int:
        if contestant not in ids:
            earlier = sum(other.lineage == contestant.lineage for other in everyone.values())
            ids[contestant] = -len(everyone) - 1
            everyone[ids[contestant]] = replace(contestant, version=(earlier + 1) * contestant.has_versions)
        return ids[contestant]

    asked_ids, mentioned_ids = ([id_of(contestant) for contestant in some] for some in (asked, mentioned))
    keys = [*mentioned_ids, *asked_ids, *sorted(answering)]
    present = {everyone[key].lineage: key for key in keys}
    present |= {variant.lineage: id_of(variant) for variant in present_variants}
    latest = {everyone[key].lineage: key for key in sorted(answering)}
    shown = {present[lineage] if present[lineage] in answering else key for lineage, key in latest.items()}
    keys = list(dict.fromkeys([*sorted(answering), *keys, *present.values()]))
    named = name_briefly([everyone[key] for key in keys], [everyone[key] for key in present.values()])
    contestants = dict(zip(keys, named, strict=True))
    by_lineage = {lineage: contestants[key] for lineage, key in present.items()}
    return Roster(suite_id, contestants, by_lineage, frozenset({*shown, *asked_ids}))


def first_answers(connection: Connection, suite_id: str) -> dict[int, datetime]:
    """By contestant id, when each first answered the suite."""
    query = (
        select(responses.c.contestant_id, func.min(func.coalesce(calls.c.created_at, runs.c.started_at)))
        .select_from(responses.join(runs).outerjoin(calls))
        .where(runs.c.suite_id == suite_id)
        .group_by(responses.c.contestant_id)
    )
    return {row[0]: row[1] for row in connection.execute(query)}


def read_versions(connection: Connection, roster: Roster) -> list[Version]:
    """The versions that have answered, of each name that has more than one. Oldest first."""
    lineages: dict[str, list[int]] = defaultdict(list)
    for key, contestant in sorted(roster.contestants.items(), key=lambda entry: entry[1].version):
        lineages[contestant.lineage].append(key)
    several = [keys for keys in lineages.values() if len(keys) > 1]
    dates = first_answers(connection, roster.suite_id) if several else {}
    return [
        Version(
            full_id=roster.contestants[key].full_id,
            name=roster.contestants[key].short_id,
            version=roster.contestants[key].version,
            is_present=roster.is_present(roster.contestants[key]),
            first_answered_at=dates[key],
            changed=_change(connection, roster, keys[at - 1], key) if at else "",
        )
        for keys in ([key for key in its if key in dates] for its in several)
        for at, key in enumerate(keys)
    ]


def _change(connection: Connection, roster: Roster, earlier_id: int, later_id: int) -> str:
    earlier, later = roster.contestants[earlier_id], roster.contestants[later_id]
    if not (earlier.variant and later.variant):
        count = _differing_answers(connection, roster.suite_id, (earlier_id, later_id))
        return f"{counted(count, 'answer')} changed" if count else "costs or times changed"
    return f"{listed(list(edited_parts(earlier, later))) or 'name'} changed"


def _differing_answers(connection: Connection, suite_id: str, ids: Sequence[int]) -> int:
    said = responses.c.content + func.coalesce(cast(responses.c.tool_calls, Text), "")
    differing = (
        select(responses.c.turn_id)
        .join(turns)
        .where(is_answer_in(suite_id), responses.c.contestant_id.in_(ids))
        .group_by(responses.c.turn_id)
        .having((func.count() == 1) | (func.count(said.distinct()) > 1))
    )
    return connection.execute(select(func.count()).select_from(differing.subquery())).scalar_one()
