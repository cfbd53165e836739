"""Where a contestant fails, by field and by label, as data."""

from typing import Self

from pydantic import Field

from arena.deciding.evidence import Column, Evidence
from arena.deciding.figures import Figure, Scorecard, scorecard_of
from arena.summary import Summary

_FEWEST_FOR_A_CAUSE = 3


class LabelScore(Summary):
    cases: int
    recall: float | None = Field(description="The share of its cases in which the answer names it.")
    precision: float | None = Field(description="The share of the answers that name it which are right.")
    confused_with: str | None = Field(description="What it is most often taken for. Null is no single label.")
    confused: int = Field(description="How often.")


class Cause(Summary):
    """The one thing that is wrong in most of a contestant's failures."""

    field: str | None = Field(description="Null if it is formatting.")
    cases: int
    failed: int


class Breakdown(Summary):
    """Each part is empty where it does not apply, and while the tables are closed."""

    fields: dict[str, float] = Field(default={}, description="The share of answers that have each one right.")
    wrong_fields: dict[str, int] = Field(default={}, description="How many have it wrong, if any.")
    labels: dict[str, LabelScore] = Field(default={}, description="By the label.")
    cause: Cause | None = None

    def emptied(self, keeps_cause: bool) -> Self:
        """As a voter may see it. The cause of two contestants' differences says the same of both."""
        return self.model_copy(update=dict(Breakdown(cause=self.cause if keeps_cause else None)))


def breakdown_of(evidence: Evidence, column: Column) -> Breakdown:
    card = scorecard_of(evidence, column)
    fields = {path: card.count(Figure("field", path)) for path in card.field_totals}
    return Breakdown(
        fields={path: right / total for path, (right, total) in fields.items()},
        wrong_fields={path: total - right for path, (right, total) in fields.items() if right < total},
        labels={name: _label_score(card, name) for name in card.labels if card.count(Figure("pass")).total},
        cause=_cause(card),
    )


def _label_score(card: Scorecard, name: str) -> LabelScore:
    recall, (said, cases) = card.count(Figure("recall", name)), card.confusion(name)
    return LabelScore(
        cases=recall.total,
        recall=recall.rate,
        precision=card.count(Figure("precision", name)).rate,
        confused_with=said,
        confused=len(cases),
    )


def _cause(card: Scorecard) -> Cause | None:
    """Formatting comes first, since accepting it leaves every field checked."""
    failed = len(card.cases_behind(Figure("pass")))
    for field, cases in ((None, card.format_only), *card.only_wrong_in.most_common(1)):
        if cases >= _FEWEST_FOR_A_CAUSE and 2 * cases > failed:
            return Cause(field=field, cases=cases, failed=failed)
    return None
