"""How far the embedded models are from answering, as their processes report it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from arena.providers.embedded.sources import ModelSource

State = Literal["idle", "downloading", "converting", "loading", "ready", "failed"]

# Updates share one pipe with whatever the libraries print.
UPDATE_MARK = b"arena-update "


@dataclass(frozen=True)
class LoadProgress:
    """The byte counts are those of the download, and stay 0 when everything was on disk."""

    state: State
    message: str
    done_bytes: int = 0
    total_bytes: int = 0


IDLE = LoadProgress("idle", "The embedded models are not running.")
_WORK_IN_ORDER: tuple[State, ...] = ("downloading", "converting", "loading")


def combine(by_name: Sequence[tuple[str, LoadProgress]]) -> LoadProgress:
    """The earliest stage that any model is at. A failure shows once nothing else is under way."""
    done = sum(progress.done_bytes for _, progress in by_name)
    total = sum(progress.total_bytes for _, progress in by_name)
    if not by_name:
        return IDLE
    for state in _WORK_IN_ORDER:
        if names := [name for name, progress in by_name if progress.state == state]:
            return LoadProgress(state, f"{state.capitalize()} {' and '.join(names)}.", done, total)
    if failures := [progress.message for _, progress in by_name if progress.state == "failed"]:
        return LoadProgress("failed", " ".join(failures), done, total)
    ready = " and ".join(name for name, _ in by_name)
    return LoadProgress("ready", f"{ready} {'is' if len(by_name) == 1 else 'are'} ready.", done, total)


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
