"""Turns what a person asked for into one fair call for each seat."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

from arena.calls import CatalogSnapshot, Limits, Prepared, Terms, prepare
from arena.core import Case, Contestant
from arena.errors import InvalidInputError
from arena.threads.records import ThreadRecord
from arena.voting import LABELS

MAX_CONTESTANTS = len(LABELS)
MAX_PROMPT_CHARACTERS = 1_000_000
MAX_TURNS = 500
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class TurnRequest:
    case: Case  # with no system prompt it keeps the last turn's; a blank one clears that
    contestants: Sequence[Contestant] | None  # None keeps the seats of the thread's last turn
    source: str
    thread_id: str | None = None
    blind: bool = False
    shared: bool = False
    limits: Limits = field(default_factory=Limits)
    picked: bool = False
    all_or_none: bool = False  # hold the money for all of its calls at once, as a blind turn always does

    def __post_init__(self) -> None:
        if not self.case.prompt.strip():
            raise InvalidInputError("The prompt is empty.")
        for name, text in (("prompt", self.case.prompt), ("system prompt", self.case.system or "")):
            if len(text) > MAX_PROMPT_CHARACTERS:
                raise InvalidInputError(f"The {name} is longer than {MAX_PROMPT_CHARACTERS:,} characters.")
            if _UNSTORABLE.search(text):
                raise InvalidInputError(
                    f"The {name} is not plain text: it holds a NUL or a broken character."
                )
        if self.contestants is None and self.thread_id is None:
            raise InvalidInputError("A new thread needs at least one model.")
        if self.contestants is not None and not 1 <= len(self.contestants) <= MAX_CONTESTANTS:
            raise InvalidInputError(f"A turn takes 1 to {MAX_CONTESTANTS} models.")


def seat(contestants: Sequence[Contestant], thread: ThreadRecord | None) -> dict[int, Contestant]:
    """A contestant named again gets its most recent seat back, and with it its history."""
    newest_first = reversed(thread.turns) if thread else ()
    free = {response.seat: response.contestant for turn in newest_first for response in turn.responses}
    new_seats = count(max(free, default=-1) + 1)
    seated = {}
    for contestant in contestants:
        number = next((number for number, sitter in free.items() if sitter == contestant), None)
        if number is None:
            number = next(new_seats)
        free.pop(number, None)
        seated[number] = contestant
    return seated


def case_of(request: TurnRequest, thread: ThreadRecord | None) -> Case:
    """With the system prompt that is in force."""
    system = thread.turns[-1].case.system if thread and request.case.system is None else request.case.system
    return request.case.with_(system=system if system and system.strip() else None)


def plan_specs(
    user_id: str,
    request: TurnRequest,
    seated: dict[int, Contestant],
    thread: ThreadRecord | None,
    catalog: CatalogSnapshot,
) -> Prepared:
    """In the order of `seated`."""
    if thread and len(thread.turns) >= MAX_TURNS:
        raise InvalidInputError(f"A thread holds at most {MAX_TURNS} turns. Start a new one.")
    hidden_turns = [turn for turn in thread.turns if turn.hidden] if thread else []
    # Hidden seats count even if they sit out, or a smaller line-up's cost would tell who wrote how much.
    seats = dict.fromkeys([*seated, *(response.seat for turn in hidden_turns for response in turn.responses)])
    histories = [thread.history(at, len(thread.turns) + 1) for at in seats] if thread else []
    terms = Terms(user_id, request.source, request.limits, secret=request.blind or bool(hidden_turns))
    return prepare(case_of(request, thread), list(seated.values()), catalog, terms, histories)
