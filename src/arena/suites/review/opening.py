"""Opening a suite to the team, and closing it again."""

from sqlalchemy import Connection

from arena.accounts import Person
from arena.suites.answers import waiting_votes
from arena.suites.review.reviews import end_review
from arena.suites.storage import Suite, change_suite, suite_by_id


def may_close(suite: Suite, person: Person) -> bool:
    """Its owner may have lost the right to make suites, or have left."""
    return suite.open_to_team and (person.is_admin or suite.owner_id == person.id)


def set_open_to_team(connection: Connection, suite_id: str, is_open: bool) -> None:
    """Closing ends the teammates' reviews, since they could not come back to make their choices count."""
    change_suite(connection, suite_id, {"open_to_team": is_open})
    if not is_open:
        teammates = waiting_votes(connection, suite_id).keys() - {suite_by_id(connection, suite_id).owner_id}
        for voter_id in sorted(teammates):
            end_review(connection, suite_id, voter_id)
