"""How to choose, given what is known and which models there are. Building one is slow; using it is fast."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np

from arena.core import Contestant
from arena.difficulty import TASK_KINDS
from arena.leaderboard import words
from arena.providers import Model, Price, Usage, estimate_tokens, short_names
from arena.ranking import Board, Floats, fit, preference
from arena.routing.candidates import LIKELY_ANSWER, Candidate, Task, assess
from arena.routing.decision import Basis, Decision, Step, decide, for_band, overruled
from arena.routing.learning import (
    BANDS,
    MIN_PROMPTS,
    CandidateSet,
    Learned,
    Trial,
    by_prompt,
    by_ratings,
    prompts_voted_on,
    quality_of,
    terms_of,
    try_out,
)
from arena.routing.router_model import RouterModel
from arena.routing.tiers import as_known_offline, tiered, with_keys
from arena.settings import Settings

# Assumed, until every contestant's answers have been measured.
_LENGTH_BY_EFFORT = {"low": 1.25, "medium": 2, "high": 3, "xhigh": 4, "max": 5}

Accepts = Callable[[Contestant, Model], bool]

_LONGEST_MEASURED = 10_000  # characters; the predictor takes all longer prompts as alike in length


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


class Policy:
    def __init__(self, settings: Settings, models: Sequence[Model], router_model: RouterModel | None) -> None:
        self.settings, self.models, self.router_model = settings, models, router_model
        self.names = short_names(models)
        embedded = [model for model in models if model.provider not in settings.providers]
        hosted = [model for model in models if model.provider in settings.providers]
        self.tiers = tiered(embedded + as_known_offline(hosted, settings), settings)
        self.members: list[Member] = []
        self.field: CandidateSet | None = None  # None until two members have enough votes
        self._trade = settings.router.quality_trade
        self._step: Step = "tiers"
        if router_model:
            self._study(router_model)

    def _study(self, router_model: RouterModel) -> None:
        learned, board = router_model.learned, fit(router_model.learned.pairs)
        with_tier = {model.full_id: model for model in self.tiers}
        usable = [with_tier.get(model.full_id, model) for model in with_keys(self.models, self.settings)]
        members = roster(router_model, board, usable)
        seasoned = [member for member in members if member.prompts >= MIN_PROMPTS]
        self.members = with_answer_lengths(seasoned if len(seasoned) > 1 else members, router_model)
        self._strength = np.array(
            [board.strength_of(learned.pairs.contestants[member.number]) for member in self.members]
        )
        if len(seasoned) < 2:
            return
        field = self.field = CandidateSet(
            learned, board, [member.number for member in seasoned], costs_on(learned, self.members)
        )
        if field.predicts:
            self._step, self._rate = "per_prompt", by_prompt.safe_rate(field, self._trade, field.everywhere)
        else:
            self._step, self._ratings = (
                "ratings",
                by_ratings.ratings_by_kind(field, self._trade, field.everywhere),
            )

    @property
    def basis(self) -> Basis:
        known = self.router_model
        return Basis(self._step, known.votes, known.model_labelled) if known and self.members else Basis()

    @property
    def strongest(self) -> Model | None:
        if self.field:
            return self.members[self.field.strongest].model
        return for_band("high", self.tiers, prefers_capability=True)

    @cached_property
    def trial(self) -> Trial | None:
        prefers = self.settings.router.prefer_capability
        by_tier = [self._place(for_band(band, self.tiers, prefers), self.members) for band in BANDS]
        return try_out(self.field, self._trade, by_tier) if self.field else None

    def decide(self, task: Task, accepts: Accepts) -> Decision:
        by_tier = decide(task, [model for model in self.tiers if accepts(model.contestant, model)])
        band = by_tier.assessment.band
        assessed = {
            at: assess(member.contestant, member.model, task, band, member.answer_length)
            for at, member in enumerate(self.members)
            if accepts(member.contestant, member.model)
        }
        able = [at for at, candidate in assessed.items() if candidate.holds_prompt]
        if not able:
            return replace(by_tier, basis=replace(self.basis, step="tiers"))
        strength, choice, reason = self._weigh(task, by_tier, {at: assessed[at] for at in able})
        scores = (preference(strength[:, None] - strength).sum(axis=1) - 0.5) / (len(strength) - 1)
        quality = quality_of(strength - strength[self.field.strongest if self.field else strength.argmax()])
        voted = {
            at: replace(candidate, score=float(scores[at]), quality=float(quality[at]))
            for at, candidate in assessed.items()
        }
        step = self._step if choice is not None or len(able) > 1 else "tiers"
        if choice is None and not (by_tier.chosen and by_tier.chosen.holds_prompt):
            choice = max(able, key=lambda at: strength[at])
            reason = "no model with a tier can take this prompt, so the best rated that can"
        decision = overruled(
            by_tier, task, list(voted.values()), None if choice is None else voted[choice], reason
        )
        return replace(decision, basis=replace(self.basis, step=step))

    def _weigh(
        self, task: Task, by_tier: Decision, able: dict[int, Candidate]
    ) -> tuple[Floats, int | None, str]:
        """Each member's strength on this prompt, the choice unless the tier's stands, and why."""
        if self.field is None:
            return self._strength, None, f"ratings count once two models have votes on {MIN_PROMPTS} prompts"
        if len(able) < 2:
            return self._strength, None, "only one model with votes can take this prompt"
        places = list(able)
        costs = np.array([float(candidate.likely_cost or 0) for candidate in able.values()])
        preferred = by_tier.given_up or by_tier.chosen
        place = self._place(preferred.model if preferred else None, [self.members[at] for at in places])
        choice: int | None
        if self._step == "per_prompt":
            strength, choice, reason = self._by_prompt(self.field, task.case.prompt, places, costs)
        else:
            strength, choice, reason = self._by_ratings(by_tier.assessment.kind, places, costs, place)
        is_untried_and_dearer = preferred and place is None and (preferred.likely_cost or 0) > costs.max()
        if by_tier.assessment.band == "high" and is_untried_and_dearer:
            return (
                strength,
                None,
                "a hard prompt keeps its tier: no vote compares that model with cheaper ones",
            )
        return strength, None if choice is None else places[choice], reason

    def _by_prompt(
        self, field: CandidateSet, prompt: str, places: list[int], costs: Floats
    ) -> tuple[Floats, int, str]:
        strength = field.strength_on(terms_of(prompt), estimate_tokens(prompt[:_LONGEST_MEASURED]))
        if self._rate is None and field.strongest in places:
            return (
                strength,
                places.index(field.strongest),
                "the strongest, as no saving is yet shown to be safe",
            )
        values = by_prompt.values(
            field.cautious_quality(strength)[places], costs, self._rate or 0, self._trade
        )
        return strength, int(values.argmax()), "the most quality for the money, as predicted for this prompt"

    def _by_ratings(
        self, kind: str, places: list[int], costs: Floats, by_tier: int | None
    ) -> tuple[Floats, int | None, str]:
        ratings = self._ratings[TASK_KINDS.index(kind)]
        choice = by_ratings.choose(ratings.among(places), costs, by_tier)
        source = f"ratings for {kind} prompts" if ratings.is_by_kind else "ratings"
        if choice in (None, by_tier):
            return ratings.strength, choice, f"the {source} show no cause to leave the tier"
        trade = words.percent(self._trade)
        return ratings.strength, choice, f"the cheapest that the {source} show within {trade} of the best"

    @staticmethod
    def _place(model: Model | None, members: Sequence[Member]) -> int | None:
        """Of a model's efforts, the one with most votes."""
        places = (at for at, member in enumerate(members) if model and member.model.full_id == model.full_id)
        return max(places, key=lambda at: members[at].prompts, default=None)
