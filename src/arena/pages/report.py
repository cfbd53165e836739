"""A suite's report: one HTML file that asks nothing of any server."""

import re
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from markupsafe import Markup

from arena import leaderboard
from arena.leaderboard import Group
from arena.pages.templating import templates
from arena.rendering import charts, render
from arena.store import now
from arena.suites import Example, Findings, Suite, agreement_in_words

_STYLES = ("base", "answer", "round", "charts", "leaderboard", "suites", "report")
_FONT = re.compile(r"^@font-face .*\n", re.MULTILINE)


def report_name(suite: Suite) -> str:
    return "-".join([*re.findall(r"\w+", suite.name[:50]), "report.html"])


def findings_context(findings: Findings, margin: float) -> dict[str, Any]:
    """What the templates of suites/ need, on the page and in the report."""
    helpers = {
        "lb": leaderboard,
        "charts": charts,
        "price_points": price_points,
        "agreement_in_words": agreement_in_words,
    }
    return {**helpers, "findings": findings, "suite": findings.suite, "margin": margin}


def render_report(findings: Findings, examples: Sequence[Example], margin: float) -> str:
    return templates.get_template("suites/report.html").render(
        findings_context(findings, margin),
        examples=examples,
        answer_html=lambda text: Markup(render(text)),
        styles=_styles(),
        day=now().date(),
    )


def price_points(group: Group) -> list[charts.PricePoint]:
    frontier = {each.model for each in group.frontier()}
    return [
        charts.PricePoint(
            each.name, cost, each.rating.rating, each.rating.lower, each.rating.upper, each.model in frontier
        )
        for each in group.standings
        if (cost := each.figures.cost_per_1000) is not None
    ]


def _styles() -> Markup:
    folder = files("arena.pages") / "static" / "css"
    return Markup(_FONT.sub("", "".join((folder / f"{name}.css").read_text("utf-8") for name in _STYLES)))
