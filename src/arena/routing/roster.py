"""The contestants that the router may choose among by their votes, and what each would cost."""

from collections.abc import Sequence, Set
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.core import Contestant
from arena.providers import Model, Price, Usage
from arena.ranking import Board, Floats
from arena.routing.candidates import FULL_ANSWER, LIKELY_ANSWER
from arena.routing.decision import Basis
from arena.routing.learning import BANDS, MIN_PROMPTS, Learned, prompts_voted_on
from arena.routing.router_model import RouterModel
from arena.settings import RouterSettings

# Assumed, until every contestant's answers have been measured.
_LENGTH_BY_EFFORT = {"low": 1.25, "medium": 2, "high": 3, "xhigh": 4, "max": 5}


class Member(NamedTuple):
    contestant: Contestant
    model: Model
    price: Price
    number: int  # among the contestants of the votes
    prompts: int  # that it has votes on
    answer_length: float = 1  # as a multiple of the usual


def roster(
    router_model: RouterModel, board: Board, models: Sequence[Model], variants: Set[Contestant]
) -> list[Member]:
    """One group, since contestants that never met cannot be compared.

    Of those with enough votes, it has the most that were cast here, so no imported file displaces them.
    """
    by_id = {(model.provider, model.id): model for model in models if model.rated and model.text_only}
    pairs = router_model.learned.pairs
    names, prompts = pairs.contestants, prompts_voted_on(pairs)
    members = [
        Member(contestant, model, model.price, at, int(prompts[at]))
        for at, contestant in enumerate(router_model.contestants)
        if (model := by_id.get((contestant.provider, contestant.model_id))) and model.price
        if model.offers(contestant.effort) and (contestant.variant is None or contestant in variants)
    ]
    groups = ([member for member in members if names[member.number] in group] for group in board.groups)

    def claim(group: list[Member]) -> tuple[bool, int, bool, int]:
        linked = _linked_to(group[0], router_model, board)
        cast_here = router_model.votes_in(linked & ~router_model.imported)
        # A file that also names models which Arena does not know is likely to be someone else's.
        rivals = np.union1d(pairs.a[linked], pairs.b[linked])
        are_known = all(router_model.contestants[at].provider for at in rivals)
        return not prompts_lacking(group), cast_here, are_known, sum(member.prompts for member in group)

    return max((group for group in groups if len(group) > 1), key=claim, default=[])


def prompts_lacking(members: Sequence[Member]) -> int:
    """Until two of them have enough votes for ratings to count."""
    most_first = sorted((member.prompts for member in members), reverse=True)
    return max(0, MIN_PROMPTS - (most_first[1] if len(most_first) > 1 else 0))


def basis_of(members: Sequence[Member], router_model: RouterModel, board: Board) -> Basis:
    used = _linked_to(members[0], router_model, board)
    counts = (router_model.votes_in(pairs) for pairs in (used, used & router_model.by_model, ~used))
    return Basis("tiers", *counts)


def _linked_to(member: Member, router_model: RouterModel, board: Board) -> NDArray[np.bool_]:
    """The pairs of its group."""
    pairs = router_model.learned.pairs
    group = next(group for group in board.groups if pairs.contestants[member.number] in group)
    return np.asarray(np.isin(pairs.contestants, list(group))[pairs.a])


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


def able_on(learned: Learned, members: Sequence[Member], settings: RouterSettings) -> NDArray[np.bool_]:
    """For each voted prompt and member, whether a full answer fits its context and the ceiling."""
    ceiling = float(settings.max_cost_usd) if settings.allow_downgrade else np.inf

    def of(member: Member) -> NDArray[np.bool_]:
        model, price = member.model, member.price
        lengths = [min(FULL_ANSWER[band], model.max_output_tokens or FULL_ANSWER[band]) for band in BANDS]
        answers = np.array([float(price.worst_case(0, tokens)) for tokens in lengths])
        worst_case = answers[learned.band] + learned.tokens * float(price.input) / 1e6
        fits = learned.tokens + np.array(lengths)[learned.band] <= (model.context_tokens or np.inf)
        return np.asarray(fits & (worst_case <= ceiling))

    return np.column_stack([of(member) for member in members])
