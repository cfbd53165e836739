"""A verdict on one suite or by one judge, and what a verdict on all votes should say about its sources."""

from collections.abc import Collection

from sqlalchemy import Connection, Select, intersect, select

from arena.core import Contestant, find_named
from arena.errors import InvalidInputError
from arena.leaderboard import Leaderboard, Switch, board_of
from arena.leaderboard.words import counted, listed
from arena.store.contestants import all_contestants
from arena.store.tables import comparisons, entries, responses, suites, turns, votes
from arena.suites.deciding.attempts import Attempts
from arena.suites.deciding.pairing import pairing_of
from arena.suites.deciding.remembered import Question
from arena.suites.deciding.sheet import Sheet
from arena.suites.results import SuiteResults, counted_switch


def judge_named(typed: str | None, signatures: Collection[str]) -> str:
    """Among the names that judges sign with. A model's name alone prefers its judge without criteria."""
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
    """Also gives the judge's whole name."""
    signed = select(votes.c.voter_name).where(votes.c.by_model, votes.c.voter_name.is_not(None)).distinct()
    name, named = judge_named(typed, connection.execute(signed).scalars().all()), overall.table.contestants
    figures = {key: overall.figures_of(contestant) for key, contestant in named.items()}
    return board_of(
        connection, "model", votes.c.by_model & (votes.c.voter_name == name), figures, named
    ), name


def suite_switch(
    connection: Connection,
    sheet: Sheet,
    results: SuiteResults,
    names: tuple[str, str],
    by_judge: bool,
    judge: str | None,
) -> tuple[Leaderboard, Switch, Attempts]:
    """The same as the suite's decision gives for these two."""
    current, candidate = (_answering(sheet, name).full_id for name in names)
    if current == candidate:
        raise InvalidInputError("A verdict needs two different contestants.")
    asked = results.question
    question = (
        asked if asked and asked.current == current and candidate in asked.candidates else Question("", ())
    )
    question = question.with_(current=current, candidates=(candidate,), margin=results.margin)
    board, voter = results.people.board, None
    if by_judge:
        judges = {
            diagnostics.judge.name: (result.board, diagnostics.judge)
            for diagnostics, result in results.judges
        }
        board, voter = judges[judge_named(judge, judges)]
    return board, *counted_switch(connection, sheet, board, question, voter)


def _answering(sheet: Sheet, name: str) -> Contestant:
    if found := find_named(name, sheet.contestants):
        return found
    answered = listed([contestant.handle for contestant in sheet.contestants]) or "Nobody"
    raise InvalidInputError(f'"{name}" has not answered this suite. {answered} did.')


def pooling_note(connection: Connection, board: Leaderboard, switch: Switch, judge: str | None) -> str:
    """Of the model-labelled votes on either of the two. Empty if they are one judge's, on one suite."""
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


def suites_shared_by(connection: Connection, switch: Switch) -> list[str]:
    """The ids of the suites that both have answered."""
    ids = {contestant: key for key, contestant in all_contestants(connection).items()}

    def answered(contestant: Contestant) -> Select[str]:
        theirs = turns.join(responses).join(suites, suites.c.id == turns.c.thread_id)
        return (
            select(suites.c.id).select_from(theirs).where(responses.c.contestant_id == ids.get(contestant, 0))
        )

    return list(connection.execute(intersect(answered(switch.current), answered(switch.candidate))).scalars())


def same_answers_note(sheets: Collection[Sheet], switch: Switch) -> str:
    same = sum(
        len(pairing_of(sheet, switch.current, switch.candidate, False, False).same) for sheet in sheets
    )
    note = (
        f"In suites the two gave the same answer on {counted(same, 'case')}. Those count only with --suite."
    )
    return note if same else ""
