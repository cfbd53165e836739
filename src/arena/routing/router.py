"""The router of a workspace: what it has learnt, applied to the models that can be called now."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace
from time import monotonic

from arena.accounts import Person
from arena.calls import ModelDirectory
from arena.core import Contestant
from arena.errors import StorageError
from arena.leaderboard import Leaderboards
from arena.providers import Model, offline_models
from arena.routing.candidates import Task
from arena.routing.decision import Decision
from arena.routing.policy import Accepts, Policy
from arena.routing.report import Backtest, report
from arena.routing.similar import similar_prompts
from arena.routing.trainer import Trainer
from arena.settings import Settings
from arena.store import Database

_log = logging.getLogger(__name__)

LOOK_SECONDS = 1.0
_MOST_LOOKS_PUT_OFF = 10  # while votes keep coming
_REST = 2  # times as long as the last training took


class Router:
    def __init__(
        self, settings: Settings, database: Database, directory: ModelDirectory, boards: Leaderboards
    ) -> None:
        self._settings, self._database, self._directory = settings, database, directory
        self._trainer = Trainer(settings, database, boards)
        self._policy: Policy | None = None
        self._building = asyncio.Lock()
        self._watcher: asyncio.Task[None] | None = None

    async def decide(
        self,
        task: Task,
        *,
        asker: Person | None = None,
        accepts: Accepts = lambda *_: True,
        models: Sequence[Model] | None = None,
    ) -> Decision:
        """`task` gives the input's size and the output limit, and `accepts` says who can do what it needs.

        With an asker, the decision lists similar voted prompts that they may read.
        """
        policy = await self._present_policy(models)
        decision = policy.decide(task, accepts)
        if asker is None or policy.router_model is None:
            return decision
        similar = await self._database.read(similar_prompts, policy.router_model, task.case.prompt, asker)
        return replace(decision, similar=similar)

    async def backtest(self, models: Sequence[Model] | None = None) -> Backtest:
        await self._trainer.catch_up()
        policy = await self._rebuilt(await self._directory.models() if models is None else models)
        return await asyncio.to_thread(report, policy)

    async def known_models(self) -> list[Model]:
        """Those known offline. Catalogs are read only if the votes are on models that only they can price."""
        await self._trainer.catch_up()
        models, router_model = offline_models(self._settings), self._trainer.router_model
        priced = {(model.provider, model.id) for model in models if model.price}
        voted = router_model.contestants if router_model else []
        unpriced = {
            contestant.provider
            for contestant in voted
            if (contestant.provider, contestant.model_id) not in priced
        }
        return await self._directory.models() if unpriced & self._settings.providers.keys() else models

    def keep_learning(self) -> None:
        """From now on, retraining happens in the background and no decision waits for it."""
        self._watcher = asyncio.create_task(self._watch())

    async def close(self) -> None:
        if self._watcher:
            self._watcher.cancel()
            await asyncio.wait([self._watcher])

    async def _present_policy(self, models: Sequence[Model] | None) -> Policy:
        """In a server, what was last learnt. Anywhere else, the votes as they are now."""
        if self._watcher is None or self._trainer.stamp is None:
            await self._trainer.catch_up()
        if models is None:
            models = await self._directory.models()
        held = self._policy
        if self._watcher and held and held.models == models and held.variants == await self._variants():
            return held
        return await self._rebuilt(models)

    async def _variants(self) -> frozenset[Contestant]:
        """Those that may be routed to. Nothing is read unless some vote names a variant."""
        router_model = self._trainer.router_model
        if router_model and any(contestant.variant for contestant in router_model.contestants):
            return await self._directory.routable_variants()
        return frozenset()

    async def _rebuilt(self, models: Sequence[Model]) -> Policy:
        async with self._building:
            held, router_model = self._policy, self._trainer.router_model
            variants = await self._variants()
            if (
                held is None
                or held.router_model is not router_model
                or (held.models, held.variants) != (models, variants)
            ):
                held = self._policy = await asyncio.to_thread(
                    Policy, self._settings, models, router_model, variants
                )
            return held

    async def _watch(self) -> None:
        while True:
            started = monotonic()
            try:
                await self._trainer.catch_up()
                if self._policy:
                    await self._rebuilt(self._policy.models)
                await asyncio.sleep(_REST * (monotonic() - started))
                await self._new_votes()
            except Exception as error:  # noqa: BLE001 - what was learnt before keeps serving
                is_outage = isinstance(error, StorageError)
                _log.error("The router could not learn from the votes. %s", error, exc_info=not is_outage)
                await asyncio.sleep(_MOST_LOOKS_PUT_OFF * LOOK_SECONDS)

    async def _new_votes(self) -> None:
        """Returns once the votes have changed and then come to rest. Other processes cast votes too."""
        learnt = seen = self._trainer.stamp
        put_off = 0
        while put_off < _MOST_LOOKS_PUT_OFF:
            await asyncio.sleep(LOOK_SECONDS)
            before, seen = seen, await self._trainer.present_stamp()
            if seen == before != learnt:
                return
            put_off += seen != before
