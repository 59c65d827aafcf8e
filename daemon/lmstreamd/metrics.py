"""Every Prometheus metric. With several worker processes, their values are combined."""

import os
from itertools import product
from typing import Any

import prometheus_client
from prometheus_client import Counter, Gauge, Histogram, multiprocess

CONTENT_TYPE = prometheus_client.CONTENT_TYPE_LATEST
SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(name, meaning, labels, namespace="lmstream")


def _gauge(name: str, meaning: str, *labels: str, combine: Any = "livemax") -> Gauge:
    return Gauge(name, meaning, labels, namespace="lmstream", multiprocess_mode=combine)


def _seconds(name: str, meaning: str, *labels: str) -> Histogram:
    return Histogram(name, meaning, labels, namespace="lmstream", buckets=_SECONDS)


def _shares(name: str, meaning: str) -> Histogram:
    tenths = [tenth / 10 for tenth in range(1, 11)]
    return Histogram(name, meaning, namespace="lmstream", buckets=tenths)


records = _counter("records", "Records taken in and stored.", "kind", "via")
results = _counter("results", "Documents scored, by their first label.", "label")
abstentions = _counter("abstentions", "Documents that the model gave no label.", "reason")
confidence = _shares("confidence", "Probability of the likeliest class, in a sample.")
unknown_share = _shares("unknown_share", "Share of words that the model never saw, in a sample.")
drift = _gauge("drift", "Distance of recent documents from earlier ones, 0 to 1.", "signal")
stage_seconds = _seconds("stage_seconds", "Time that a batch spent in a stage.", "stage")
consumer_lag = _gauge(
    "consumer_lag_records",
    "Records waiting in this replica's partitions.",
    "topic",
    combine="livesum",
)
dependency_up = _gauge("dependency_up", "1 while it answers.", "dependency", combine="livemin")
job_seconds = _seconds("job_seconds", "Time that a periodic job ran.", "task")
job_failures = _counter("job_failures", "Runs of a periodic job that failed.", "task")
pending_feedback = _gauge("pending_feedback", "Feedback not yet folded into the counts.")
outbox_records = _gauge("outbox_records", "Results waiting to be sent to the results topic.")
dead_letters = _gauge("dead_letters", "Refused records that the store holds.")
model_version = _gauge("model_version", "The model being served; 0 for none.", combine="livemin")
model_age = _gauge("model_age_seconds", "Time since the served model was built.")
model_load_failures = _counter("model_load_failures", "Published models that would not load.")
learner = _gauge("learner", "1 on the replica that holds the learner's lease.")
feedback_to_model = _seconds(
    "feedback_to_model_seconds", "Time from a model's oldest new feedback to its being served."
)
feedback_scored = _counter(
    "feedback_scored", "Feedback scored by the model before it was learnt.", "correct", "sample"
)

# Prometheus sees no increase in a series that first appears at 1.
for _labels in product(("document", "deletion", "feedback", "dead_letter"), ("kafka", "http")):
    records.labels(*_labels)
for _labels in product(("true", "false"), ("random", "other")):
    feedback_scored.labels(*_labels)


def exposition() -> bytes:
    if SHARED_FOLDER_VARIABLE not in os.environ:
        return prometheus_client.generate_latest()
    registry = prometheus_client.CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    prometheus_client.ProcessCollector(registry=registry)
    return prometheus_client.generate_latest(registry)


def forget_process(pid: int) -> None:
    """Drop the gauges of a worker process that has ended."""
    multiprocess.mark_process_dead(pid)  # type: ignore[no-untyped-call]
