"""How to choose, given what is known and which models there are. Building one is slow; using it is fast."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from arena.core import Contestant
from arena.difficulty import TASK_KINDS
from arena.leaderboard import words
from arena.providers import Model, estimate_tokens, short_names
from arena.ranking import Floats, fit, preference
from arena.routing.candidates import Candidate, assess
from arena.routing.decision import Basis, Decision, Step, decide, for_band, overruled
from arena.routing.learning import (
    BANDS,
    MIN_PROMPTS,
    CandidateSet,
    Trial,
    by_prompt,
    by_ratings,
    quality_of,
    terms_of,
    try_out,
)
from arena.routing.limits import Task
from arena.routing.roster import Member, costs_on, roster, with_answer_lengths
from arena.routing.router_model import RouterModel
from arena.routing.tiers import as_known_offline, tiered, with_keys
from arena.settings import Settings

Accepts = Callable[[Contestant, Model], bool]

_LONGEST_MEASURED = 10_000  # characters; the predictor takes all longer prompts as alike in length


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
