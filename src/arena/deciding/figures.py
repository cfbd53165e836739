"""One contestant's figures, each with the cases behind it. Tables, requirements and lists all read these."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from arena.checks import Grade
from arena.checks.wording import Labels
from arena.deciding.evidence import Answer, Column, Evidence, EvidenceCase
from arena.deciding.pairing import are_labels, no_such, quotes_of
from arena.errors import InvalidInputError
from arena.words import excerpt

# Each kind of figure as it is typed, and what holds of the cases behind it.
FIGURES = {
    "pass": "{who} fails the checks",
    "better": "{who} is better than the current one",
    "worse": "{who} is worse than the current one",
    "unvoted": "{who} differs from the current one, with no vote",
    "failures": "{who} gave no usable answer",
    "cut-off": "the output limit cut {who} off",
    "p95": "{who} took its p95 time or longer",
    "field:PATH": "{who} has the field {name} wrong",
    "label:LABEL": "the label is {name}",
    "recall:LABEL": "{who} misses {name}",
    "precision:LABEL": "{who} wrongly says {name}",
    "confusion:LABEL": "{who} makes its commonest mistake for {name}",
}
AGAINST_THE_CURRENT = ("better", "worse", "unvoted")
BY_LABEL = ("label", "recall", "precision", "confusion")

_FORMS = {form.partition(":")[0]: form for form in FIGURES}


class Figure(NamedTuple):
    kind: str
    name: str = ""  # of a field or a label. For better and worse, of a group, if any

    def __str__(self) -> str:
        return f"{self.kind}:{self.name}" if self.name else self.kind

    def in_words(self, who: str) -> str:
        words = FIGURES[_FORMS[self.kind]].format(who=who, name=f'"{self.name}"')
        return words + f', in "{self.name}"' * bool(self.name and self.kind in AGAINST_THE_CURRENT)


class Count(NamedTuple):
    right: int
    total: int

    @property
    def rate(self) -> float | None:
        return self.right / self.total if self.total else None


def parse_figure(typed: str) -> Figure:
    kind, _, name = typed.partition(":")
    figure = Figure(kind.strip().lower(), name.strip())
    form = _FORMS.get(figure.kind)
    if form is None or (figure.kind not in AGAINST_THE_CURRENT and (":" in form) != bool(figure.name)):
        raise InvalidInputError(f'"{excerpt(typed, 100)}" is none of the figures {", ".join(FIGURES)}.')
    return figure


class Scorecard:
    """Counts one contestant's answers. A case whose prompt a variant quotes is left out."""

    def __init__(self, evidence: Evidence, column: Column) -> None:
        spellings = labels_of(evidence)
        self._spelling = cache(Labels(spellings).spelling)
        self._is_exact = "label" not in evidence.check_kinds
        self.labels = list(dict.fromkeys(filter(None, map(self._spelling, spellings))))
        self.field_totals = Counter[str]()
        self.only_wrong_in = Counter[str]()  # by field, the failures that have no other wrong one
        self.format_only = 0
        self._totals = Counter[Figure]()
        self._behind: dict[Figure, list[EvidenceCase]] = defaultdict(list)
        self._mistakes: dict[str, dict[str | None, list[EvidenceCase]]] = defaultdict(dict)
        is_quoted = quotes_of(column)
        for case in sorted(evidence.cases, key=lambda case: case.number):
            if (answer := column.ran(case)) and not is_quoted(case):
                self._add(case, answer, column.p95_ms)

    def count(self, figure: Figure) -> Count:
        figure = self._spelled(figure)
        total = self.field_totals[figure.name] if figure.kind == "field" else self._totals[figure]
        return Count(total - len(self._behind.get(figure, ())), total)

    def cases_behind(self, figure: Figure) -> Sequence[EvidenceCase]:
        figure = self._spelled(figure)
        return self.confusion(figure.name)[1] if figure.kind == "confusion" else self._behind.get(figure, ())

    def confusion(self, label: str) -> tuple[str | None, Sequence[EvidenceCase]]:
        """What it most often says in place of this label, and where. None stands for no single label."""
        return max(self._mistakes[label].items(), key=lambda mistake: len(mistake[1]), default=(None, ()))

    def _spelled(self, figure: Figure) -> Figure:
        if figure.kind not in BY_LABEL:
            return figure
        return Figure(figure.kind, self._spelling(figure.name) or figure.name)

    def _mark(self, figure: Figure, case: EvidenceCase, is_right: bool) -> None:
        self._totals[figure] += 1
        if not is_right:
            self._behind[figure].append(case)

    def _add(self, case: EvidenceCase, answer: Answer, p95_ms: int | None) -> None:
        self._mark(Figure("failures"), case, answer.state == "answered")
        self._mark(Figure("cut-off"), case, not answer.is_cut_off)
        if answer.duration_ms is not None and p95_ms is not None:
            self._mark(Figure("p95"), case, answer.duration_ms < p95_ms)
        if isinstance(grade := answer.grade, Grade):
            self._mark(Figure("pass"), case, grade.passed)
            self._add_fields(case, grade, answer.tools)
            if self.labels and case.accepted:
                self._add_label(case, grade)

    def _add_fields(self, case: EvidenceCase, grade: Grade, tools: Sequence[str]) -> None:
        """An answer that could not be read, or that never came, has each expected field wrong."""
        fields = {**dict.fromkeys(case.fields, grade.passed), **grade.fields}
        self.field_totals.update(fields.keys())
        wrong = [path for path, is_right in fields.items() if not is_right]
        for path in wrong:
            self._behind[Figure("field", path)].append(case)
        self.format_only += grade.is_format_only
        is_rest_right = set(tools) == case.tools and (tools or len(fields) > 1)
        if len(wrong) == 1 and is_rest_right and not grade.passed:
            self.only_wrong_in[wrong[0]] += 1

    def _add_label(self, case: EvidenceCase, grade: Grade) -> None:
        """A case that accepts several labels counts for the recall of none."""
        accepted = set(map(self._spelling, case.accepted))
        said = self._spelling(grade.label) if grade.label else None
        if self._is_exact and said in accepted and not grade.passed:
            said = None  # it stands among other words, where a program that needs it exactly finds none
        if said:
            self._mark(Figure("precision", said), case, said in accepted)
        if len(accepted) == 1 and (label := accepted.pop()):
            self._behind[Figure("label", label)].append(case)
            self._mark(Figure("recall", label), case, said == label)
            if said != label:
                self._mistakes[label].setdefault(said, []).append(case)


def scorecard_of(evidence: Evidence, column: Column) -> Scorecard:
    if Scorecard not in column.derived:
        column.derived[Scorecard] = Scorecard(evidence, column)
    found: Scorecard = column.derived[Scorecard]
    return found


def labels_of(evidence: Evidence) -> list[str]:
    """The suite's labels, in every spelling. The values for `exact` are labels only if several repeat."""
    cases = sorted(evidence.cases, key=lambda case: case.number)
    labels = list(dict.fromkeys(label for case in cases for label in case.accepted))
    return labels if "label" in evidence.check_kinds or (len(labels) > 1 and are_labels(cases)) else []


def check_name(evidence: Evidence, figure: Figure, are_known: bool = True) -> None:
    """Refuses a label or a field that the cases lack. `are_known` says if they have expected values yet."""
    kinds = set(evidence.check_kinds)
    if figure.kind == "pass" and not kinds:
        raise InvalidInputError("A pass rate needs a check, and this suite has none.")
    if figure.kind in BY_LABEL:
        _check_applies(figure, kinds & {"label", "exact"}, "label")
        if are_known and not Labels(labels := labels_of(evidence)).spelling(figure.name):
            raise InvalidInputError(no_such("label", figure.name, {label: label for label in labels}))
    elif figure.kind == "field":
        _check_applies(figure, kinds & {"json", "tool-call"} or _fields(evidence), "json or tool-call")
        if are_known and figure.name not in (fields := _fields(evidence)):
            raise InvalidInputError(no_such("field", figure.name, fields))


def _check_applies(figure: Figure, found: Iterable[str], checks: str) -> None:
    if not found:
        raise InvalidInputError(f'"{excerpt(str(figure), 100)}" needs the check {checks}.')


def _fields(evidence: Evidence) -> dict[str, str]:
    return {path: path for case in evidence.cases for path in case.fields}
