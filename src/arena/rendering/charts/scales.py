"""Positions are percentages, so that a chart fills any width while its text keeps its size."""

import math
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    start: float = 4
    end: float = 96

    @classmethod
    def around(cls, values: Iterable[float], start: float = 4, end: float = 96) -> "Scale":
        low, high = min(known := list(values)), max(known)
        return cls(low, high, start, end) if high > low else cls(low - 1, high + 1, start, end)

    def at(self, value: float) -> float:
        return round(self.start + (self.end - self.start) * (value - self.low) / (self.high - self.low), 2)

    def ticks(self, most: int) -> list[float]:
        """Round values within the scale."""
        least_step = (self.high - self.low) / most
        decade = 10 ** math.floor(math.log10(least_step))
        step = next(decade * multiple for multiple in (1, 2, 5, 10) if decade * multiple > least_step)
        return [step * count for count in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
