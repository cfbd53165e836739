"""Who may answer a request, in the order in which to try them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from arena.calls import CatalogSnapshot, Limits, Prepared, Terms, prepare
from arena.core import Case, Contestant, Effort
from arena.errors import ArenaError, SettingsError
from arena.providers import Model, UnsupportedError
from arena.routing import Task
from arena.usage import ROUTED_SOURCE
from arena.workspace import Workspace

AUTO = "arena/auto"


@dataclass(frozen=True)
class CompletionRequest:
    """What a program asks for."""

    model: str
    case: Case
    max_tokens: int | None = None
    effort: Effort | None = None

    @property
    def is_routed(self) -> bool:
        return self.model.strip().casefold() == AUTO


async def choose(workspace: Workspace, user_id: str, request: CompletionRequest) -> Iterable[Prepared]:
    """At least one call, and each to a contestant that can do all that the request needs."""
    terms = Terms(
        user_id, ROUTED_SOURCE if request.is_routed else "v1", Limits(request.max_tokens), strict=True
    )
    if request.is_routed:
        return await _routed(workspace, request, terms)
    named = await workspace.directory.find(request.model, user_id=user_id)
    return [_prepared(named, request, await workspace.directory.snapshot([named]), terms)]


async def _routed(workspace: Workspace, request: CompletionRequest, terms: Terms) -> Iterable[Prepared]:
    settings = workspace.settings
    objections: dict[str, UnsupportedError] = {}

    def is_able(contestant: Contestant, model: Model) -> bool:
        try:
            _prepared(contestant, request, CatalogSnapshot(settings, [model]), terms)
        except UnsupportedError as error:
            objections[model.full_id] = error
            return False
        return True

    ranked = (
        await workspace.router.decide(Task(request.case, settings, terms.limits), accepts=is_able)
    ).ranked
    if not ranked:
        raise _nobody_can(list(objections.values()))
    # With an effort asked for, two candidates may come to the same contestant.
    distinct = {_with_effort(candidate.contestant, request): candidate for candidate in ranked}
    return (
        _prepared(
            contestant,
            request,
            CatalogSnapshot(settings, [candidate.model]),
            replace(terms, limits=candidate.limits),
        )
        for contestant, candidate in distinct.items()
    )


def _nobody_can(objections: Sequence[UnsupportedError]) -> ArenaError:
    if not objections:
        return SettingsError(
            f"{AUTO} has no model to choose from. `arena doctor` checks the providers; "
            "`arena serve --local` needs none.",
            code="NO_MODELS",
        )
    reasons = " ".join(objection.message for objection in objections[:3])
    return UnsupportedError(f"No model of {AUTO} can take this request. {reasons}", objections[0].parameter)


def _with_effort(contestant: Contestant, request: CompletionRequest) -> Contestant:
    if request.effort in (None, contestant.effort):
        return contestant
    if contestant.effort or contestant.variant:
        effort = contestant.effort or "default"
        message = f'model asks for the effort "{effort}", and reasoning_effort for another.'
        raise UnsupportedError(message, "reasoning_effort")
    return replace(contestant, effort=request.effort)


def _prepared(
    contestant: Contestant, request: CompletionRequest, catalog: CatalogSnapshot, terms: Terms
) -> Prepared:
    prepared = prepare(request.case, [_with_effort(contestant, request)], catalog, terms)
    (spec,) = prepared.specs
    if not spec.model.text_only:
        message = f"{spec.model.id} also writes images or audio, which Arena cannot pass on."
        raise UnsupportedError(message, "model")
    if isinstance(spec.obstacle, UnsupportedError):
        raise spec.obstacle
    return prepared
