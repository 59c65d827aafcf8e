"""An evaluation's summary as words and tables, for a terminal or a page."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

Summary = dict[str, Any]

MEASURES = {
    "micro_f1": "Micro F1",
    "macro_f1": "Macro F1",
    "micro_precision": "Micro precision",
    "micro_recall": "Micro recall",
    "error_rate": "Error rate",
    "calibration_error": "Calibration error",
    "coverage": "Given a label",
}
_TESTS = {
    "micro_sign_test": "Micro sign test (decisions)",
    "macro_sign_test": "Macro sign test (classes)",
    "macro_t_test": "Macro t-test",
    "macro_rank_t_test": "Macro t-test on ranks",
}


class Table(NamedTuple):
    """The first `names` columns hold text, and the others figures."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    names: int = 1


def figure(value: float | None) -> str:
    if value is None:
        return "n/a"
    return f"{value:,}" if isinstance(value, int) else f"{value:.4f}"


def chance(p_value: float) -> str:
    return "<0.0001" if p_value < 0.0001 else f"{p_value:.4f}"


def sentences(summary: Summary) -> Iterator[str]:
    """What was measured, and what a reader should know before trusting it."""
    documents, classes = summary["documents"], summary["classes"]
    if "folds" in summary:
        scores = [fold["micro_f1"] for fold in summary["folds"]]
        yield (
            f"{len(scores)}-fold cross-validation on {documents:,} documents. "
            f"Micro F1 by fold: {min(scores):.4f} to {max(scores):.4f}."
        )
    else:
        yield f"Documents: {summary['examples']:,} for training, {documents:,} for testing."
    yield f"Options: {_listed(summary['configuration'])}."
    if "against" in summary:
        yield f"Against: {_listed(summary['against']['configuration'])}."
    if "parameters" in summary:
        yield f"Parameters in use: {_listed(summary['parameters'])}."
    if seen := summary.get("seen_in_training"):
        yield f"Test documents that repeat a training text, and so flatter the figures: {seen:,}."
    if untrained := sum(not row["examples"] for row in classes.values()):
        yield f"Classes that are in the test documents but have no training example: {untrained:,}."


def tables(summary: Summary) -> Iterator[Table]:
    """From the details to the whole, since a terminal shows the end."""
    columns = ("examples", "support", "predicted", "precision", "recall", "f1")
    yield Table(
        "Classes",
        ["Class", "Trained", "Tested", "Given", "Precision", "Recall", "F1"],
        [
            [name, *(figure(row[column]) for column in columns)]
            for name, row in summary["classes"].items()
        ],
    )
    if pairs := summary["confused"]:
        rows = [[pair["label"], pair["taken_for"], figure(pair["documents"])] for pair in pairs]
        yield Table("Most confused", ["Class", "Taken for", "Documents"], rows, names=2)
    if "against" in summary:
        rows = [
            [_TESTS[name], figure(test["wins"]), figure(test["losses"]), chance(test["p_value"])]
            for name, test in summary["significance"].items()
        ]
        yield Table("Significance", ["Two-sided test", "Wins", "Losses", "p"], rows)
    sides = [summary, summary["against"]] if "against" in summary else [summary]
    yield Table(
        "Quality",
        ["Measure", "Value", "Against"][: 1 + len(sides)],
        [[name, *(figure(side[key]) for side in sides)] for key, name in MEASURES.items()],
    )


def _listed(values: dict[str, Any]) -> str:
    shown = {k: f"{v:g}" if isinstance(v, float) else v for k, v in values.items() if v is not None}
    return ", ".join(f"{name} = {value}" for name, value in shown.items()) or "the defaults"
