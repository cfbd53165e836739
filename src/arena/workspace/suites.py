"""Operations on suites: keeping them, and running them."""

import asyncio
from collections.abc import Sequence
from decimal import Decimal
from functools import partial

from arena import suites
from arena.calls import Gate
from arena.core import Case
from arena.store.cases import with_attachments
from arena.suites import (
    Added,
    CaseFile,
    Quote,
    RunRequest,
    SuiteRuns,
)
from arena.suites.cases import answer_columns
from arena.suites.versions import contestants_in
from arena.workspace.operations import Operations, reading, writing
from arena.workspace.results import Results
from arena.workspace.rosters import Rosters
from arena.workspace.spending import PaidStep, Spent, Supervisor


class Suites(Operations):
    by_name = reading(suites.suite_by_name)
    by_id = reading(suites.suite_by_id)
    everyones = reading(suites.list_suites)
    one_to_review = reading(suites.suite_to_review)
    all_to_review = reading(suites.suites_to_review)
    answer_columns = reading(answer_columns)
    last_answered = reading(suites.last_answered_suite)
    unrelated_to = reading(suites.unrelated_suite)
    named = reading(suites.suite_named)
    cases = reading(suites.current_cases)
    recorded = reading(suites.recorded_contestant)
    with_attachments = reading(with_attachments)
    cases_of_threads = reading(suites.cases_of_threads)
    page_of_cases = reading(suites.page_of_cases)
    case_numbered = reading(suites.case_numbered)
    needs = reading(suites.needs_of)
    record_answers = writing(suites.record_answers)
    open_to_team = writing(suites.set_open_to_team)
    remove_case = writing(suites.remove_case)
    delete = writing(suites.delete_suite)
    request_stop = writing(suites.request_stop)

    def __init__(self, gate: Gate, runs: SuiteRuns, rosters: Rosters, results: Results) -> None:
        super().__init__(gate.database)
        self._gate, self._runs, self._rosters, self._results = gate, runs, rosters, results

    async def add_cases(
        self,
        name: str,
        cases: CaseFile | Sequence[Case],
        owner_ids: Sequence[str] | None = None,
        model_written: bool = False,
    ) -> Added:
        found = await self.priced(cases if isinstance(cases, CaseFile) else CaseFile.of(cases))
        return await self._database.write(suites.add_cases, name, found, owner_ids, model_written)

    async def priced(self, found: CaseFile) -> CaseFile:
        """The file, with the costs that its log gives only as tokens."""
        if not suites.unpriced_models(found):
            return found
        return await asyncio.to_thread(suites.priced, found, await self._gate.directory.models())

    async def asked_before(self, suite_id: str) -> list[str]:
        """The names of the models, variants and programs that have answered."""
        roster, _ = await self._rosters.of(suite_id)
        answered = (await self._database.read(contestants_in, suite_id)).values()
        present = (roster.present[each.lineage] for each in answered if not each.is_recorded)
        return sorted({each.short_id if each.has_versions else each.full_id for each in present})

    async def quote(self, request: RunRequest) -> Quote:
        catalog = await self._gate.directory.snapshot(request.callable_contestants)
        return await self._database.read(self._runs.quote, request, catalog)

    async def start(self, request: RunRequest, quoted: Decimal | None = None) -> None:
        """Starts a run, which goes on by itself and spends no more than its starter was `quoted`."""
        cap = (await self.quote(request)).cap
        record = partial(self._results.record, request.suite_id)
        await self._runs.start(request, cap if quoted is None else min(cap, quoted), record)

    def stop_all(self) -> int:
        """Stops this process's runs, and gives how many of their calls are still being finished."""
        return self._runs.stop_all()

    async def run(self, request: RunRequest, supervisor: Supervisor) -> Spent:
        step = PaidStep("Answering", await self.quote(request), partial(self._runs.start, request))
        return await step.supervised_by(
            supervisor, afterwards=partial(self._results.record, request.suite_id)
        )
