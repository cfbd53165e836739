"""The prompts on which two contestants met."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np
from sqlalchemy import Connection, func, select

from arena.accounts import Person
from arena.core import Contestant
from arena.leaderboard.standings import Leaderboard
from arena.leaderboard.table import VotePattern
from arena.store import UNDATED
from arena.store.tables import comparisons, threads, turns, votes
from arena.words import excerpt

MeetingResult = Literal["won", "tied", "lost"]

PAGE_SIZE = 25
_EXCERPT_CHARACTERS = 600
_RESULTS: dict[float, MeetingResult] = {1: "won", 0.5: "tied", 0: "lost"}


@dataclass(frozen=True)
class Meeting:
    prompt: str
    results: list[MeetingResult]  # several only if a contestant sat twice
    voted_at: datetime | None
    thread_id: str | None  # only if the viewer may open it


@dataclass(frozen=True)
class Meetings:
    shown: list[Meeting]  # newest first
    page: int
    pages: int
    readable: int
    without_text: int  # the file had none, or the thread was deleted
    private: int  # on other people's prompts


def read_meetings(
    connection: Connection,
    board: Leaderboard,
    viewer: Person,
    rivals: tuple[Contestant, Contestant],
    result: MeetingResult | None,
    page: int,
) -> Meetings:
    """Results are those of the first of `rivals`. A page past the end gives the last."""
    table = board.table
    own, rival = (board.ids.get(rival.handle) for rival in rivals)
    of_patterns = [_results(pattern, own, rival) for pattern in table.patterns]
    wanted = np.array([result in results if result else bool(results) for results in of_patterns], dtype=bool)
    rows = table.rows[table.matching(board.selection) & wanted[table.rows["pattern"]]]
    # A file's prompts may be anybody's, so they are for those who may import.
    from_files = rows["imported"] & (rows["voter"] == table.voter_numbers.get(None, -1)) & viewer.is_admin
    allowed = rows[from_files | (rows["voter"] == table.voter_numbers.get(viewer.id, -1))]
    readable = allowed[allowed["has_text"]][::-1]
    pages = max(1, -(-len(readable) // PAGE_SIZE))
    page = min(page, pages)
    on_page = readable[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    patterns = dict(zip(on_page["id"].tolist(), on_page["pattern"].tolist(), strict=True))

    text = func.substr(func.coalesce(comparisons.c.prompt, turns.c.prompt), 1, _EXCERPT_CHARACTERS + 1)
    found = connection.execute(
        select(votes.c.id, votes.c.created_at, text.label("text"), threads.c.owner_id, turns.c.thread_id)
        .add_columns(comparisons.c.source)
        .select_from(votes.join(comparisons).outerjoin(turns).outerjoin(threads))
        .where(votes.c.id.in_(patterns), text.is_not(None))
        .order_by(votes.c.id.desc())
    )
    shown = [
        Meeting(
            excerpt(row.text, _EXCERPT_CHARACTERS),
            of_patterns[patterns[row.id]],
            None if row.created_at == UNDATED else row.created_at,
            row.thread_id if row.owner_id == viewer.id and row.source != "suite" else None,
        )
        for row in found
    ]
    return Meetings(shown, page, pages, len(readable), len(allowed) - len(readable), len(rows) - len(allowed))


def _results(pattern: VotePattern, own: int | None, rival: int | None) -> list[MeetingResult]:
    return [
        _RESULTS[pair.score if pair.a == own else 1 - pair.score]
        for pair in pattern.pairs
        if (pair.a, pair.b) in ((own, rival), (rival, own))
    ]
