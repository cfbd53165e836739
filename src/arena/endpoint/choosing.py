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
class Wish:
    """What a program asks for."""

    model: str
    case: Case
    max_tokens: int | None = None
    effort: Effort | None = None

    @property
    def is_routed(self) -> bool:
        return self.model.strip().casefold() == AUTO


async def choose(workspace: Workspace, user_id: str, wish: Wish) -> Iterable[Prepared]:
    """At least one call, and each to a contestant that can do all that the request needs."""
    terms = Terms(user_id, ROUTED_SOURCE if wish.is_routed else "v1", Limits(wish.max_tokens), strict=True)
    if wish.is_routed:
        return await _routed(workspace, wish, terms)
    named = await workspace.directory.find(wish.model)
    return [_prepared(named, wish, await workspace.directory.snapshot([named]), terms)]


async def _routed(workspace: Workspace, wish: Wish, terms: Terms) -> Iterable[Prepared]:
    settings = workspace.settings
    objections: dict[str, UnsupportedError] = {}

    def is_able(contestant: Contestant, model: Model) -> bool:
        try:
            _prepared(contestant, wish, CatalogSnapshot(settings, [model]), terms)
        except UnsupportedError as error:
            objections[model.full_id] = error
            return False
        return True

    ranked = (await workspace.router.decide(Task(wish.case, settings, terms.limits), accepts=is_able)).ranked
    if not ranked:
        raise _nobody_can(list(objections.values()))
    # With an effort asked for, two candidates may come to the same contestant.
    distinct = {_with_effort(candidate.contestant, wish): candidate for candidate in ranked}
    return (
        _prepared(
            contestant,
            wish,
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
    reasons = " ".join(each.message for each in objections[:3])
    return UnsupportedError(f"No model of {AUTO} can take this request. {reasons}", objections[0].parameter)


def _with_effort(contestant: Contestant, wish: Wish) -> Contestant:
    if wish.effort in (None, contestant.effort):
        return contestant
    if contestant.effort or contestant.variant:
        effort = contestant.effort or "default"
        message = f'model asks for the effort "{effort}", and reasoning_effort for another.'
        raise UnsupportedError(message, "reasoning_effort")
    return replace(contestant, effort=wish.effort)


def _prepared(contestant: Contestant, wish: Wish, catalog: CatalogSnapshot, terms: Terms) -> Prepared:
    prepared = prepare(wish.case, [_with_effort(contestant, wish)], catalog, terms)
    (order,) = prepared.orders
    if not order.model.text_only:
        message = f"{order.model.id} also writes images or audio, which Arena cannot pass on."
        raise UnsupportedError(message, "model")
    if isinstance(order.obstacle, UnsupportedError):
        raise order.obstacle
    return prepared
