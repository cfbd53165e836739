"""Reads votes from the database."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter

from sqlalchemy import ColumnElement, Connection, case, func, select

from arena.difficulty import task_kind
from arena.leaderboard.table import NOT_RATED, Placings, VoteFacts, VoteTable
from arena.ranking import style_features
from arena.store.contestants import all_contestants
from arena.store.tables import comparisons, entries, placings, responses, turns, votes
from arena.voting import IS_PUBLISHED_VOTE, IS_STANDING_VOTE

# For a vote's id, the style of each finished answer whose text is stored, in the order of its placings.
Styles = Mapping[int, Sequence[Sequence[float] | None]]

_BATCH = 20_000
_ANSWERS = votes.join(placings).join(
    entries, (entries.c.comparison_id == votes.c.comparison_id) & (entries.c.position == placings.c.position)
)
_RATED_CONTESTANT = case((placings.c.rated, entries.c.contestant_id), else_=NOT_RATED)
_ITS_THREAD = select(turns.c.thread_id).where(turns.c.id == comparisons.c.turn_id).scalar_subquery()
_FACTS = select(
    votes.c.id,
    votes.c.comparison_id,
    comparisons.c.prompt_key,
    comparisons.c.category,
    case((comparisons.c.source == "suite", func.coalesce(_ITS_THREAD, ""))),
    votes.c.voter_id,
    votes.c.created_at,
    votes.c.blind,
    votes.c.by_model,
    comparisons.c.after_reveal,
    comparisons.c.source == "import",
    comparisons.c.prompt.is_not(None) | comparisons.c.turn_id.is_not(None),
    IS_STANDING_VOTE,
).join_from(votes, comparisons)


def with_new_votes(connection: Connection, table: VoteTable) -> VoteTable:
    longer = table.extended(_votes_after(connection, table.last_id), all_contestants(connection))
    if len(longer.rows) == connection.execute(select(func.count()).where(IS_PUBLISHED_VOTE)).scalar():
        return longer
    # A vote was committed after one with a higher id, as PostgreSQL and restored exports allow.
    return VoteTable().extended(_votes_after(connection, 0), all_contestants(connection))


def votes_where(connection: Connection, *conditions: ColumnElement[bool]) -> VoteTable:
    return VoteTable().extended(_votes_after(connection, 0, *conditions), all_contestants(connection))


def _votes_after(
    connection: Connection, last_id: int, *conditions: ColumnElement[bool]
) -> Iterator[tuple[VoteFacts, Placings]]:
    in_order = _FACTS.where(IS_PUBLISHED_VOTE, *conditions).order_by(votes.c.id).limit(_BATCH)
    while batch := connection.execute(in_order.where(votes.c.id > last_id)).all():
        answers = connection.execute(
            select(votes.c.id, _RATED_CONTESTANT, placings.c.place)
            .select_from(_ANSWERS)
            .where(votes.c.id > last_id, votes.c.id <= batch[-1].id, *conditions)
            .order_by(votes.c.id, placings.c.position)
        ).all()
        placed = {key: tuple([row[1:] for row in rows]) for key, rows in groupby(answers, itemgetter(0))}
        for row in batch:
            yield VoteFacts._make(row), placed.get(row[0], ())
        last_id = batch[-1].id


def with_task_kinds(connection: Connection, known: Mapping[str, str]) -> dict[str, str]:
    """By prompt key, the kind of task of each prompt that came without one."""
    text = func.coalesce(comparisons.c.prompt, turns.c.prompt)
    unsorted = (
        select(comparisons.c.prompt_key, func.min(text))
        .outerjoin_from(comparisons, turns)
        .where(comparisons.c.category.is_(None), comparisons.c.prompt_key.is_not(None), text.is_not(None))
        .group_by(comparisons.c.prompt_key)
    )
    return {key: known.get(key) or task_kind(prompt) for key, prompt in connection.execute(unsorted)}


def with_new_styles(connection: Connection, known: Styles) -> Styles:
    written = _ANSWERS.outerjoin(responses, responses.c.id == entries.c.response_id)
    has_text = select(votes.c.id).select_from(_ANSWERS).where(entries.c.response_id.is_not(None)).distinct()
    missing = [vote_id for vote_id in connection.execute(has_text).scalars() if vote_id not in known]
    styles = dict(known)
    for start in range(0, len(missing), 500):
        answers = connection.execute(
            select(votes.c.id, responses.c.content)
            .select_from(written)
            .where(votes.c.id.in_(missing[start : start + 500]))
            .order_by(votes.c.id, placings.c.position)
        )
        for vote_id, rows in groupby(answers, itemgetter(0)):
            styles[vote_id] = [None if text is None else style_features(text) for _, text in rows]
    return styles
