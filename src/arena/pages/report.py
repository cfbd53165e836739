"""A suite's report: one HTML file that asks nothing of any server."""

import re
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from markupsafe import Markup

from arena import leaderboard
from arena.deciding import words
from arena.deciding.requirements import EXAMPLES
from arena.leaderboard import Group
from arena.pages.templating import templates
from arena.rendering import charts, render_case, render_output
from arena.store import now
from arena.suites import Example, Suite, SuiteResults, agreement_in_words

_STYLES = ("base", "answer", "round", "charts", "leaderboard", "suites", "decision", "report")
_FONT = re.compile(r"^@font-face .*\n", re.MULTILINE)


def report_name(suite: Suite) -> str:
    return "-".join([*re.findall(r"\w+", suite.name[:50]), "report.html"])


def results_context(results: SuiteResults) -> dict[str, Any]:
    """What the templates of suites/ need, on the page and in the report."""
    helpers = {
        "lb": leaderboard,
        "deciding": words,
        "limit_examples": EXAMPLES.values(),
        "charts": charts,
        "price_points": price_points,
        "agreement_in_words": agreement_in_words,
    }
    return {
        **helpers,
        "results": results,
        "boards": results.boards,
        "suite": results.suite,
        "margin": results.margin,
    }


def render_report(results: SuiteResults, examples: Sequence[Example]) -> str:
    return templates.get_template("suites/report.html").render(
        results_context(results),
        examples=examples,
        case_html=lambda case: Markup(render_case(case)),
        output_html=lambda output: Markup(render_output(output)),
        styles=_styles(),
        day=now().date(),
    )


def price_points(group: Group) -> list[charts.PricePoint]:
    frontier = {standing.model for standing in group.frontier()}
    return [
        charts.PricePoint(
            standing.name,
            cost,
            standing.rating.rating,
            standing.rating.lower,
            standing.rating.upper,
            standing.model in frontier,
        )
        for standing in group.standings
        if (cost := standing.figures.cost_per_1000) is not None
    ]


def _styles() -> Markup:
    folder = files("arena.pages") / "static" / "css"
    return Markup(_FONT.sub("", "".join((folder / f"{name}.css").read_text("utf-8") for name in _STYLES)))
