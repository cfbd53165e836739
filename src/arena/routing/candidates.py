"""What each model would get, and cost, for one prompt."""

from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property

from arena.calls import Limits, OutputLimit, fit_output_limit, room_in_context
from arena.core import Case, Contestant
from arena.difficulty import Band
from arena.providers import InputSize, Model, Usage
from arena.settings import TIERS, Settings

# In output tokens: the usual length of an answer, and the limit below which it is likely to be cut short.
LIKELY_ANSWER: dict[Band, int] = {"low": 250, "medium": 650, "high": 1300}
FULL_ANSWER: dict[Band, int] = {"low": 512, "medium": 1024, "high": 2048}


@dataclass(frozen=True)
class Task:
    """A case, and the limits under which it is to be answered."""

    case: Case
    settings: Settings
    limits: Limits = field(default_factory=Limits)

    def size_for(self, contestant: Contestant) -> InputSize:
        return InputSize.of(contestant.variant.applied_to(self.case)) if contestant.variant else self._size

    @cached_property
    def _size(self) -> InputSize:
        return InputSize.of(self.case)


@dataclass(frozen=True)
class Candidate:
    contestant: Contestant
    model: Model
    limits: Limits  # with these, `prepare` comes to the same output limit
    limit: OutputLimit
    likely_cost: Decimal | None  # None if the price is unknown
    worst_case: Decimal | None
    is_over_ceiling: bool
    holds_prompt: bool  # its context takes the prompt and a full answer
    # Only votes can give these.
    score: float | None = None  # the expected share of preference against the other candidates
    quality: float | None = None  # twice that share against the strongest

    @property
    def level(self) -> int:
        return TIERS.index(self.model.tier or TIERS[0])


def assess(
    contestant: Contestant, model: Model, task: Task, band: Band, answer_length: float = 1
) -> Candidate:
    size, limits = task.size_for(contestant), replace(task.limits, least_tokens=FULL_ANSWER[band])
    limit = fit_output_limit([(model, size)], limits, task.settings)
    likely = Usage(size.likely, min(limit.tokens, round(LIKELY_ANSWER[band] * answer_length)))
    worst_case = model.price.worst_case(size.most(model), limit.tokens) if model.price else None
    room = room_in_context(model, size)
    needed = min(FULL_ANSWER[band], limits.max_tokens or FULL_ANSWER[band])
    return Candidate(
        contestant=contestant,
        model=model,
        limits=limits,
        limit=limit,
        likely_cost=model.price.cost(likely) if model.price else None,
        worst_case=worst_case,
        is_over_ceiling=(worst_case or 0) > task.settings.router.max_cost_usd and not limits.lifts_ceiling,
        holds_prompt=room is None or room >= min(needed, model.max_output_tokens or needed),
    )
