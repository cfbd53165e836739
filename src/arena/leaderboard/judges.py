"""One judge's board among all model-labelled votes, and a note where a verdict pools several."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from arena.errors import InvalidInputError
from arena.leaderboard.cache import board_of
from arena.leaderboard.standings import Leaderboard
from arena.leaderboard.switch import Switch
from arena.store.tables import comparisons, entries, turns, votes
from arena.words import listed


def judge_named(typed: str | None, signatures: Collection[str]) -> str:
    """Finds the name that a judge signs with. A model's name alone prefers its judge without criteria."""
    if not signatures:
        raise InvalidInputError(
            "No judge has voted here yet. To ask one: arena suite judge NAME --judge MODEL"
        )
    wanted = (typed or "").strip().casefold()

    def spellings(signature: str) -> tuple[str, ...]:
        return (
            signature.casefold(),
            signature.casefold().partition(":")[2],
            signature.casefold().partition("#")[0],
        )

    exact = [name for name in signatures if wanted in spellings(name)]
    loose = [name for name in signatures if wanted in spellings(name.partition(" (criteria")[0])]
    found = (exact or loose) if typed else list(signatures)
    if len(found) != 1:
        choices = " or ".join(f'"{name}"' for name in sorted(found or signatures))
        raise InvalidInputError(f"Say whose votes count, with --judge {choices}.")
    return found[0]


def board_of_judge(connection: Connection, overall: Leaderboard, typed: str) -> tuple[Leaderboard, str]:
    """The board of one judge's votes, and the judge's whole name."""
    signed = select(votes.c.voter_name).where(votes.c.by_model, votes.c.voter_name.is_not(None)).distinct()
    name, named = judge_named(typed, connection.execute(signed).scalars().all()), overall.table.contestants
    figures = {key: overall.figures_of(contestant) for key, contestant in named.items()}
    return board_of(
        connection, "model", votes.c.by_model & (votes.c.voter_name == name), figures, named
    ), name


def pooling_note(connection: Connection, board: Leaderboard, switch: Switch, judge: str | None) -> str:
    """Says whose model-labelled votes a verdict pools. It is empty for one judge's, on one suite."""
    ids = [board.ids.get(contestant.handle, 0) for contestant in (switch.current, switch.candidate)]
    query = (
        select(votes.c.voter_name, turns.c.thread_id)
        .select_from(votes.join(comparisons).join(entries).outerjoin(turns))
        .where(votes.c.by_model, entries.c.contestant_id.in_(ids))
        .distinct()
    )
    sources = connection.execute(query.where(votes.c.voter_name == judge) if judge else query).all()
    judges, places = sorted({name or "unnamed" for name, _ in sources}), {place for _, place in sources}
    pooled = {
        "--judge": len(judges) > 1 and f"{len(judges)} judges ({listed(judges)})",
        "--suite": len(places) > 1 and f"the votes of {len(places)} suites or files",
    }
    if not (flags := [flag for flag in pooled if pooled[flag]]):
        return ""
    return (
        f"This pools {listed([str(pooled[flag]) for flag in flags])}. Keep them apart with {listed(flags)}."
    )
