"""Answers that were made elsewhere, and answers that newer ones replace."""

from collections.abc import Mapping, Sequence
from dataclasses import replace as with_changes
from decimal import Decimal
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, func, insert, select, update

from arena.core import Contestant, Output
from arena.errors import InvalidInputError
from arena.providers import Model, Price, Reply
from arena.providers.published_prices import published_prices, undated
from arena.providers.wire.think_tags import ThinkTags
from arena.settings import Provider
from arena.settings.hosts import HOSTS
from arena.store import lock, new_id, now
from arena.store.cases import OUTPUT_COLUMNS, output_from, output_values, read_case
from arena.store.contestants import all_contestants, contestant_id
from arena.store.tables import calls, responses, showings, turns
from arena.suites.files.contents import MAX_ANSWER_CHARACTERS, CaseFile, CaseRow, RecordedAnswer
from arena.suites.hidden_calls import hidden_comparison_for
from arena.suites.storage import MAX_CONTESTANTS, MAX_NAME_CHARACTERS, is_answer_in, tidy_name, touch
from arena.tabular import storable
from arena.threads import UNANSWERED

_MAX_ERROR_CHARACTERS = 1000
_REPLACE = update(responses).where(responses.c.id == bindparam("response_id")).values(replaced=True)


def contestants_in(connection: Connection, suite_id: str) -> dict[int, Contestant]:
    """All that have a current answer or failure."""
    ids = select(responses.c.contestant_id).join(turns).where(is_answer_in(suite_id)).distinct()
    known = all_contestants(connection)
    return {key: known[key] for key in sorted(connection.execute(ids).scalars())}


def recorded_contestant(connection: Connection, suite_id: str, name: str) -> Contestant | None:
    wanted = tidy_name(name).casefold()
    for contestant in contestants_in(connection, suite_id).values():
        if contestant.is_recorded and wanted in (contestant.name.casefold(), contestant.full_id.casefold()):
            return contestant
    return None


def record_answers(
    connection: Connection,
    suite_id: str,
    name: str,
    answers: Mapping[str, RecordedAnswer | None],
    replace: bool = True,
) -> int:
    """`answers` goes by the ids of turns, and None takes one away. Gives how many differ from stored ones."""
    lock(connection, "suite names")
    who = _contestant_id(connection, suite_id, name)
    answers = {
        turn_id: answer and _as_if_live(connection, turn_id, answer) for turn_id, answer in answers.items()
    }
    among = [turns.c.id.in_(list(answers))] if len(answers) == 1 else []  # live traffic comes one by one
    rows = connection.execute(
        select(*responses.c["id", "turn_id", "call_id", "status", "error"], *OUTPUT_COLUMNS)
        .select_from(responses.join(turns).outerjoin(calls))
        .where(is_answer_in(suite_id), responses.c.contestant_id == who, *among)
    )
    stored = {row.turn_id: row for row in rows if row.turn_id in answers}
    differing = [row for turn_id, row in stored.items() if not _is_stored(answers[turn_id], row)]
    if replace and differing:
        connection.execute(_REPLACE, [{"response_id": row.id} for row in differing])
        for row in differing:
            del stored[row.turn_id]
            if row.call_id:  # or the old answer's cost would count beside the new one's
                connection.execute(delete(calls).where(calls.c.id == row.call_id))
        withdraw_stale_pairs(connection, suite_id)
    fresh = {turn_id: answer for turn_id, answer in answers.items() if answer and turn_id not in stored}
    values = [
        {"turn_id": turn_id, "contestant_id": who, "call_id": _book(connection, turn_id, who, answer)}
        | _answer_values(answer)
        for turn_id, answer in fresh.items()
    ]
    insert_responses(connection, suite_id, values)
    if values or (replace and differing):
        touch(connection, suite_id)
    return len(differing)


def insert_responses(connection: Connection, suite_id: str, values: Sequence[dict[str, Any]]) -> None:
    """Each takes the next seat of its turn."""
    if not values:
        return
    taken = select(responses.c.turn_id, func.count()).join(turns).where(turns.c.thread_id == suite_id)
    if len(values) == 1:
        taken = taken.where(turns.c.id == values[0]["turn_id"])
    seats = {row[0]: row[1] for row in connection.execute(taken.group_by(responses.c.turn_id))}
    rows = []
    for row in values:
        seat = seats.get(row["turn_id"], 0)
        seats[row["turn_id"]] = seat + 1
        rows.append(UNANSWERED | {"id": new_id(), "seat": seat} | row)
    connection.execute(insert(responses), rows)


def replace_answers(connection: Connection, suite_id: str, contestants: Sequence[Contestant]) -> None:
    """They keep their votes, and count for nothing else."""
    ids = [contestant_id(connection, contestant) for contestant in contestants]
    its_turns = select(turns.c.id).where(turns.c.thread_id == suite_id)
    theirs = update(responses).where(responses.c.turn_id.in_(its_turns), responses.c.contestant_id.in_(ids))
    connection.execute(theirs.values(replaced=True))
    withdraw_stale_pairs(connection, suite_id)


def replace_templated_answers(connection: Connection, suite_id: str, changed: Mapping[str, set[str]]) -> None:
    """`changed` names each turn's changed fields. A variant that was sent one answered another case."""
    stale = [
        {"turn": turn_id, "who": who}
        for who, contestant in contestants_in(connection, suite_id).items()
        for turn_id, fields in changed.items()
        if contestant.variant and fields & contestant.variant.named_fields
    ]
    if stale:
        is_stale = (responses.c.turn_id == bindparam("turn")) & (
            responses.c.contestant_id == bindparam("who")
        )
        connection.execute(update(responses).where(is_stale).values(replaced=True), stale)
        withdraw_stale_pairs(connection, suite_id)


def withdraw_stale_pairs(connection: Connection, suite_id: str) -> None:
    """Nobody is asked about an answer that is no longer current."""
    current = select(responses.c.id).join(turns).where(is_answer_in(suite_id))
    waiting = delete(showings).where(showings.c.suite_id == suite_id, showings.c.choice.is_(None))
    connection.execute(waiting.where(showings.c.a_id.not_in(current) | showings.c.b_id.not_in(current)))


def _contestant_id(connection: Connection, suite_id: str, name: str) -> int:
    if not 0 < len(tidy_name(name)) <= MAX_NAME_CHARACTERS:
        raise InvalidInputError(f"A contestant's name has 1 to {MAX_NAME_CHARACTERS} characters.")
    contestant = recorded_contestant(connection, suite_id, name)
    if contestant is None and len(contestants_in(connection, suite_id)) >= MAX_CONTESTANTS:
        raise InvalidInputError(f"A suite holds the answers of at most {MAX_CONTESTANTS} contestants.")
    return contestant_id(connection, contestant or Contestant.recorded(tidy_name(name), suite_id))


def _as_if_live(connection: Connection, turn_id: str, answer: RecordedAnswer) -> RecordedAnswer:
    """A live answer has its thinking taken out, so tags in this one would show which side was recorded."""
    reply = Reply()
    tags = ThinkTags(reply, lambda tag: read_case(connection, turn_id).mentions(tag))
    tags.feed(answer.output.text)
    tags.flush()
    reasoning = storable(answer.output.reasoning + reply.reasoning)
    return with_changes(answer, output=answer.output.with_(text=reply.text, reasoning=reasoning))


def _answer_values(answer: RecordedAnswer) -> dict[str, Any]:
    output = answer.output.with_(text=storable(answer.output.text))
    if len(output.text) > MAX_ANSWER_CHARACTERS:
        raise InvalidInputError(f"An answer holds at most {MAX_ANSWER_CHARACTERS:,} characters.")
    if answer.error is None and not output.is_empty:
        return output_values(output) | {"status": "completed", "error_code": None, "error": None}
    code = "EMPTY_RESPONSE" if answer.error is None else "INVALID_OUTPUT"
    error = storable(answer.error or "It gave no answer.")[:_MAX_ERROR_CHARACTERS]
    return output_values(Output()) | {"status": "failed", "error_code": code, "error": error}


def _is_stored(answer: RecordedAnswer | None, row: Row[*tuple[Any, ...]]) -> bool:
    if answer is None:
        return False
    stored = output_values(output_from(row)) | {"status": row.status, "error": row.error}
    return stored.items() <= _answer_values(answer).items()


def _book(connection: Connection, turn_id: str, who: int, answer: RecordedAnswer) -> str | None:
    """Another program paid, so the call has no day, and no budget counts it."""
    if answer.cost is None and answer.output.finish in (None, "stop"):
        return None  # any other ending is kept with its call, even at an unknown cost
    values = {
        "id": (call_id := new_id()),
        "contestant_id": who,
        "comparison_id": hidden_comparison_for(connection, turn_id),
        "source": "import",
        "state": "completed",
        "worst_case": answer.cost or Decimal(0),
        "cost": answer.cost or Decimal(0),
        "cost_is_bound": answer.cost is None,
        "input_tokens": answer.usage.input_tokens,
        "output_tokens": answer.usage.output_tokens,
        "duration_ms": answer.duration_ms,
        "finish": answer.output.finish,
        "created_at": now(),
    }
    connection.execute(insert(calls), values)
    return call_id


def unpriced_models(found: CaseFile) -> set[str]:
    """Those whose usage the log gives, but not its cost."""
    return {
        answer.model
        for row in found.rows
        for answer in row.answers.values()
        if answer.model and answer.cost is None and answer.usage.input_tokens is not None
    }


def priced(found: CaseFile, catalog: Sequence[Model]) -> CaseFile:
    """By the catalog's prices, or else by its maker's list, since a logged model may have been retired."""
    prices = {name: _price_of(name, catalog) for name in unpriced_models(found)}

    def with_cost(answer: RecordedAnswer) -> RecordedAnswer:
        price = prices.get(answer.model or "") if answer.cost is None else None
        return with_changes(answer, cost=price.cost(answer.usage)) if price else answer

    rows = [
        CaseRow(case, {name: with_cost(answer) for name, answer in answers.items()})
        for case, answers in found.rows
    ]
    return with_changes(found, rows=rows)


def _price_of(logged: str, catalog: Sequence[Model]) -> Price | None:
    bare = logged.rpartition("/")[2]
    for name in (logged, bare, undated(logged), undated(bare)):
        if price := next((model.price for model in catalog if name in (model.id, model.full_id)), None):
            return price
    for kind in ("openai", "anthropic"):
        maker = Provider(kind, kind, HOSTS[kind].base_url, None, None, False)
        if price := published_prices(maker, [bare]).get(bare):
            return price
    return None
