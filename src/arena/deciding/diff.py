"""What broke, what was fixed and what else changed between two contestants' answers, as data and in words."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from difflib import unified_diff
from itertools import zip_longest
from textwrap import indent
from typing import Literal, Self

import msgspec
from pydantic import Field

from arena.checks import CheckSet, Grade
from arena.core import Contestant, Variant
from arena.deciding.evidence import Answer, Evidence
from arena.summary import Summary
from arena.words import counted, excerpt, listed

Outcome = Literal["broke", "fixed", "changed"]

_MOST_NUMBERS = 15
_MOST_EDITED_LINES = 30
_MOST_CHARACTERS = 160
_LEAD_IN = 40  # characters ahead of the first difference
# A prompt is compared by sentences, since a whole paragraph often stands on one line.
_BREAK = re.compile(r"\r?\n|(?<=[^\W\d]{2}[.!?]) ")


class Edit(Summary):
    """How one part of a variant, such as its system prompt, differs."""

    part: str
    lines: list[str] = Field(description='Each begins with "-", "+" or a space. "…" stands for a gap.')


class Side(Summary):
    """One contestant's answer to a case that changed."""

    text: str = Field(description="With each tool call on a line of its own.")
    passed: bool | None = Field(description="Null if no check says.")
    reason: str


class ChangedCase(Summary):
    case: int
    outcome: Outcome
    prompt: str
    expected: str
    before: Side
    after: Side


class Diff(Summary):
    """The difference from one contestant's answers to another's. Cases go by their numbers, from 1."""

    before: str
    after: str
    name: str = Field(description="That of `after`, without a version.")
    broke: list[int] = Field(description="They passed before, and fail now. No answer is a failure.")
    fixed: list[int]
    changed: list[int] = Field(description="All whose answers differ, the broken and the fixed ones too.")
    counts: dict[Outcome, int]
    is_blind: bool = Field(default=False, description="`broke` and `fixed` are left empty, for blind votes.")
    compared: int
    not_compared: int = Field(description="Cases that one of the two has not answered.")
    ungraded: int = Field(description="Changed cases that lack a grade, and so neither broke nor were fixed.")
    is_checked: bool
    checks: list[str]
    expected_from: str | None
    model_labelled: bool
    edits: list[Edit] = Field(default_factory=list)
    cases: list[ChangedCase] = Field(default_factory=list, description="Those whose answers were asked for.")

    @property
    def by_outcome(self) -> dict[Outcome, list[int]]:
        """Each changed case once, with the broken ones first."""
        others = sorted(set(self.changed).difference(self.broke, self.fixed))
        return {"broke": self.broke, "fixed": self.fixed, "changed": others}

    def kept_blind(self) -> Self:
        """The same, without what would tell a voter which of a case's two answers is whose."""
        return self.model_copy(update={"broke": [], "fixed": [], "cases": [], "is_blind": True})

    @property
    def headline(self) -> str:
        counts, cases = self.counts, counted(self.compared, "case")
        start = f"From {self.before} to {self.after}"
        if not self.changed:
            return f"{start}, no answer changed in {cases}."
        changed = f"{start}, the answer changed in {counts['changed']:,} of {cases}"
        if not (self.is_checked or counts["broke"] or counts["fixed"]):
            return f"{changed}."
        were = "was" if counts["fixed"] == 1 else "were"
        basis = ", by model-labelled checks" * self.model_labelled
        return f"{changed}: {counts['broke']:,} broke and {counts['fixed']:,} {were} fixed{basis}."

    @property
    def notes(self) -> Iterator[str]:
        if self.expected_from:
            yield f"To pass is to agree with {self.expected_from}, though another answer may be better."
        if self.ungraded:
            yield f"Without a grade, so neither broken nor fixed: {counted(self.ungraded, 'changed case')}."
        if self.not_compared:
            yield f"Left out: {counted(self.not_compared, 'case')} that one of the two has not answered."


def diff_of(evidence: Evidence, before: Contestant, after: Contestant, checks: CheckSet) -> Diff:
    """Compares the two on each case that both have answered."""
    columns = evidence.columns[before.full_id], evidence.columns[after.full_id]
    is_one_name = before.lineage == after.lineage
    # Its own outputs are the expected values, so each of its changes would read as a fix.
    is_own_measure = is_one_name and checks.expected_from in (before.full_id, after.full_id)
    found: dict[Outcome, list[int]] = {"broke": [], "fixed": [], "changed": []}
    compared = ungraded = 0
    for case in sorted(evidence.cases, key=lambda case: case.number):
        if not ((old := columns[0].ran(case)) and (new := columns[1].ran(case))):
            continue
        compared += 1
        passes = (None, None) if is_own_measure else (_passes(old), _passes(new))
        if has_turned := set(passes) == {True, False}:
            found["broke" if passes[0] else "fixed"].append(case.number)
        if has_turned or (old.state, old.sameness) != (new.state, new.sameness):
            found["changed"].append(case.number)
            ungraded += None in passes and not is_own_measure
    is_checked = not is_own_measure and any(case.is_checked for case in evidence.cases)
    names = [f"{each.short_id}#{each.version}" if is_one_name else each.handle for each in (before, after)]
    return Diff(
        before=names[0],
        after=names[1],
        name=after.short_id,
        broke=found["broke"],
        fixed=found["fixed"],
        changed=found["changed"],
        counts={outcome: len(numbers) for outcome, numbers in found.items()},
        compared=compared,
        not_compared=len(evidence.cases) - compared,
        ungraded=ungraded,
        is_checked=is_checked,
        checks=checks.shown * is_checked,
        expected_from=evidence.names.get(checks.expected_from or "") if is_checked else None,
        model_labelled=is_checked and "rubric" in evidence.check_kinds,
    )


def _passes(answer: Answer) -> bool | None:
    """Whether it is an answer that no check fails. None while it waits for a grade."""
    if isinstance(answer.grade, Grade):
        return answer.grade.passed
    return None if answer.grade == "waiting" else answer.state == "answered"


def edited_parts(before: Contestant, after: Contestant) -> dict[str, tuple[str, str]]:
    """The two texts of each part that differs, where a variant stands beside a variant or a model."""
    if not (before.variant or after.variant) or any(
        each.has_versions and not each.variant for each in (before, after)
    ):
        return {}
    old, new = _parts(before), _parts(after)
    return {part: (old[part], new[part]) for part in old if old[part] != new[part]}


def _parts(contestant: Contestant) -> dict[str, str]:
    variant = contestant.variant or Variant("")
    form = json.dumps(msgspec.to_builtins(variant.json_output), ensure_ascii=False, indent=2)
    return {
        "model": replace(contestant, variant=None).full_id,
        "system prompt": "{{system}}" if variant.system is None else variant.system,
        "template": "{{prompt}}" if variant.template is None else variant.template,
        "JSON form": form if variant.json_output else "",
        "sampling": "\n".join(f"{key} = {value!r}" for key, value in sorted(variant.sampling.items())),
    }


def edits_between(before: Contestant, after: Contestant) -> list[Edit]:
    return [Edit(part=part, lines=_edited(*texts)) for part, texts in edited_parts(before, after).items()]


def _edited(old: str, new: str) -> list[str]:
    pieces = [_BREAK.split(text) if text else [] for text in (old, new)]
    if pieces[0] == pieces[1]:  # only line breaks have moved
        pieces = [text.split("\n") for text in (old, new)]
    _, _, _, *lines = unified_diff(pieces[0], pieces[1], lineterm="", n=1)
    return ["…" if line.startswith("@") else f"{line[0]} {line[1:]}" for line in lines]


def diff_text(diff: Diff, closing: str = "", is_whole: bool = False) -> str:
    """The diff for a terminal. Unless it `is_whole`, long lists and answers are cut short."""
    titles = {"broke": "Broke", "fixed": "Fixed", "changed": "Changed"}
    titles["changed"] = "Also changed" if diff.broke or diff.fixed else "Changed"
    lists = (
        f"{titles[outcome]}: {_numbers(numbers, len(numbers) if is_whole else _MOST_NUMBERS)}."
        for outcome, numbers in diff.by_outcome.items()
        if numbers
    )
    paragraphs = [
        [diff.headline, *lists, *diff.notes],
        *(_edit_lines(edit, len(edit.lines) if is_whole else _MOST_EDITED_LINES) for edit in diff.edits),
        *(_case_lines(diff, case, is_whole) for case in diff.cases),
        [closing],
    ]
    return "\n\n".join(filter(None, map("\n".join, paragraphs)))


def after_a_decision(diffs: Sequence[Diff], asking: Callable[[Diff], str]) -> str:
    """The diffs that a decision shows unasked. `asking` words the call that shows the whole of one."""

    def closing(diff: Diff) -> str:
        lead = "Once you have voted, see the answers with" if diff.is_blind else "To see the answers"
        return f"{lead}: {asking(diff)}" * (len(diff.cases) < len(diff.changed))

    return "\n\n".join(diff_text(diff, closing(diff)) for diff in diffs)


def _numbers(numbers: Sequence[int], most: int) -> str:
    shown = [*map(str, numbers[:most]), *[f"{len(numbers) - most:,} more"] * (len(numbers) > most)]
    return f"case{'s' * (len(numbers) > 1)} {listed([*filter(None, [', '.join(shown[:-1])]), shown[-1]])}"


def _edit_lines(edit: Edit, most: int) -> Iterator[str]:
    yield f"The {edit.part}:"
    yield from (f"  {line}".rstrip() for line in edit.lines[:most])
    if len(edit.lines) > most:
        yield f"  … and {counted(len(edit.lines) - most, 'more line')}"


def _case_lines(diff: Diff, case: ChangedCase, is_whole: bool) -> Iterator[str]:
    texts = [case.prompt, case.expected, case.before.text, case.after.text]
    prompt, expected, old, new = texts if is_whole else _shortened(texts)
    yield f"Case {case.case} {'was ' * (case.outcome == 'fixed')}{case.outcome}: {prompt}"
    rows = [("expected", expected)] * bool(expected)
    for name, text, side in ((diff.before, old, case.before), (diff.after, new, case.after)):
        why = f"✗ {side.reason}" * bool(side.reason)
        rows.append((name, "\n".join(filter(None, (text, why)))))
    width = max(len(name) for name, _ in rows)
    for name, text in rows:
        yield f"  {name:<{width}}  {indent(text, ' ' * (width + 4)).lstrip()}"


def _shortened(texts: Sequence[str]) -> list[str]:
    """Puts each on one short line. The last two are the answers, which begin near their first difference."""
    *others, old, new = (" ".join(text.split()) for text in texts)
    shared = next((at for at, (a, b) in enumerate(zip_longest(old, new)) if a != b), 0)
    if max(len(old), len(new)) > _MOST_CHARACTERS and shared > _MOST_CHARACTERS - _LEAD_IN:
        old, new = (f"…{text[shared - _LEAD_IN :]}" for text in (old, new))
    return [excerpt(text, _MOST_CHARACTERS) for text in (*others, old, new)]
