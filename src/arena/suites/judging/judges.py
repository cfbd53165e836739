"""A judge is a model with its criteria. What it said is stored for each two answers, in each order."""

import hashlib
from dataclasses import dataclass

from sqlalchemy import Connection, select

from arena.core import Contestant
from arena.errors import InvalidInputError
from arena.store.tables import judgements, responses, turns
from arena.tabular import storable

MAX_CRITERIA_CHARACTERS = 4000

Judgements = dict[tuple[str, str], str | None]  # by the ids of A and B: a, b, tie, or None if unreadable

_SWAPPED = {"a": "b", "b": "a", "tie": "tie"}


@dataclass(frozen=True)
class Judge:
    contestant: Contestant
    criteria: str

    @property
    def id(self) -> str:
        return judge_id(self.contestant.full_id, self.criteria)

    @property
    def name(self) -> str:
        """The name that its votes are signed with."""
        marked = f" (criteria {short_digest(self.criteria)[:6]})" if self.criteria else ""
        return self.contestant.full_id + marked

    @property
    def label(self) -> str:
        """Its name for people, in which a variant has no digest."""
        return self.name.replace(self.contestant.full_id, self.contestant.full_id.partition("#")[0], 1)


def judge_id(full_id: str, criteria: str) -> str:
    return short_digest(full_id, criteria)


def tidy_criteria(criteria: str) -> str:
    if len(criteria) > MAX_CRITERIA_CHARACTERS:
        raise InvalidInputError(f"The criteria hold at most {MAX_CRITERIA_CHARACTERS:,} characters.")
    return storable(criteria).strip()


def both_orders(choice: str, swapped_choice: str) -> str:
    """The vote that two judgements make. One that flips with the order is a tie."""
    return choice if choice == _SWAPPED[swapped_choice] else "tie"


def judgements_of(connection: Connection, suite_id: str, judge_id: str, cut_off: bool = False) -> Judgements:
    """What a judge has said on a suite. A reply that was cut off counts as not yet given."""
    rows = connection.execute(
        select(judgements.c.a_id, judgements.c.b_id, judgements.c.choice)
        .select_from(judgements.join(responses, responses.c.id == judgements.c.a_id).join(turns))
        .where(turns.c.thread_id == suite_id, judgements.c.judge_id == judge_id)
        .where(judgements.c.cut_off == cut_off)
    )
    return {(a_id, b_id): choice for a_id, b_id, choice in rows}


def short_digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:24]
