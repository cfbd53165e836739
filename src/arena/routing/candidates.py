"""What each model would get, and cost, for one prompt."""

from dataclasses import dataclass, replace
from decimal import Decimal

from arena.calls import Limits, OutputLimit, fit_output_limit, room_in_context
from arena.core import Contestant
from arena.difficulty import Band
from arena.providers import Model, Usage
from arena.routing.limits import FULL_ANSWER, LIKELY_ANSWER, Task
from arena.settings import TIERS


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
