"""Models as a catalog lists them, and what is asked of one."""

from dataclasses import dataclass
from functools import cached_property

from arena.core import Case, Contestant, Effort
from arena.providers.prices import Price
from arena.settings import Tier


@dataclass(frozen=True)
class Model:
    provider: str
    id: str
    name: str
    price: Price | None = None  # unknown, which is never zero
    context_tokens: int | None = None
    max_output_tokens: int | None = None
    efforts: tuple[Effort, ...] = ()
    default_effort: Effort | None = None
    capabilities: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()  # capabilities and sampling parameters that its catalog rules out
    tier: Tier | None = None
    text_only: bool = True  # it writes text and nothing else
    rated: bool = True  # false for aliases, routers and batch entries, which stand for no fixed model
    any_effort: bool = False  # its catalog says nothing of efforts, so one that is named is passed on
    thinks_by_budget: bool = False  # an older Claude, which takes a number of tokens in place of an effort

    @property
    def full_id(self) -> str:
        return f"{self.provider}:{self.id}"

    @cached_property
    def contestant(self) -> Contestant:
        """The bare model, with no effort chosen."""
        return Contestant(self.provider, self.id, name=self.name, rated=self.rated)

    def is_behind(self, contestant: Contestant) -> bool:
        return self.id == contestant.model_id and self.provider == contestant.provider

    def offers(self, effort: Effort | None) -> bool:
        return effort is None or self.any_effort or effort in self.efforts


@dataclass(frozen=True)
class Request:
    """What goes over the wire: a case as one model gets it."""

    model: Model
    case: Case
    max_tokens: int
    effort: Effort | None = None
