"""Budgets for contestants that Arena picks from a pool, where a cost would tell who was picked."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from arena.calls import CallSpec, CatalogSnapshot, fit_output_limit
from arena.core import Contestant
from arena.errors import BudgetError
from arena.threads.planning import TurnRequest, plan_specs, seat
from arena.threads.records import ThreadRecord

_WITHOUT_FIGURES = {
    "OVER_CEILING": "A call could cost more than the ceiling for one call. Lower the output limit, lift the "
    "ceiling this once, or raise router.max_cost_usd in the settings.",
    "OVER_DAILY_BUDGET": "This could cost more than is left of the daily budget. Lower the output limit, "
    "raise budget.daily_usd in the settings, or wait for midnight UTC.",
    "OVER_USER_BUDGET": "This could cost more than is left of your budget for today. Lower the output limit, "
    "or wait for midnight UTC.",
}


@contextmanager
def figures_withheld(is_hidden_pick: bool) -> Iterator[None]:
    """A refusal still says which limit was met and how to change it, but not what the calls could cost."""
    try:
        yield
    except BudgetError as error:
        if not is_hidden_pick or error.code not in _WITHOUT_FIGURES:
            raise
        raise BudgetError(
            f"{_WITHOUT_FIGURES[error.code]} The amount would tell who was picked.",
            code=error.code,
            retry_after=error.retry_after,
        ) from None


class PoolPlan(NamedTuple):
    dearest: list[
        list[CallSpec]
    ]  # for each output limit that a pick may share, the dearest pick; dearest first
    fitted_tokens: int | None  # the limit that suits the dearest of the pool, and so tells nothing of a pick


def plan_pool(
    user_id: str,
    request: TurnRequest,
    pool: Sequence[Contestant],
    count: int,
    thread: ThreadRecord | None,
    catalog: CatalogSnapshot,
) -> PoolPlan:
    specs = plan_specs(user_id, replace(request, blind=True), seat(pool, thread), thread, catalog).specs
    alone = [fit_output_limit([(spec.model, spec.size)], request.limits, catalog.settings) for spec in specs]
    fitted = min((limit.tokens for limit in alone if limit.is_fitted), default=None)
    own_limits = [min(limit.tokens, fitted or limit.tokens) for limit in alone]
    picks = []
    for limit in set(own_limits):
        able = [
            # A refusal may name a member of the pool, since it says nothing of the pick.
            replace(
                spec,
                request=replace(spec.request, max_tokens=limit),
                terms=replace(spec.terms, secret=False),
            )
            for spec, own in zip(specs, own_limits, strict=True)
            if own >= limit
        ]
        if len(able) >= count:
            picks.append(sorted(able, key=lambda spec: spec.worst_case, reverse=True)[:count])
    return PoolPlan(sorted(picks, key=worst_case_of, reverse=True), fitted)


def worst_case_of(specs: Sequence[CallSpec]) -> Decimal:
    return sum((spec.worst_case for spec in specs), Decimal(0))
