"""Quality against money: the router's curve beside the mixes that ignore the prompt."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Protocol

from markupsafe import Markup

from arena.money import dollars
from arena.rendering.charts.frame import BOTTOM, TOP, Scale, Spot, axes, chart, labels


class Point(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def cost(self) -> Decimal: ...  # of 1,000 prompts
    @property
    def quality(self) -> float: ...


def trade_off_chart(
    router: Point, others: Sequence[Point], curve: Sequence[Point], mixes: Sequence[Point], description: str
) -> Markup:
    everything = [router, *others, *curve, *mixes]
    across = Scale(0, max(float(point.cost) for point in everything) or 1, 15, 94)
    percents = [100 * point.quality for point in everything]
    up = Scale(min(percents) - 2, max(percents) + 2, BOTTOM, TOP)

    def spot(point: Point) -> Spot:
        return Spot(point.name, across.at(float(point.cost)), up.at(100 * point.quality))

    def lines(kind: str, points: Sequence[Point]) -> Iterator[Markup]:
        for a, b in pairwise(map(spot, points)):
            yield Markup('<line class="{}" x1="{}%" y1="{}%" x2="{}%" y2="{}%"/>').format(
                kind, a.x, a.y, b.x, b.y
            )

    def mark(point: Point) -> Markup:
        _, x, y = spot(point)
        return Markup(
            '<circle class="point{}" cx="{}%" cy="{}%" r="5"><title>{}: {:.1%}, {}</title></circle>'
        ).format("" if point is router else " beaten", x, y, point.name, point.quality, dollars(point.cost))

    rows = [(up.at(tick), f"{tick:.0f}%") for tick in up.ticks(5)]
    columns = [(across.at(tick), dollars(Decimal(f"{tick:.6g}"))) for tick in across.ticks(5)]
    parts = [
        *axes(rows, columns, "Estimated cost of 1,000 prompts"),
        *lines("mix", mixes),
        *lines("curve", curve),
        *map(mark, [*others, router]),
        *labels([spot(point) for point in (router, *others)]),
    ]
    return chart("trade-off", description, parts)
