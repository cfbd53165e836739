"""What a viewer may see of an answer. Every page, route and command gets its answers through `show`."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from sqlalchemy import exists

from arena.calls import STOPPED, Failure, Metrics
from arena.core import Contestant, Output, ToolCall
from arena.core.output import tidy_arguments
from arena.store.tables import calls, comparisons
from arena.voting.masking import Masker

Status = Literal["pending", "streaming", "completed", "failed"]

# For queries on the ledger: such calls may only ever be shown as one sum, with no model.
IS_HIDDEN_CALL = (
    exists().where(comparisons.c.id == calls.c.comparison_id, comparisons.c.hidden).correlate(calls)
)

_HIDDEN_FAILURE = Failure(
    "PROVIDER_ERROR", "This answer failed. The reason shows after the reveal.", neutral=True
)

FRAME_CHARACTERS = 8
_TICKS_TO_CATCH_UP = 3
_QUIET_TICKS_BEFORE_A_SHORT_FRAME = 10


@dataclass(frozen=True)
class Authorship:
    """All that could tie an answer to its model."""

    contestant: Contestant
    metrics: Metrics | None
    shows_cost: bool = True


@dataclass(frozen=True)
class Answer:
    id: str
    label: str
    status: Status
    output: Output
    failure: Failure | None
    identity: Authorship | None


def masker_for(
    contestants: Iterable[Contestant], written: Iterable[str | None], logged_models: Iterable[str] = ()
) -> Masker:
    """Builds the one masker for every answer of a comparison, so that what gets masked tells nothing."""
    models, given = set(logged_models), set[str]()
    for contestant in contestants:
        is_own = contestant.is_recorded or contestant.is_program
        if not is_own:
            models |= {contestant.provider, contestant.model_id}
        (given if contestant.variant or is_own else models).add(contestant.name)
    return Masker(models - {""}, "\n".join(text for text in written if text), given)


def show(answer: Answer, masker: Masker | None) -> Answer:
    """`masker` is None once the comparison is revealed, or if it was never blind."""
    if masker is None:
        return answer
    output, failure = answer.output, answer.failure
    # An answer that broke off may end in half a name, which a stream holds back.
    is_whole = answer.status == "completed" and not output.hit_limit
    masked = Output(
        masker.mask(output.text) if is_whole else masker.stream().feed(output.text),
        tool_calls=_masked_calls(output.tool_calls, masker) if answer.status == "completed" else (),
        # A limit spent on reasoning marks a reasoner.
        finish=output.finish if output.finish != "stop" and failure is None else None,
    )
    failure = failure if failure is None or failure.neutral else _HIDDEN_FAILURE
    return replace(answer, output=masked, failure=failure, identity=None)


def _masked_calls(tool_calls: Iterable[ToolCall], masker: Masker) -> tuple[ToolCall, ...]:
    """A call's id, and the spacing of its JSON, name the vendor."""
    return tuple(
        ToolCall(f"call_{number}", masker.mask(call.name), masker.mask(tidy_arguments(call.arguments)))
        for number, call in enumerate(tool_calls, 1)
    )


def for_a_guest(answer: Answer) -> Answer:
    """Someone with the link to a shared thread learns nothing of its owner's money, limits or errors."""
    failure = answer.failure
    if failure and failure != STOPPED:
        failure = Failure(failure.code, "This answer failed.", neutral=True)
    return replace(
        answer, failure=failure, identity=answer.identity and replace(answer.identity, shows_cost=False)
    )


class EvenFrames:
    def __init__(self) -> None:
        self._waiting = ""
        self._quiet_ticks = 0

    def tick(self, text: str) -> list[str]:
        """Takes what arrived since the last tick, and gives the frames now due. A burst is spread out."""
        self._waiting += text
        self._quiet_ticks = 0 if text else self._quiet_ticks + 1
        if self._quiet_ticks >= _QUIET_TICKS_BEFORE_A_SHORT_FRAME:
            return self.flush("")
        whole = len(self._waiting) // FRAME_CHARACTERS
        return self._take(min(whole, 2 + whole // _TICKS_TO_CATCH_UP) * FRAME_CHARACTERS)

    def flush(self, text: str) -> list[str]:
        self._waiting += text
        return self._take(len(self._waiting))

    def _take(self, length: int) -> list[str]:
        due, self._waiting = self._waiting[:length], self._waiting[length:]
        return [due[start : start + FRAME_CHARACTERS] for start in range(0, length, FRAME_CHARACTERS)]
