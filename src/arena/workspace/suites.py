"""Operations on suites: keeping them, and running them."""

import asyncio
from collections.abc import Sequence
from decimal import Decimal
from functools import partial

from arena import suites
from arena.calls import Gate
from arena.core import Case, Contestant
from arena.store import LOCAL_USER
from arena.store.cases import with_attachments
from arena.suites import (
    Added,
    CaseFile,
    Quote,
    RunRequest,
    SuiteRuns,
)
from arena.workspace.operations import Operations, reading, writing
from arena.workspace.spending import PaidStep, Spent, Supervisor


class Suites(Operations):
    by_name = reading(suites.suite_by_name)
    by_id = reading(suites.suite_by_id)
    everyones = reading(suites.list_suites)
    one_to_review = reading(suites.suite_to_review)
    all_to_review = reading(suites.suites_to_review)
    to_audition_on = reading(suites.suite_to_audition_on)
    named = reading(suites.suite_named)
    cases = reading(suites.current_cases)
    recorded = reading(suites.recorded_contestant)
    with_attachments = reading(with_attachments)
    cases_of_threads = reading(suites.cases_of_threads)
    page_of_cases = reading(suites.page_of_cases)
    case_numbered = reading(suites.case_numbered)
    needs = reading(suites.needs_of)
    caveats = reading(suites.caveats)
    asked_before = reading(suites.asked_before)
    record_answers = writing(suites.record_answers)
    open_to_team = writing(suites.set_open_to_team)
    remove_case = writing(suites.remove_case)
    delete = writing(suites.delete_suite)
    request_stop = writing(suites.request_stop)

    def __init__(self, gate: Gate, runs: SuiteRuns) -> None:
        super().__init__(gate.database)
        self._gate = gate
        self._runs = runs

    async def add_cases(
        self,
        name: str,
        cases: CaseFile | Sequence[Case],
        owner_ids: Sequence[str] | None = None,
        model_written: bool = False,
        mirror: bool = False,
    ) -> Added:
        found = cases if isinstance(cases, CaseFile) else CaseFile.of(cases)
        if suites.unpriced_models(found):
            found = await asyncio.to_thread(suites.priced, found, await self._gate.directory.models())
        return await self._database.write(suites.add_cases, name, found, owner_ids, model_written, mirror)

    async def contestant(self, suite_id: str, name: str, user_id: str = LOCAL_USER) -> Contestant:
        """One of the suite's recorded contestants, or else a model or a variant."""
        recorded = await self._database.read(suites.recorded_contestant, suite_id, name)
        return recorded or await self._gate.directory.find(name, user_id=user_id)

    async def quote(self, request: RunRequest) -> Quote:
        return await self._runs.quote(request)

    async def start(self, request: RunRequest, quoted: Decimal | None = None) -> None:
        """The run goes on by itself, and spends no more than its starter was `quoted`."""
        cap = (await self.quote(request)).cap
        await self._runs.start(request, cap if quoted is None else min(cap, quoted))

    async def run(self, request: RunRequest, supervisor: Supervisor) -> Spent:
        step = PaidStep("Answering", await self.quote(request), partial(self._runs.start, request))
        return await step.supervised_by(supervisor)
