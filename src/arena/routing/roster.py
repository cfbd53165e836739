"""The contestants that have votes, can be called now, and have a price."""

from collections.abc import Sequence
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np

from arena.core import Contestant
from arena.providers import Model, Price, Usage
from arena.ranking import Board, Floats
from arena.routing.learning import BANDS, Learned, prompts_voted_on
from arena.routing.limits import LIKELY_ANSWER
from arena.routing.router_model import RouterModel

# Assumed, until every contestant's answers have been measured.
_LENGTH_BY_EFFORT = {"low": 1.25, "medium": 2, "high": 3, "xhigh": 4, "max": 5}


class Member(NamedTuple):
    contestant: Contestant
    model: Model
    price: Price
    number: int  # among the contestants of the votes
    prompts: int  # that it has votes on
    answer_length: float = 1  # as a multiple of the usual


def roster(router_model: RouterModel, board: Board, models: Sequence[Model]) -> list[Member]:
    """Only the group with most votes, since contestants that never met cannot be compared."""
    by_id = {(model.provider, model.id): model for model in models if model.rated and model.text_only}
    names, prompts = router_model.learned.pairs.contestants, prompts_voted_on(router_model.learned.pairs)
    members = [
        Member(contestant, model, model.price, at, int(prompts[at]))
        for at, contestant in enumerate(router_model.contestants)
        if (model := by_id.get((contestant.provider, contestant.model_id))) and model.price
        if model.offers(contestant.effort)
    ]
    groups = ([member for member in members if names[member.number] in group] for group in board.groups)
    rivals = (group for group in groups if len(group) > 1)
    return max(rivals, key=lambda group: sum(member.prompts for member in group), default=[])


def with_answer_lengths(members: Sequence[Member], router_model: RouterModel) -> list[Member]:
    measured = [tokens for member in members if (tokens := router_model.answer_tokens[member.number])]
    if measured and len(measured) == len(members):
        lengths = [tokens / geometric_mean(measured) for tokens in measured]
    else:
        lengths = [_LENGTH_BY_EFFORT.get(member.contestant.effort or "", 1) for member in members]
    return [member._replace(answer_length=length) for member, length in zip(members, lengths, strict=True)]


def costs_on(learned: Learned, members: Sequence[Member]) -> Floats:
    """The likely dollars for each voted prompt and member."""

    def of(member: Member) -> Floats:
        lengths = (round(LIKELY_ANSWER[band] * member.answer_length) for band in BANDS)
        answers = np.array([float(member.price.cost(Usage(0, tokens)) or 0) for tokens in lengths])
        return np.asarray(answers[learned.band] + learned.tokens * float(member.price.input) / 1e6)

    return np.column_stack([of(member) for member in members])
