"""An evaluation as one HTML page that needs no other file."""

from typing import NamedTuple

import jinja2
import numpy as np

from lmstream.evaluation import wording
from lmstream.evaluation.outcome import Evaluation

_BINS = 15
_CURVE_POINTS = 100
_GRID_CLASSES = 20


class _Point(NamedTuple):
    """Coordinates run from 0 to 1."""

    x: float
    y: float
    note: str = ""
    size: float = 4


class _Plot(NamedTuple):
    title: str
    caption: str
    x_name: str
    y_name: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    points: list[_Point]
    line: list[_Point]


def render(evaluation: Evaluation, summary: wording.Summary) -> str:
    """`summary` is the evaluation's, perhaps with `against` and `significance` added."""
    plots = [_by_size(summary)]
    if summary["calibration_error"] is not None:
        plots += [_reliability(evaluation), _by_coverage(evaluation)]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lmstream.evaluation", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    return environment.get_template("report.html").render(
        sentences=wording.sentences(summary),
        tables={table.title: table for table in wording.tables(summary)},
        plots=plots,
        grid=_grid(evaluation, summary),
    )


def _ticks(low: float = 0) -> list[tuple[float, str]]:
    return [(step / 5, f"{low + (1 - low) * step / 5:.2g}") for step in range(6)]


def _by_size(summary: wording.Summary) -> _Plot:
    rows = {name: row for name, row in summary["classes"].items() if row["support"]}
    decades = len(str(max((row["examples"] for row in rows.values()), default=0)))
    points = [
        _Point(np.log10(max(row["examples"], 1)) / decades, row["f1"], f"{name}: {row['f1']:.3f}")
        for name, row in rows.items()
    ]
    return _Plot(
        "F1 by class size",
        "Each dot is a class. Those at the lower left need more examples.",
        "training examples",
        "F1",
        [(power / decades, f"{10**power:,}") for power in range(decades + 1)],
        _ticks(),
        points,
        [],
    )


def _reliability(evaluation: Evaluation) -> _Plot:
    confidence, correct = evaluation.confidence
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    points = [
        _Point(
            confidence[inside].mean(),
            correct[inside].mean(),
            f"{inside.sum():,} documents",
            3 + 8 * np.sqrt(inside.mean()),
        )
        for inside in (bins == which for which in np.unique(bins))
    ]
    return _Plot(
        "Calibration",
        "Dots on the line mean honest probabilities. A larger dot holds more documents.",
        "probability of the likeliest class",
        "share that is right",
        _ticks(),
        _ticks(),
        points,
        [_Point(0, 0), _Point(1, 1)],
    )


def _by_coverage(evaluation: Evaluation) -> _Plot:
    confidence, correct = evaluation.confidence
    order = np.argsort(-confidence, stable=True)
    # A threshold cannot part equal probabilities, so each cut moves to the end of its run.
    cuts = confidence[order][np.linspace(0, len(order) - 1, _CURVE_POINTS + 1, dtype=int)[1:]]
    kept = np.unique(np.searchsorted(-confidence[order], -cuts, side="right"))
    precision = np.cumsum(correct[order])[kept - 1] / kept
    low = min(np.floor(precision.min() * 10) / 10, 0.9)
    line = [
        _Point(count / len(evaluation.truth), (value - low) / (1 - low), f"{value:.3f}", 1.5)
        for count, value in zip(kept, precision, strict=True)
    ]
    return _Plot(
        "The price of precision",
        "What abstaining on the least certain documents buys: see target_precision.",
        "share of documents answered",
        "share that is right",
        _ticks(),
        _ticks(low),
        line,
        line,
    )


def _grid(evaluation: Evaluation, summary: wording.Summary) -> dict[str, list[tuple[int, float]]]:
    """Among the largest classes: documents, and their share of the row's class."""
    largest = [item for item in summary["classes"].items() if item[1]["support"]][:_GRID_CLASSES]
    grid = {}
    for name, row in largest:
        right = round(row["recall"] * row["support"])
        cells = [right if name == to else evaluation.confused[name, to] for to, _ in largest]
        grid[name] = [(documents, documents / row["support"]) for documents in cells]
    return grid
