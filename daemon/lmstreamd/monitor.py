"""Turns what the daemon does into metrics."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Hashable
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from lmstreamd import metrics
from lmstreamd.drift import Drift
from lmstreamd.store.batch import Batch, Deleted

if TYPE_CHECKING:
    import lmstream
    from lmstreamd.learning.served import Version

# Histograms and drift read about this many documents of a batch: enough, and cheap at any rate.
_SAMPLE = 100


class Monitor:
    """Thread-safe."""

    def __init__(self) -> None:
        signals = ("class_shares", "confidence", "unknown_words")
        self._drifts = {signal: Drift(time.monotonic()) for signal in signals}
        self._lock = threading.Lock()

    def scored(self, answers: list[lmstream.Result]) -> None:
        for label, count in Counter(map(_first_label, answers)).items():
            metrics.results.labels(label).inc(count)
        for reason, count in Counter(answer.reason for answer in answers if answer.reason).items():
            metrics.abstentions.labels(reason).inc(count)
        sample = answers[:: len(answers) // _SAMPLE + 1]
        confidences = [max(answer.probabilities.values(), default=0.0) for answer in sample]
        for answer, confidence in zip(sample, confidences, strict=True):
            metrics.confidence.observe(confidence)
            metrics.unknown_share.observe(answer.unknown_share)
        values: dict[str, list[Hashable]] = {
            "class_shares": [_first_label(answer) for answer in sample],
            "confidence": [round(confidence, 1) for confidence in confidences],
            "unknown_words": [round(answer.unknown_share, 1) for answer in sample],
        }
        with self._lock:
            for signal, drift in self._drifts.items():
                drift.add(values[signal], time.monotonic())
                metrics.drift.labels(signal).set(drift.distance)


def _first_label(answer: lmstream.Result) -> str:
    return answer.labels[0] if answer.labels else ""


def stored(batch: Batch, via: str) -> None:
    deletions = sum(type(change) is Deleted for change in batch.documents)
    counts = {
        "document": len(batch.documents) - deletions,
        "deletion": deletions,
        "feedback": len(batch.feedback),
        "dead_letter": len(batch.dead_letters),
    }
    for kind, count in counts.items():
        metrics.records.labels(kind, via).inc(count)


def swapped(version: Version | None, previous: Version | None) -> None:
    metrics.model_version.set(version.number if version else 0)
    # At start-up, or after a rollback, the model's feedback was served long ago.
    if version and version.feedback_since and previous and version.number > previous.number:
        metrics.feedback_to_model.observe(seconds_since(version.feedback_since))


def judged(correct: bool, sampled: bool) -> None:
    metrics.feedback_scored.labels(str(correct).lower(), "random" if sampled else "other").inc()


def seconds_since(moment: datetime) -> float:
    return max(0, (datetime.now(UTC) - moment).total_seconds())
