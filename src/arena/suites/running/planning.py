"""Which answers a suite still lacks, and the one output limit that all answers to a prompt share."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from sqlalchemy import Connection, select

from arena.calls import CONTESTANT_FAULTS, CallSpec, CatalogSnapshot, Limits, OutputLimit, Terms, prepare
from arena.core import Case, Contestant
from arena.errors import InvalidInputError, NotFoundError
from arena.settings.advice import by_place
from arena.store.cases import CASE_COLUMNS, case_from
from arena.store.contestants import all_contestants
from arena.store.tables import calls, responses, turns
from arena.suites.order import place_in_order
from arena.suites.running.quotes import RunLimits
from arena.suites.storage import MAX_CONTESTANTS, SOURCE, is_answer_in, is_case_of, suite_by_id

_CASES_A_PAGE = 50


@dataclass(frozen=True)
class RunRequest:
    suite_id: str
    user_id: str  # who pays
    contestants: Sequence[Contestant]
    limits: RunLimits
    answered_by: Contestant | None = None  # only the cases that it has answered
    fresh: bool = False  # ask again, in place of the answers that they have
    keeps_faults: bool = False  # an empty or unusable answer stands, and is not paid for again

    @property
    def callable_contestants(self) -> list[Contestant]:
        return [contestant for contestant in dict.fromkeys(self.contestants) if not contestant.is_recorded]


class PlannedCall(NamedTuple):
    turn_id: str
    spec: CallSpec


class Gap(NamedTuple):
    """A case, and those who have not answered it."""

    turn_id: str
    position: int
    newcomers: list[Contestant]
    used_limit: int  # that its stored answers had
    written: list[int | None]  # the output tokens of those answers, but for recorded ones


@dataclass(frozen=True)
class Plan:
    """It holds no case, since a suite's cases may not fit in memory together."""

    request: RunRequest
    catalog: CatalogSnapshot
    pages: list[list[Gap]]  # case by case, so that a run cut short leaves whole comparisons
    kept: int
    limit: OutputLimit  # the suite's
    earlier_cap: Decimal | None  # of its latest run

    def calls(self, connection: Connection, page: Sequence[Gap] | None = None) -> Iterator[PlannedCall]:
        """Of one page, or of all. Those that are beyond their model are among them."""
        for gap, case in _with_cases(connection, self.pages if page is None else [page]):
            for spec in _specs(gap, case, self):
                yield PlannedCall(gap.turn_id, spec)


def plan_run(connection: Connection, request: RunRequest, catalog: CatalogSnapshot) -> Plan:
    contestants = request.callable_contestants
    answered = _output_tokens(connection, request, contestants if request.fresh else ())
    if len(set(contestants).union(*answered.values())) > MAX_CONTESTANTS:
        raise InvalidInputError(f"A suite holds the answers of at most {MAX_CONTESTANTS} contestants.")
    gaps, kept = [], 0
    rows = connection.execute(
        select(*turns.c["id", "position", "case_key", "max_tokens"]).where(is_case_of(request.suite_id))
    )
    for turn in sorted(rows, key=lambda row: place_in_order(request.suite_id, row.case_key)):
        stored = answered.get(turn.id, {})
        if request.answered_by and request.answered_by not in stored:
            continue
        newcomers = [contestant for contestant in contestants if contestant not in stored]
        kept += len(contestants) - len(newcomers)
        if newcomers:
            written = [tokens for contestant, tokens in stored.items() if not contestant.is_recorded]
            gaps.append(Gap(turn.id, turn.position, newcomers, turn.max_tokens, written))
    pages = [gaps[start : start + _CASES_A_PAGE] for start in range(0, len(gaps), _CASES_A_PAGE)]
    has_been_run = any(not contestant.is_recorded for stored in answered.values() for contestant in stored)
    suite = suite_by_id(connection, request.suite_id)
    settled = suite.max_tokens if has_been_run else None
    limit = _suite_limit(settled, request, _with_cases(connection, pages), catalog)
    return Plan(request, catalog, pages, kept, limit, suite.max_cost)


def _with_cases(connection: Connection, pages: Iterable[Sequence[Gap]]) -> Iterator[tuple[Gap, Case]]:
    for page in pages:
        stored = select(turns.c.id, *CASE_COLUMNS).where(turns.c.id.in_([gap.turn_id for gap in page]))
        cases = {row.id: case_from(row) for row in connection.execute(stored)}
        if len(cases) < len(page):
            raise NotFoundError("The suite, or one of its cases, has been deleted.")
        yield from ((gap, cases[gap.turn_id]) for gap in page)


def asked_before(connection: Connection, suite_id: str) -> list[str]:
    """The full ids of the contestants that were ever sent a prompt of this suite."""
    ids = select(responses.c.contestant_id).join(turns).where(turns.c.thread_id == suite_id).distinct()
    asked = map(all_contestants(connection).__getitem__, connection.execute(ids).scalars().all())
    return sorted(contestant.full_id for contestant in asked if not contestant.is_recorded)


def _output_tokens(
    connection: Connection, request: RunRequest, but_for: Sequence[Contestant]
) -> dict[str, dict[Contestant, int | None]]:
    """Of each finished answer, by turn and by contestant."""
    contestants = all_contestants(connection)
    is_kept_fault = responses.c.error_code.in_(CONTESTANT_FAULTS if request.keeps_faults else ())
    rows = connection.execute(
        select(responses.c.turn_id, responses.c.contestant_id, calls.c.output_tokens)
        .select_from(turns.join(responses).outerjoin(calls))
        .where(is_answer_in(request.suite_id), (responses.c.status == "completed") | is_kept_fault)
    )
    found: dict[str, dict[Contestant, int | None]] = defaultdict(dict)
    for turn_id, contestant_id, tokens in rows:
        if contestants[contestant_id] not in but_for:
            found[turn_id][contestants[contestant_id]] = tokens
    return found


def _suite_limit(
    settled: int | None, request: RunRequest, lacking: Iterable[tuple[Gap, Case]], catalog: CatalogSnapshot
) -> OutputLimit:
    """The first run sets it, so that the dearest of its calls fits the ceiling."""
    asked = request.limits.max_tokens
    if settled and asked and asked != settled:
        raise InvalidInputError(
            f"This suite's answers were written under an output limit of {settled:,} tokens, and a fair "
            "comparison needs the same for all. For another limit, ask them all again"
            f"{by_place(terminal=' with --fresh')}."
        )
    if given := settled or asked:
        return OutputLimit(given, False)
    limit = OutputLimit(catalog.settings.runtime.max_output_tokens, False)
    for gap, case in lacking:
        terms = Terms(request.user_id, SOURCE, Limits(None, request.limits.lifts_ceiling, limit.tokens))
        if (own := prepare(case, gap.newcomers, catalog, terms).limit).is_fitted:
            limit = own
    return limit


def _specs(gap: Gap, case: Case, plan: Plan) -> list[CallSpec]:
    """A limit that has been used may only be lowered to one that would have cut no stored answer."""
    allowed = gap.used_limit if gap.written else plan.limit.tokens
    terms = Terms(plan.request.user_id, SOURCE, Limits(allowed, plan.request.limits.lifts_ceiling))
    specs, limit = prepare(case, gap.newcomers, plan.catalog, terms)
    if any((tokens or allowed) > limit.tokens for tokens in gap.written) and limit.tokens < allowed:
        smallest = min(
            gap.newcomers, key=lambda newcomer: prepare(case, [newcomer], plan.catalog, terms).limit
        )
        raise InvalidInputError(
            f"{smallest.model_id} can write only {limit.tokens:,} tokens on prompt {gap.position:,}, "
            "where a stored answer was allowed more and may have used it. To compare them fairly, make "
            "another suite."
        )
    return specs
