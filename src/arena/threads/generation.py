"""Runs responses. Each is its own task, owned by this process and not by the request that asked for it."""

import asyncio
import logging
from collections.abc import Callable
from decimal import Decimal
from functools import partial

from sqlalchemy import Connection, select, update

from arena.calls import (
    STOPPED,
    Call,
    CallSpec,
    Failure,
    Gate,
    Limits,
    Outcome,
    Reservation,
    Subject,
    Terms,
    prepare,
)
from arena.errors import (
    ArenaError,
    BlockedError,
    BudgetError,
    ConflictError,
    NotFoundError,
    RateLimitError,
    StorageError,
)
from arena.events import CallAsked
from arena.providers import Reply, UnsupportedError
from arena.store import lock
from arena.store.tables import responses
from arena.threads import claims
from arena.threads.claims import Claim, Drafts
from arena.threads.planning import figures_withheld
from arena.threads.reading import read_answer
from arena.threads.records import (
    ThreadRecord,
    TurnRecord,
    load_one_turn,
    load_thread,
    thread_of_response,
    turn_of_response,
)
from arena.voting import Answer

logger = logging.getLogger(__name__)

# Finds or adds a response in the transaction that claims it. Gives its id and its comparison's.
Locate = Callable[[Connection], tuple[str, int]]
OnEnd = Callable[[Connection, Outcome], None]  # runs in the transaction that stores the answer

_HEARTBEAT_SECONDS = 1.0
_STOP_POLLS = 30
_GONE = Failure("MODEL_UNAVAILABLE", "This model is no longer in its provider's catalog.")
_UNSHARED = Failure("MODEL_UNAVAILABLE", "This variant is no longer shared.")


class Generations:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self.database = gate.database
        self._running: dict[str, tuple[Claim, Call]] = {}
        self._heartbeat: asyncio.Task[None] | None = None

    def running_here(self, response_id: str) -> Call | None:
        return self._running[response_id][1] if response_id in self._running else None

    async def start(self, user_id: str, response_id: str, max_tokens: int | None = None) -> None:
        """Starts or retries a response, if wanted under a lower output limit than its turn's.

        One that cannot be sent at all simply reads as failed.
        """
        try:
            thread = await self.database.read(_own_thread, user_id, response_id)
        except NotFoundError as error:
            raise ConflictError(error.message) from None
        turn, response = thread.response(response_id)
        # One that runs here is alive, even if a busy database has let its lease lapse.
        if response.answer.status in ("streaming", "completed") or self.running_here(response_id):
            raise ConflictError("This response is already running or finished.")
        rivals = [rival.contestant for rival in turn.responses] if turn.hidden else []
        pool = turn.pool_members
        catalog = await self._gate.directory.snapshot([response.contestant, *rivals, *pool])
        model_of = partial(catalog.model_for, user_id)
        if model_of(response.contestant) is None:
            failure = _UNSHARED if catalog.model_of(response.contestant) else _GONE
            await self.database.write(self._fail_unsent, response_id, failure)
            return
        # Each rival is prepared as if it sat here, so that the budget can judge this call as the dearest.
        contestants = [response.contestant, *filter(model_of, rivals)]
        lowered = max_tokens if max_tokens and max_tokens < turn.max_tokens else None
        limits = Limits(lowered or turn.max_tokens, turn.lifts_ceiling)
        subject = Subject(thread.id, turn.id, response_id)
        terms = Terms(user_id, turn.source, limits, secret=turn.hidden, subject=subject)
        histories = [thread.history(response.seat, turn.position)] * len(contestants)
        spec, *as_rivals = prepare(turn.case, contestants, catalog, terms, histories).specs
        if spec.obstacle:
            await self.database.write(self._fail_unsent, response_id, self._unsendable(spec.obstacle, turn))
            return
        if lowered and (members := list(filter(model_of, pool))):
            as_rivals = prepare(turn.case, members, catalog, terms, histories[:1] * len(members)).specs
        dearest = max((rival.worst_case for rival in as_rivals if rival.model.price), default=None)
        dearest = turn.pool_call_cost if pool and not lowered else dearest

        def locate(connection: Connection) -> tuple[str, int]:
            _lock_thread_of(connection, response_id)
            if lowered != response.max_tokens:
                connection.execute(
                    update(responses).where(responses.c.id == response_id), {"max_tokens": lowered}
                )
            if outpaced := thread.asked_with_less(turn, response.seat):
                connection.execute(
                    update(responses).where(responses.c.id.in_(outpaced)), {"lacks_history": True}
                )
            return response_id, turn.comparison_id

        try:
            await self._gate.events.screen(CallAsked(user_id, turn.case.prompt))
            with figures_withheld(turn.picked and turn.hidden):
                # Once money is reserved the call must be started, or it would never be settled.
                await asyncio.shield(self.launch(locate, spec, dearest))
        except (BudgetError, BlockedError) as error:
            code = error.code if isinstance(error, RateLimitError | BlockedError) else "REQUEST_BLOCKED"
            refusal = Failure(code, error.message, neutral=True)
            await self.database.write(self._fail_unsent, response_id, refusal)
            raise

    async def stop(self, user_id: str, response_id: str) -> Answer:
        """Works from any process. Gives the response as it stands afterwards."""
        await self.database.write(self._ask_to_stop, user_id, response_id)
        if call := self.running_here(response_id):
            call.stop()
            await asyncio.wait([call.outcome])
        for _ in range(_STOP_POLLS):
            answer = await self.database.read(read_answer, user_id, response_id)
            if answer.status != "streaming":
                break
            await asyncio.sleep(_HEARTBEAT_SECONDS / 10)
        return answer

    def close(self) -> None:
        if self._heartbeat:
            self._heartbeat.cancel()

    def _unsendable(self, error: ArenaError, turn: TurnRecord) -> Failure:
        if isinstance(error, UnsupportedError):
            return Failure(error.code, error.message)
        keyless = self._gate.directory.keyless_provider
        providers = {response.contestant.provider for response in turn.responses}
        if len(providers) > 1 and all(map(keyless, providers)):
            return Failure(
                error.code, "The API key is missing. Add your providers' keys to .env.", neutral=True
            )
        # A voter may read the reason only if it is the same in every panel.
        return Failure(error.code, error.message, neutral=len(providers) == 1)

    async def launch(
        self, locate: Locate, spec: CallSpec, dearest: Decimal | None = None, on_end: OnEnd | None = None
    ) -> Call:
        """Claims the response, reserves its money and sends it. It must not be cancelled."""
        held, reservation = await self.database.write(
            lambda connection: self._claim_and_reserve(connection, *locate(connection), spec, dearest)
        )

        def save(connection: Connection, reply: Reply, outcome: Outcome) -> None:
            claims.finish(connection, held, reply, outcome)
            if on_end:
                on_end(connection, outcome)

        call = self._gate.send(reservation, save)
        self._running[held.response_id] = (held, call)
        call.outcome.add_done_callback(lambda _: self._forget(held))
        if self._heartbeat is None or self._heartbeat.done():
            self._heartbeat = asyncio.create_task(self._beat())
        return call

    def _claim_and_reserve(
        self,
        connection: Connection,
        response_id: str,
        comparison_id: int,
        spec: CallSpec,
        dearest: Decimal | None,
    ) -> tuple[Claim, Reservation]:
        ledger = self._gate.ledger
        held, last_call = claims.claim(connection, response_id)
        if last_call:
            if reservation := ledger.redeem(connection, last_call, spec):
                return held, reservation
            ledger.release(connection, last_call)
        if dearest is not None:
            # Judged as the dearest contestant would be, so that a refusal says nothing about this one.
            ledger.check(connection, [spec], [dearest])
        (reservation,) = ledger.reserve(connection, [spec], comparison_id)
        claims.link_call(connection, response_id, reservation.call_id)
        return held, reservation

    def _forget(self, held: Claim) -> None:
        if held.response_id in self._running and self._running[held.response_id][0] == held:
            del self._running[held.response_id]

    def _fail_unsent(self, connection: Connection, response_id: str, failure: Failure) -> None:
        _lock_thread_of(connection, response_id)
        if claims.fail_unsent(connection, response_id, failure):
            last_call = connection.execute(
                select(responses.c.call_id).where(responses.c.id == response_id)
            ).scalar()
            if last_call:
                self._gate.ledger.release(connection, last_call)

    def _ask_to_stop(self, connection: Connection, user_id: str, response_id: str) -> None:
        thread = load_one_turn(connection, turn_of_response(connection, response_id), user_id)
        _, response = thread.response(response_id)
        if response.answer.status == "pending":
            self._fail_unsent(connection, response_id, STOPPED)
        claims.request_stop(connection, response_id)

    async def _beat(self) -> None:
        """Each second, one transaction saves new text, renews the leases and finds stop requests."""
        drafts = Drafts()
        while True:
            await asyncio.sleep(_HEARTBEAT_SECONDS)
            running = list(self._running.values())
            if not running:
                return
            due = drafts.due((held, call.reply) for held, call in running)
            try:
                going_on = await self.database.write(claims.renew, [held for held, _ in running], due)
            except StorageError as error:
                logger.warning("Running answers could not be saved. %s", error.message)
                drafts = Drafts()
                continue
            for held, call in running:
                if held.token not in going_on:
                    call.stop()


def _lock_thread_of(connection: Connection, response_id: str) -> None:
    """Deleting a thread writes its calls and then its responses, and a claim writes them the other way."""
    lock(connection, f"thread {thread_of_response(connection, response_id)}")


def _own_thread(connection: Connection, user_id: str, response_id: str) -> ThreadRecord:
    return load_thread(connection, thread_of_response(connection, response_id), user_id)
