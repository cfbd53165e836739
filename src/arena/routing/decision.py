"""Chooses a model in three steps: assess the candidates, prefer one, and bring it under the ceiling."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from arena.difficulty import Assessment, Band, assess_prompt
from arena.providers import Model
from arena.routing.candidates import Candidate, Task, assess
from arena.routing.tiers import tiered
from arena.settings import TIERS, Tier

_LEVELS: dict[Band, int] = {"low": 0, "medium": 1, "high": 2}
_DOWNGRADED = "downgraded to stay within budget"

Step = Literal["tiers", "ratings", "per_prompt"]


@dataclass(frozen=True)
class Basis:
    """What a decision rests on."""

    step: Step = "tiers"
    votes: int = 0
    model_labelled: int = 0  # of those
    unused_votes: int = 0  # on models that never met the candidates


class PastResult(NamedTuple):
    model: str
    wins: int
    ties: int
    losses: int


class Similar(NamedTuple):
    prompt: str
    likeness: float
    records: Sequence[PastResult]


@dataclass(frozen=True)
class Decision:
    assessment: Assessment
    wanted_tier: Tier
    candidates: Sequence[Candidate]
    chosen: Candidate | None  # None if there is no candidate
    given_up: Candidate | None  # the one preferred, if the ceiling forced another
    rationale: Sequence[str]
    basis: Basis = Basis()
    similar: Sequence[Similar] = ()

    @property
    def ranked(self) -> list[Candidate]:
        """The one chosen, then those to try if it fails: by score, then higher tiers, then lower ones."""
        if (chosen := self.chosen) is None:
            return []
        others = [
            candidate for candidate in self.candidates if candidate is not chosen and candidate.holds_prompt
        ]
        others.sort(
            key=lambda candidate: (
                -(candidate.score or 0),
                candidate.level < chosen.level,
                abs(candidate.level - chosen.level),
            )
        )
        return [chosen, *others]


def decide(task: Task, models: Sequence[Model]) -> Decision:
    assessment, router = assess_prompt(task.case.prompt), task.settings.router
    pool = tiered(models, task.settings)
    candidates = [assess(model.contestant, model, task, assessment.band) for model in pool]
    wanted = wanted_level(assessment.band, router.prefer_capability)
    rationale = _about_the_prompt(assessment)
    if wanted < _LEVELS[assessment.band]:
        rationale.append("one tier lower, as prefer_capability is off")
    if not candidates:
        return Decision(assessment, TIERS[wanted], [], None, None, rationale)

    able = _last_of_each_tier(_with_room(candidates))
    preferred = _nearest(able, wanted, router.prefer_capability)
    if preferred.level != _nearest(candidates, wanted, router.prefer_capability).level:
        rationale.append("moved to a model with a larger context")
    elif preferred.level != wanted:
        rationale.append(f"no {TIERS[wanted]} model, so the nearest tier")
    chosen = _within_ceiling(preferred, able) if router.allow_downgrade else preferred
    if chosen is preferred:
        return Decision(assessment, TIERS[wanted], candidates, chosen, None, rationale)
    rationale.append(_DOWNGRADED)
    return Decision(assessment, TIERS[wanted], candidates, chosen, preferred, rationale)


def for_band(band: Band, models: Sequence[Model], prefers_capability: bool) -> Model | None:
    """The choice among tiered models for a prompt that neither the ceiling nor a context limits."""
    by_level = {TIERS.index(model.tier or TIERS[0]): model for model in models}
    wanted = wanted_level(band, prefers_capability)
    return by_level[_nearest_level(by_level, wanted, prefers_capability)] if by_level else None


def overruled(
    by_tier: Decision, task: Task, voted: Sequence[Candidate], preferred: Candidate | None, reason: str
) -> Decision:
    """With the candidates that have votes, and their choice. If they make none, the tier's stands."""
    scored = {candidate.contestant: candidate for candidate in voted}
    everyone = {candidate.contestant: candidate for candidate in by_tier.candidates} | scored
    candidates = list(everyone.values())
    if preferred is None:
        chosen = by_tier.chosen and everyone[by_tier.chosen.contestant]
        rationale = [*by_tier.rationale, reason]
        decision = replace(by_tier, candidates=candidates, chosen=chosen, rationale=rationale)
    else:
        rationale = [*_about_the_prompt(by_tier.assessment), reason]
        decision = Decision(by_tier.assessment, by_tier.wanted_tier, candidates, preferred, None, rationale)
    return _downgraded(decision) if task.settings.router.allow_downgrade else decision


def _downgraded(decision: Decision) -> Decision:
    """If the choice is over the ceiling, the first of the others that is within it."""
    if not (decision.chosen and decision.chosen.is_over_ceiling):
        return decision
    fitting = (
        candidate
        for candidate in decision.ranked
        if candidate.worst_case is not None and not candidate.is_over_ceiling
    )
    if (chosen := next(fitting, None)) is None:
        return decision
    rationale = [*(reason for reason in decision.rationale if reason != _DOWNGRADED), _DOWNGRADED]
    return replace(
        decision, chosen=chosen, given_up=decision.given_up or decision.chosen, rationale=rationale
    )


def wanted_level(band: Band, prefers_capability: bool) -> int:
    return _LEVELS[band] if prefers_capability else max(0, _LEVELS[band] - 1)


def _about_the_prompt(assessment: Assessment) -> list[str]:
    """The fixed phrases are Claude Arena's, which its clients may match."""
    phrases = {
        f"{assessment.band} complexity prompt": True,
        "tool context requested": assessment.requires_tools,
        "risk terms detected": assessment.risk_flags,
    }
    return [phrase for phrase, applies in phrases.items() if applies] + list(assessment.reasons)


def _with_room(candidates: list[Candidate]) -> list[Candidate]:
    """If the prompt seems too long for all, the largest contexts: its size is only an estimate."""
    largest = max(candidate.model.context_tokens or 0 for candidate in candidates)
    return [candidate for candidate in candidates if candidate.holds_prompt] or [
        candidate for candidate in candidates if candidate.model.context_tokens == largest
    ]


def _last_of_each_tier(candidates: list[Candidate]) -> list[Candidate]:
    return list({candidate.level: candidate for candidate in candidates}.values())


def _nearest(candidates: list[Candidate], level: int, higher_wins_a_tie: bool) -> Candidate:
    nearest = _nearest_level([candidate.level for candidate in candidates], level, higher_wins_a_tie)
    return next(candidate for candidate in candidates if candidate.level == nearest)


def _nearest_level(levels: Iterable[int], wanted: int, higher_wins_a_tie: bool) -> int:
    leaning = -1 if higher_wins_a_tie else 1
    return min(levels, key=lambda level: (abs(level - wanted), leaning * level))


def _within_ceiling(preferred: Candidate, able: list[Candidate]) -> Candidate:
    """The highest tier below it that fits, else the cheapest. An unknown price is never a way to save."""
    if not preferred.is_over_ceiling:
        return preferred
    lower = [
        candidate
        for candidate in able
        if candidate.level < preferred.level and candidate.worst_case is not None
    ]
    if fitting := [candidate for candidate in lower if not candidate.is_over_ceiling]:
        return max(fitting, key=lambda candidate: candidate.level)
    return min([preferred, *lower], key=lambda candidate: candidate.worst_case or 0)
