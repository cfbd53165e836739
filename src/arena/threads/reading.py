"""Threads as a viewer may see them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection

from arena.core import Case, Contestant, Message, Variant
from arena.errors import ConflictError
from arena.store.variants import private_among
from arena.threads.records import (
    Handicap,
    ThreadRecord,
    TurnRecord,
    load_one_turn,
    load_thread,
    thread_of_turn,
    turn_of_response,
)
from arena.voting import Answer, Masker, Vote, for_a_guest, show, votes_on

_UNNAMED = Variant("Private variant")


@dataclass(frozen=True)
class Turn:
    id: str
    case: Case
    max_tokens: int | None  # None while it could tell whom Arena picked
    fitted_tokens: int | None  # the output limit, if the ceiling lowered it
    created_at: datetime
    blind: bool
    hidden: bool
    answers: list[Answer]  # in label order
    votes: list[Vote]  # the last is the current pick
    handicaps: Mapping[int, Handicap]  # by position; empty until the reveal

    @property
    def winner(self) -> Answer | None:
        order = self.votes[-1].ballot.order if self.votes else ()
        return self.answers[order[0][0]] if order and len(order[0]) == 1 else None


@dataclass(frozen=True)
class Thread:
    id: str
    title: str
    shared: bool
    updated_at: datetime
    is_owner: bool
    turns: list[Turn]


def read_thread(
    connection: Connection, viewer_id: str | None, thread_id: str, *, last_only: bool = False
) -> Thread:
    record = load_thread(connection, thread_id, viewer_id, or_shared=True)
    unnamed = _not_to_be_named(connection, record, viewer_id)
    wanted = record.turns[-1:] if last_only else record.turns
    votes = votes_on(connection, [turn.comparison_id for turn in wanted])
    turns = [_turn(record, viewer_id, turn, votes.get(turn.comparison_id, []), unnamed) for turn in wanted]
    return Thread(
        record.id, record.title, record.shared, record.updated_at, record.owner_id == viewer_id, turns
    )


def read_turn(connection: Connection, user_id: str, turn_id: str) -> Turn:
    thread = load_one_turn(connection, turn_id, user_id)
    turn = thread.turn(turn_id)
    return _turn(
        thread, user_id, turn, votes_on(connection, [turn.comparison_id]).get(turn.comparison_id, [])
    )


def read_answer(
    connection: Connection, viewer_id: str | None, response_id: str, or_shared: bool = False
) -> Answer:
    thread = load_one_turn(
        connection, turn_of_response(connection, response_id), viewer_id, or_shared=or_shared
    )
    turn, response = thread.response(response_id)
    unnamed = _not_to_be_named(connection, thread, viewer_id)
    return _shown(response.answer, thread.masker(turn), thread.owner_id == viewer_id, unnamed)


def read_lineup(connection: Connection, user_id: str, thread_id: str) -> list[Contestant]:
    """Who answered last, in an order that says nothing of their labels."""
    last = load_thread(connection, thread_id, user_id).turns[-1]
    if last.picked and last.hidden:
        raise ConflictError(
            "Arena picked these contestants in secret. Vote or reveal first, then change them."
        )
    return sorted(
        (response.contestant for response in last.responses), key=lambda contestant: contestant.full_id
    )


def read_as_case(connection: Connection, user_id: str, turn_id: str) -> Case:
    """A turn as one whole request. Each earlier turn brings its winning answer, or else its first."""
    thread = read_thread(
        connection, user_id, load_thread(connection, thread_of_turn(connection, turn_id), user_id).id
    )
    *earlier, turn = thread.turns[: [other.id for other in thread.turns].index(turn_id) + 1]
    if any(past.hidden for past in earlier):
        raise ConflictError("This turn follows answers that are still hidden. Vote or reveal first.")
    history: list[Message] = []
    for past in earlier:
        finished = (answer for answer in past.answers if answer.status == "completed")
        if answer := past.winner or next(finished, None):
            history += [*past.case.messages, Message("assistant", answer.output.markdown)]
    return turn.case.with_(messages=(*history, *turn.case.messages))


def _not_to_be_named(connection: Connection, thread: ThreadRecord, viewer_id: str | None) -> set[Contestant]:
    """The private variants in a shared thread. Its owner chose them, and so knows their names."""
    if thread.owner_id == viewer_id:
        return set()
    seated = {response.contestant for turn in thread.turns for response in turn.responses}
    return private_among(connection, seated, viewer_id)


def _shown(answer: Answer, masker: Masker | None, to_owner: bool, unnamed: Collection[Contestant]) -> Answer:
    shown = show(answer, masker)
    if (author := shown.identity) and author.contestant in unnamed:
        shown = replace(shown, identity=replace(author, contestant=author.contestant.varied(_UNNAMED)))
    return shown if to_owner else for_a_guest(shown)


def _turn(
    thread: ThreadRecord,
    viewer_id: str | None,
    turn: TurnRecord,
    votes: list[Vote],
    unnamed: Collection[Contestant] = (),
) -> Turn:
    masker, to_owner = thread.masker(turn), thread.owner_id == viewer_id
    answers = [_shown(response.answer, masker, to_owner, unnamed) for response in turn.responses]
    return Turn(
        turn.id,
        turn.case,
        None if turn.picked and turn.hidden else turn.max_tokens,
        turn.fitted_tokens,
        turn.created_at,
        turn.blind,
        turn.hidden,
        answers,
        votes,
        {} if turn.hidden else turn.handicaps,
    )
