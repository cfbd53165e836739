"""A new model against the stored answers of the one that leads."""

from sqlalchemy import Connection

from arena.core import Contestant, find_named
from arena.errors import InvalidInputError
from arena.leaderboard import Leaderboard
from arena.store.contestants import contestant_id
from arena.suites.answers import stored_answers
from arena.suites.deciding.remembered import Question, remember_question
from arena.suites.results import SuiteResults
from arena.suites.storage import Suite, change_suite, list_suites, suite_by_id, suite_by_name


def suite_to_audition_on(connection: Connection, name: str | None) -> Suite:
    """Without a name, the one used last among those that have answers."""
    if name is not None:
        return suite_by_name(connection, name)
    for suite in list_suites(connection):
        if stored_answers(connection, suite.id):
            return suite
    raise InvalidInputError(
        "An audition needs a suite with stored answers: arena suite add NAME FILE, then arena suite run NAME."
    )


def choose_current(
    results: SuiteResults, overall: Leaderboard, candidate: Contestant, typed: str | None
) -> tuple[Contestant, str]:
    """The contestant to beat, and why it is that one."""
    named = {key: entrant.contestant for key, entrant in results.entrants.items()}
    others = {
        contestant.full_id: contestant
        for contestant in named.values()
        if contestant.full_id != candidate.full_id
    }
    if not others:
        raise InvalidInputError(
            f'No other model has answered "{results.suite.name}". Run it on your current one.'
        )
    choices = ", ".join(other.handle for other in others.values())
    if typed is not None:
        if found := find_named(typed, others.values()):
            return found, "as you asked"
        raise InvalidInputError(f'"{typed[:200]}" has no answers to audition against. These have: {choices}.')
    current, earlier = (named.get(key) for key in results.suite.audition or (0, 0))
    if current and earlier and earlier.full_id == candidate.full_id:
        return current, "as before"
    boards = (
        (results.people.board, "on this suite"),
        (overall, "on the leaderboard"),
        *((result.board, "by model-labelled votes") for _, result in results.judges),
    )
    for board, where in boards:
        if answered := [standing for standing in board.standings if standing.contestant.full_id in others]:
            first, *rest = answered
            is_level = any(round(standing.rating.rating) == round(first.rating.rating) for standing in rest)
            among = "" if first is board.standings[0] else " among the others with stored answers"
            lead = "shares the lead" if is_level else "leads"
            return first.contestant, f"which {lead} {where}{among}"
    if len(others) == 1:
        return next(iter(others.values())), "the only one with stored answers"
    raise InvalidInputError(f"No votes show a leader yet. Name one with --against: {choices}.")


def queue_audition(
    connection: Connection, suite_id: str, current: Contestant, candidate: Contestant, margin: float
) -> tuple[int, int]:
    """Every voter is shown these two first, and the suite's verdict is now about them."""
    current_id, candidate_id = (contestant_id(connection, contestant) for contestant in (current, candidate))
    question = Question(current.full_id, (candidate.full_id,), ("people",), margin, is_audition=True)
    remember_question(connection, suite_by_id(connection, suite_id), question)
    change_suite(connection, suite_id, {"current_id": current_id, "candidate_id": candidate_id})
    return current_id, candidate_id
