"""Turns what a person asked for into one fair call for each seat."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import count
from operator import attrgetter
from typing import NamedTuple

from arena.calls import CallSpec, CatalogSnapshot, Limits, Prepared, Terms, fit_output_limit, prepare
from arena.core import Case, Contestant
from arena.errors import BudgetError, InvalidInputError
from arena.threads.records import ThreadRecord
from arena.voting import LABELS

MAX_CONTESTANTS = len(LABELS)
MAX_PROMPT_CHARACTERS = 1_000_000
MAX_TURNS = 500
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")

_WITHOUT_FIGURES = {
    "OVER_CEILING": "A call could cost more than the ceiling for one call.",
    "OVER_DAILY_BUDGET": "This could cost more than is left of the daily budget.",
    "OVER_USER_BUDGET": "This could cost more than is left of your budget for today.",
}


@dataclass(frozen=True)
class TurnRequest:
    case: Case  # with no system prompt it keeps the last turn's; a blank one clears that
    contestants: Sequence[Contestant] | None  # None keeps the seats of the thread's last turn
    source: str
    thread_id: str | None = None
    blind: bool = False
    shared: bool = False
    limits: Limits = field(default_factory=Limits)
    pool: Sequence[Contestant] = ()  # if Arena picked the contestants, those that it picked from
    all_or_none: bool = False  # hold the money for all of its calls at once, as a blind turn always does

    def __post_init__(self) -> None:
        if not (self.case.prompt.strip() or self.case.attachments):
            raise InvalidInputError("The prompt is empty.")
        for name, text in (("prompt", self.case.prompt), ("system prompt", self.case.system or "")):
            if len(text) > MAX_PROMPT_CHARACTERS:
                raise InvalidInputError(f"The {name} is longer than {MAX_PROMPT_CHARACTERS:,} characters.")
            if _UNSTORABLE.search(text):
                raise InvalidInputError(
                    f"The {name} is not plain text: it holds a NUL or a broken character."
                )
        if self.contestants is None and self.thread_id is None:
            raise InvalidInputError("A new thread needs at least one model.")
        if self.contestants is not None and not 1 <= len(self.contestants) <= MAX_CONTESTANTS:
            raise InvalidInputError(f"A turn takes 1 to {MAX_CONTESTANTS} models.")


def seat(contestants: Sequence[Contestant], thread: ThreadRecord | None) -> dict[int, Contestant]:
    """A contestant named again gets its most recent seat back, and with it its history.

    So does a model that comes back with another effort, or as another variant.
    """
    free: dict[int, Contestant] = {}
    for turn in reversed(thread.turns) if thread else ():
        for response in sorted(turn.responses, key=lambda response: response.seat):
            free.setdefault(response.seat, response.contestant)
    new_seats, numbers = count(max(free, default=-1) + 1), dict[int, int]()
    for identity in (attrgetter("full_id"), attrgetter("provider", "model_id")):
        for at, contestant in enumerate(contestants):
            same = [number for number, sitter in free.items() if identity(sitter) == identity(contestant)]
            if same and at not in numbers:
                numbers[at] = same[0]
                del free[same[0]]
    return {numbers[at] if at in numbers else next(new_seats): each for at, each in enumerate(contestants)}


def may_lack_history(request: TurnRequest, seats: Collection[int], thread: ThreadRecord | None) -> bool:
    """Whether to warn. An exact answer on hidden seats would tell who failed, or who was picked."""
    if thread is None or len(seats) < 2:
        return False
    hidden = [turn for turn in thread.turns if turn.hidden]
    if request.contestants is None:
        return bool(thread.lacking_history(seats))
    hidden_seats = {response.seat for turn in hidden for response in turn.responses}
    return any(turn.picked for turn in hidden) or bool(thread.lacking_history({*seats, *hidden_seats}))


def case_of(request: TurnRequest, thread: ThreadRecord | None) -> Case:
    """With the system prompt that is in force."""
    system = thread.turns[-1].case.system if thread and request.case.system is None else request.case.system
    return request.case.with_(system=system if system and system.strip() else None)


def plan_specs(
    user_id: str,
    request: TurnRequest,
    seated: dict[int, Contestant],
    thread: ThreadRecord | None,
    catalog: CatalogSnapshot,
) -> Prepared:
    """In the order of `seated`."""
    if thread and len(thread.turns) >= MAX_TURNS:
        raise InvalidInputError(f"A thread holds at most {MAX_TURNS} turns. Start a new one.")
    hidden_turns = [turn for turn in thread.turns if turn.hidden] if thread else []
    # Hidden seats count even if they sit out, or a smaller line-up's cost would tell who wrote how much.
    seats = dict.fromkeys([*seated, *(response.seat for turn in hidden_turns for response in turn.responses)])
    histories = [thread.history(at, len(thread.turns) + 1) for at in seats] if thread else []
    terms = Terms(user_id, request.source, request.limits, secret=request.blind or bool(hidden_turns))
    return prepare(case_of(request, thread), list(seated.values()), catalog, terms, histories)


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
            error.advice,
            code=error.code,
            retry_after=error.retry_after,
        ) from None


class PoolPlan(NamedTuple):
    """What the dearest picks from a pool would cost. It is the same whoever is picked."""

    # For each output limit that a pick may share, the dearest pick; dearest first.
    dearest: list[list[CallSpec]]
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
