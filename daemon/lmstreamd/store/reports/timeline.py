"""Traffic, lag and accuracy over time, from the rollups."""

from dataclasses import dataclass

import sqlalchemy as sa

from lmstreamd.store import Store
from lmstreamd.store.schema import accuracy, lag_samples, traffic


@dataclass(frozen=True)
class Timeline:
    """Each list has one entry for each step, oldest first."""

    documents: dict[str, list[int]]
    """By first predicted label; the empty label is none."""
    lag: list[int | None]
    """The most records that all processes together were behind."""
    judged: dict[bool, list[tuple[int, int]]]
    """Feedback that the model had right, and all feedback; by whether it was drawn at random."""


def latest_minute(store: Store) -> int | None:
    """When the last document was classified, in minutes since 1970."""
    with store.database.read() as connection:
        latest: int | None = connection.scalar(sa.select(sa.func.max(traffic.c.minute)))
    return latest


def read(store: Store, minutes: range) -> Timeline:
    """`minutes` holds the start of each step, in minutes since 1970."""
    steps = len(minutes)

    def within(minute: sa.ColumnElement[int]) -> sa.ColumnElement[bool]:
        return minute.between(minutes.start, minutes[-1] + minutes.step - 1)

    def step_of(minute: sa.ColumnElement[int]) -> sa.Label[int]:
        return ((minute - minutes.start) // minutes.step).label("step")

    by_label = (
        sa.select(step_of(traffic.c.minute), traffic.c.label, sa.func.sum(traffic.c.documents))
        .where(within(traffic.c.minute))
        .group_by("step", traffic.c.label)
    )
    behind = (
        sa.select(lag_samples.c.minute, sa.func.sum(lag_samples.c.lag).label("lag"))
        .where(within(lag_samples.c.minute))
        .group_by(lag_samples.c.minute)
        .subquery()
    )
    worst_lag = sa.select(step_of(behind.c.minute), sa.func.max(behind.c.lag)).group_by("step")
    sums = sa.func.sum(accuracy.c.correct), sa.func.sum(accuracy.c.judged)
    verdicts = (
        sa.select(step_of(accuracy.c.minute), accuracy.c.sampled, *sums)
        .where(within(accuracy.c.minute))
        .group_by("step", accuracy.c.sampled)
    )

    timeline = Timeline({}, [None] * steps, {kind: [(0, 0)] * steps for kind in (True, False)})
    with store.database.read() as connection:
        for step, label, documents in connection.execute(by_label):
            timeline.documents.setdefault(label, [0] * steps)[step] = int(documents)
        for step, lag in connection.execute(worst_lag):
            timeline.lag[step] = int(lag)
        for step, sampled, correct, judged in connection.execute(verdicts):
            timeline.judged[sampled][step] = int(correct), int(judged)
    return timeline
