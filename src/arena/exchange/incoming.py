"""What every reader makes of its format, and what an import tells the person."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import TypeVar

from arena.calls import Metrics
from arena.settings.advice import by_place
from arena.words import listed

# The place of each finished answer by its position: 1 is best, None is left out, and only Nones is "all bad".
IncomingPlacings = tuple[tuple[int, int | None], ...]
# Called with how much is done and how much there is, from the thread that writes.
OnProgress = Callable[[int, int], None]

A_WINS: IncomingPlacings = ((0, 1), (1, 2))
B_WINS: IncomingPlacings = ((0, 2), (1, 1))
TIE: IncomingPlacings = ((0, 1), (1, 1))
BOTH_BAD: IncomingPlacings = ((0, None), (1, None))

BACKUP = "an Arena backup"
ALREADY_HERE = "already here"
AGAINST_ITSELF = "a model against itself"
_PLACES_SHOWN = 5

Item = TypeVar("Item")

BATCH_SIZE = 5_000


def digest(*parts: object) -> str:
    """Shaped like the ids that Arena makes, but the same wherever the same thing is imported."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class IncomingAnswer:
    origin: str  # the same for one answer that stands in two comparisons, so that it is paid for once
    seat: int
    content: str
    reasoning: str = ""
    error: str | None = None
    finish: str | None = None
    metrics: Metrics | None = None


@dataclass(slots=True)
class Incoming:
    """One comparison and its vote."""

    key: str
    names: tuple[str, ...]
    placings: IncomingPlacings  # empty where the answers are worth keeping but the vote cannot count
    time: datetime | None = None
    prompt: str | None = None
    opening_prompt: str | None = None  # of its conversation, whose turns are not independent
    prompt_key: str | None = None  # where the prompt's text is unknown
    system_prompt: str | None = None
    category: str | None = None
    voter: str | None = None
    reason: str | None = None
    blind: bool = True
    by_model: bool = False
    after_reveal: bool = False
    answers: Sequence[IncomingAnswer] = ()
    row_id: str = ""  # these two are a vote file's
    line: int = field(default=0, compare=False)


@dataclass
class Skipped:
    count: int = 0
    places: list[str] = field(default_factory=list)  # the first few


@dataclass
class ImportReport:
    kind: str = ""
    imported: int = 0
    threads: int = 0
    suites: int = 0
    updated: int = 0
    relabelled: int = 0  # of those
    import_id: str | None = None  # if there is something to undo
    is_preview: bool = False  # nothing was stored
    reasons: dict[str, Skipped] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def skipped(self) -> int:
        return sum(skipped.count for skipped in self.reasons.values())

    @property
    def counts(self) -> dict[str, int]:
        return {reason: skipped.count for reason, skipped in self.reasons.items()}

    def skip(self, reason: str, place: str | None = None) -> None:
        skipped = self.reasons.setdefault(reason, Skipped())
        skipped.count += 1
        if place and place not in skipped.places and len(skipped.places) < _PLACES_SHOWN:
            skipped.places.append(place)

    def lines(self) -> list[str]:
        """A summary, then a sentence for each reason and note."""
        others = {"thread": self.threads, "suite": self.suites} if self.kind == BACKUP else {}
        added = listed([count_of(count, noun) for noun, count in {"vote": self.imported, **others}.items()])
        lines = [f"This will add {added}." if self.is_preview else f"Imported {added} from {self.kind}."]
        if self.updated:
            lines.append(f"Updated {count_of(self.updated, 'vote')} from an earlier import.")
        if self.relabelled:
            undo = by_place(
                terminal=f"run: arena imports remove {self.import_id}",
                page="undo this import in the list below.",
                program=f"send DELETE /api/imports/{self.import_id}",
            )
            marked = count_of(self.relabelled, "vote")
            lines.append(f"Marked {marked} by people as model-labelled. If that was a mistake, {undo}")
        verb = "It will skip" if self.is_preview else "Skipped"
        for reason, skipped in self.reasons.items():
            more = ", …" if skipped.count > len(skipped.places) == _PLACES_SHOWN else ""
            places = f" ({', '.join(skipped.places)}{more})" if skipped.places else ""
            lines.append(f"{verb} {skipped.count:,}: {reason}{places}.")
        return lines + self.notes


@dataclass
class ParsedImport:
    """All that a reader found."""

    report: ImportReport
    comparisons: list[Incoming] = field(default_factory=list)
    unkeyed: list[tuple[Incoming, str]] = field(default_factory=list)  # a vote file's rows, and prompt ids
    file_name: str = ""
    labels: dict[str, str] = field(default_factory=dict)  # what the file calls each model for people
    is_council: bool = False  # the votes are the importer's own, and the names are OpenRouter's ids


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH_SIZE)):
        yield batch
