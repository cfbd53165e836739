"""Finds the cases that are turns of one conversation, and so are not independent."""

from collections.abc import Sequence
from itertools import accumulate

from arena.core import Case

# A request that comes so many times as often as its sequel opens many conversations, and joins none.
_COMMON_OPENING = 3


def conversations_of(cases: Sequence[Case]) -> list[int]:
    """A number for each case. It is shared where trace ids are, or where one's messages extend another's."""
    leaders = list(range(len(cases)))

    def leader(at: int) -> int:
        while leaders[at] != at:
            leaders[at] = leaders[leaders[at]]
            at = leaders[at]
        return at

    beginnings = [_beginnings(case) for case in cases]
    whole = {steps[-1]: at for at, steps in enumerate(beginnings)}
    traces: dict[str, int] = {}
    for at, case in enumerate(cases):
        earlier = (whole[step] for step in beginnings[at][:-1] if step in whole)
        related = [other for other in earlier if cases[other].count < _COMMON_OPENING * case.count]
        for other in related + ([traces.setdefault(case.trace_id, at)] if case.trace_id else []):
            leaders[leader(at)] = leader(other)
    return list(map(leader, range(len(cases))))


def _beginnings(case: Case) -> list[int]:
    """A hash of no message, of the first, of the first two, and so on."""
    said = (
        (message.role, message.parts, tuple(call.name for call in message.tool_calls))
        for message in case.messages
    )
    return list(accumulate(said, lambda so_far, message: hash((so_far, message)), initial=0))
