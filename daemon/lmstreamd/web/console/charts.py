"""Geometry for the charts over time. `templates/chart.html` draws it as SVG."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

HEIGHT = 100
_GAP = 0.08

Values = Sequence[float | None]


@dataclass(frozen=True)
class Series:
    name: str
    values: Values
    """One for each time step; None where nothing was measured."""
    colour: str
    """A class in the style sheet."""


@dataclass(frozen=True)
class Chart:
    """Drawn in a box that is one unit wide for each step and `HEIGHT` units high."""

    kind: str
    paths: list[tuple[Series, str]]
    value_ticks: list[str]
    time_ticks: list[str]
    tooltips: list[str]

    @property
    def empty(self) -> bool:
        return all(value is None for series, _ in self.paths for value in series.values)


def columns(
    series: Sequence[Series],
    times: Sequence[str],
    spell: Callable[[float], str],
    top: float | None = None,
) -> Chart:
    """The series stacked on one another."""
    totals = [sum(one.values[step] or 0 for one in series) for step in range(len(times))]
    top = top or round_top(max(totals))
    floors = [0.0] * len(times)
    paths = []
    for one in series:
        boxes = []
        for step, value in enumerate(one.values):
            if value:
                low, high = _height(floors[step], top), _height(floors[step] + value, top)
                boxes.append(f"M{step + _GAP:g} {low}V{high}h{1 - 2 * _GAP:g}V{low}z")
                floors[step] += value
        paths.append((one, "".join(boxes)))
    return _chart("columns", paths, times, spell, top)


def lines(
    series: Sequence[Series],
    times: Sequence[str],
    spell: Callable[[float], str],
    top: float | None = None,
) -> Chart:
    """A line for each series, through the steps that were measured."""
    top = top or round_top(max((v or 0 for one in series for v in one.values), default=0))
    return _chart("lines", [(one, _line(one.values, top)) for one in series], times, spell, top)


def round_top(largest: float) -> float:
    """The axis's end: a round number, at least `largest`, whose half is whole."""
    if largest <= 2:
        return 2
    power = 10.0 ** math.floor(math.log10(largest))
    return next(step * power for step in (1, 2, 4, 6, 8, 10) if step * power >= largest)


def _line(values: Values, top: float) -> str:
    measured = ((step, value) for step, value in enumerate(values) if value is not None)
    points = "L".join(f"{step + 0.5:g} {_height(value, top)}" for step, value in measured)
    # "h0" makes a lone point show as a dot.
    return points and f"M{points}h0"


def _height(value: float, top: float) -> str:
    return f"{HEIGHT * (1 - value / top):.2f}"


def _chart(
    kind: str,
    paths: list[tuple[Series, str]],
    times: Sequence[str],
    spell: Callable[[float], str],
    top: float,
) -> Chart:
    def tooltip(step: int) -> str:
        measured = ((series.name, series.values[step]) for series, _ in paths)
        rows = (f"{name}: {spell(value)}" for name, value in measured if value is not None)
        return "\n".join([f"{times[step]} UTC", *rows])

    return Chart(
        kind,
        paths,
        value_ticks=[spell(top), spell(top / 2), spell(0)],
        time_ticks=[times[0], times[len(times) // 2], times[-1]],
        tooltips=[tooltip(step) for step in range(len(times))],
    )
