"""Opening a suite to the team, and closing it again."""

from sqlalchemy import Connection

from arena.accounts import Person
from arena.errors import ConflictError
from arena.settings.advice import by_place
from arena.store.contestants import all_contestants
from arena.store.variants import private_variants
from arena.suites.answers import waiting_votes
from arena.suites.decisions import remembered_by
from arena.suites.review.reviews import end_review
from arena.suites.storage import Suite, change_suite, suite_by_id
from arena.suites.versions import answering_ids


def may_close(suite: Suite, person: Person) -> bool:
    """Its owner may have lost the right to make suites, or have left."""
    return suite.open_to_team and (person.is_admin or suite.owner_id == person.id)


def set_open_to_team(connection: Connection, suite_id: str, is_open: bool, shows_variants: bool) -> None:
    """Opens a suite, which needs `shows_variants` if it names private variants, or closes it.

    Closing ends the teammates' reviews, since they could not come back to make their choices count.
    """
    if is_open and not shows_variants and (names := _private_variants(connection, suite_id)):
        raise ConflictError(
            f"Teammates would see the names and answers of the suite's private variants: {', '.join(names)}."
            + by_place(program=" To open the suite anyway, add showPrivateVariants: true."),
            code="PRIVATE_VARIANTS",
        )
    change_suite(connection, suite_id, {"open_to_team": is_open})
    if not is_open:
        teammates = waiting_votes(connection, suite_id).keys() - {suite_by_id(connection, suite_id).owner_id}
        for voter_id in sorted(teammates):
            end_review(connection, suite_id, voter_id)


def _private_variants(connection: Connection, suite_id: str) -> list[str]:
    """The names of those that have answered the suite, or that its question names."""
    known, remembered = all_contestants(connection), remembered_by(connection, suite_id)
    answering, asked = answering_ids(connection, suite_id), {*remembered.named, *remembered.judges}
    private = private_variants(connection, None)
    return sorted({known[key].name for key in private if key in answering or known[key].full_id in asked})
