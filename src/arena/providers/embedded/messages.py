"""What Arena and a model's process tell each other."""

from dataclasses import dataclass, field

from arena.providers.embedded.progress import State
from arena.providers.embedded.sources import ModelSource

# Updates share one pipe with whatever the libraries print.
UPDATE_MARK = b"arena-update "


@dataclass(frozen=True)
class WorkerJob:
    source: ModelSource
    api_key: str = field(repr=False)
    threads: int


@dataclass(frozen=True)
class Update:
    state: State
    done_bytes: int = 0
    total_bytes: int = 0
    address: str = ""
    context_tokens: int = 0
    cause: str = ""
