"""Where a contestant was not asked what the others were: cases beyond it, and parameters that it lacks."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from arena.core import Contestant, name_all
from arena.leaderboard.words import counted
from arena.providers import UnsupportedError
from arena.store.contestants import contestant_ids
from arena.store.tables import responses, turns
from arena.suites.recorded import contestants_in, insert_responses
from arena.suites.storage import is_answer_in

NOT_SENT = UnsupportedError.code


class NotSent(NamedTuple):
    turn_id: str
    contestant: Contestant
    reason: str


def note_not_sent(connection: Connection, suite_id: str, unable: Sequence[NotSent]) -> None:
    """As failures without a call."""
    rows = connection.execute(
        select(responses.c.turn_id, responses.c.contestant_id).join(turns).where(is_answer_in(suite_id))
    )
    noted = {tuple(row) for row in rows}
    ids = contestant_ids(connection, {call.contestant for call in unable})
    failures = [
        {"turn_id": turn_id, "contestant_id": ids[contestant], "status": "failed"}
        | {"error_code": NOT_SENT, "error": reason}
        for turn_id, contestant, reason in unable
        if (turn_id, ids[contestant]) not in noted
    ]
    insert_responses(connection, suite_id, failures)


def caveats(connection: Connection, suite_id: str) -> list[str]:
    """Sentences to show beside the suite's results."""
    not_sent = (responses.c.error_code == NOT_SENT) & (responses.c.status == "failed")
    counts = select(responses.c.contestant_id, func.count()).join(turns).where(is_answer_in(suite_id))
    counts = counts.group_by(responses.c.contestant_id).order_by(responses.c.contestant_id)
    unable = connection.execute(
        counts.add_columns(responses.c.error).where(not_sent).group_by(responses.c.error)
    ).all()
    dropped = connection.execute(
        counts.add_columns(responses.c.dropped)
        .where(responses.c.dropped.is_not(None))
        .group_by(responses.c.dropped)
    ).all()
    names = name_all(contestants_in(connection, suite_id)) if unable or dropped else {}
    return [
        *(f"{names[who].label} was not sent {counted(count, 'case')}. {why}" for who, count, why in unable),
        *(
            f"{names[who].label} does not take {which}, so {counted(count, 'case')} went to it without."
            for who, count, which in dropped
        ),
    ]
