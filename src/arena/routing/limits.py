"""Output limits that suit a model, its context and the ceiling of one call."""

from dataclasses import dataclass, field
from functools import cached_property

from arena.calls import Limits
from arena.core import Case, Contestant
from arena.difficulty import Band
from arena.providers import InputSize
from arena.settings import Settings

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
