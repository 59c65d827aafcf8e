"""What a build tells people: the parameters it chose, how good it is, and labels it doubts."""

from typing import Any, NamedTuple

import numpy as np

from lmstream.quality import Confusion, calibration_error
from lmstream.training import Training
from lmstream.tuning.rules import Task, best_only
from lmstream.tuning.search import Tuning

_DOUBTS_PER_CLASS = 20


class Doubt(NamedTuple):
    """An example that a model built without it put in another class, with that probability."""

    id: str
    labels: tuple[str, ...]
    predicted: str
    probability: float


def describe(
    training: Training, tuning: Tuning, earlier: dict[str, Any] | None = None
) -> dict[str, Any]:
    """`earlier` is the report of a model with the same tuning, whose measurements still stand."""
    counts = training.counts
    quality, per_class = _measure(training, tuning)
    if earlier:
        quality, per_class = earlier["quality"], earlier["classes"]
    columns = counts.class_documents, counts.class_tokens, counts.scaling_factors
    return {
        "examples": counts.documents,
        "tuned_on": earlier["tuned_on"] if earlier else counts.documents,
        "parameters": _parameters(training, tuning),
        "quality": quality,
        "classes": {
            name: {
                "precision": None,
                "recall": None,
                **per_class.get(name, {}),
                "documents": int(documents),
                "tokens": int(tokens),
                "scaling_factor": float(factor),
                "handicap": float(handicap),
            }
            for name, documents, tokens, factor, handicap in zip(
                counts.classes, *columns, tuning.choice.handicaps, strict=True
            )
        },
    }


def find_doubts(training: Training, tuning: Tuning) -> list[Doubt]:
    """The surest held-out mistakes, a few per set of labels, surest first."""
    held = tuning.held_out
    if held is None or tuning.examples is None:
        return []
    best = best_only(held.scores)
    confidence, predicted = held.decide(tuning.rule)[1][best], best.argmax(axis=1)
    wrong = np.flatnonzero(~held.truth[best] & (confidence > 0.5))
    doubts: list[Doubt] = []
    listed: dict[tuple[str, ...], int] = {}
    for row in wrong[np.argsort(-confidence[wrong], stable=True)]:
        example = training.examples[tuning.examples[row]]
        listed[example.labels] = listed.get(example.labels, 0) + 1
        if listed[example.labels] <= _DOUBTS_PER_CLASS:
            name = training.counts.classes[predicted[row]]
            doubts.append(Doubt(example.id, example.labels, name, float(confidence[row])))
    return doubts


def _parameters(training: Training, tuning: Tuning) -> dict[str, Any]:
    options, rule = training.options, tuning.rule
    method, cost, blend, _ = tuning.choice
    task = Task.of(training.truth, options)
    parameters = {
        **vars(options),
        "smoothing": method.smoothing,
        **method.parameters,
        **({"cost": cost, "blend": blend} if options.refine else {}),
        "multi_label": task.several,
        "none_of_these": task.optional,
        "threshold": rule.threshold if np.isfinite(rule.threshold) else None,
        "least_probability": rule.floor or None,
    }
    return {name: value for name, value in parameters.items() if value is not None}


def _measure(
    training: Training, tuning: Tuning
) -> tuple[dict[str, float] | None, dict[str, dict[str, float | None]]]:
    held = tuning.held_out
    if held is None:
        return None, {}
    chosen, probabilities = held.decide(tuning.rule)
    confusion, best = Confusion.of(held.truth, chosen), best_only(held.scores)
    quality = {
        "micro_f1": confusion.micro_f1,
        "macro_f1": confusion.macro_f1,
        "calibration_error": calibration_error(probabilities[best], held.truth[best]),
    }
    precision, recall = confusion.precision.tolist(), confusion.recall.tolist()
    return quality, {
        name: {
            "precision": precision[number] if confusion.predicted[number] else None,
            "recall": recall[number] if confusion.support[number] else None,
        }
        for number, name in enumerate(training.counts.classes)
    }
