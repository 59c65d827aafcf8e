"""The first page: what flows, how far behind, into which classes, and how well."""

import time
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from fastapi import APIRouter, Request, Response

from lmstreamd.store.reports import timeline
from lmstreamd.web.console import charts
from lmstreamd.web.console.charts import Series
from lmstreamd.web.console.rendering import compact, percent, render
from lmstreamd.web.handles import TheService

_NAMED_CLASSES = 6


class Period(NamedTuple):
    steps: int
    step_minutes: int
    step_name: str
    time_format: str

    def minutes(self, now: int) -> range:
        end = now - now % self.step_minutes + self.step_minutes
        return range(end - self.steps * self.step_minutes, end, self.step_minutes)


PERIODS = {
    "hour": Period(60, 1, "minute", "%H:%M"),
    "day": Period(48, 30, "half hour", "%a %H:%M"),
    "week": Period(56, 180, "three hours", "%a %d, %H:%M"),
    "month": Period(30, 1440, "day", "%d %b"),
}

router = APIRouter()


@router.get("/")
def overview(
    request: Request,
    service: TheService,
    period: Literal["hour", "day", "week", "month"] | None = None,
) -> Response:
    store = service.store
    status, latest = store.status(), timeline.latest_minute(store)
    now = int(time.time() // 60)
    name = period or _shortest_period(now if latest is None else latest, now)
    shown = PERIODS[name]
    minutes = shown.minutes(now)
    history = timeline.read(store, minutes)
    times = [
        f"{datetime.fromtimestamp(60 * minute, UTC):{shown.time_format}}" for minute in minutes
    ]
    totals = _sums(list(history.documents.values()), shown.steps)
    flow = Series("documents", [total or None for total in totals], "c0")
    accuracy = [
        Series("all feedback", _accuracy(history, False, True), "c0"),
        Series("random sample", _accuracy(history, True), "c1"),
    ]
    verdicts = [verdict for of_kind in history.judged.values() for verdict in of_kind]
    judged = sum(count for _, count in verdicts)
    return render(
        request,
        "overview.html",
        store=status,
        kafka=bool(service.settings.kafka.bootstrap_servers),
        host=request.headers.get("host", ""),
        has_results=latest is not None,
        served=service.served.current,
        periods=PERIODS,
        period=name,
        documents=sum(totals),
        judged=judged,
        accuracy=sum(correct for correct, _ in verdicts) / judged if judged else None,
        throughput_chart=charts.columns([flow], times, compact),
        lag_chart=charts.lines([Series("records behind", history.lag, "c2")], times, compact),
        shares_chart=charts.columns(_shares(history.documents, totals), times, percent, top=1),
        accuracy_chart=charts.lines(accuracy, times, percent, top=1),
    )


def _shortest_period(latest: int, now: int) -> str:
    reaching = (name for name, period in PERIODS.items() if period.minutes(now).start <= latest)
    return next(reaching, "month")


def _sums(rows: list[list[int]], steps: int) -> list[int]:
    return [sum(row[step] for row in rows) for step in range(steps)]


def _shares(documents: dict[str, list[int]], totals: list[int]) -> list[Series]:
    def share(name: str, labels: list[str], colour: str) -> Series:
        counts = _sums([documents[label] for label in labels if label in documents], len(totals))
        values = [
            count / total if count else None for count, total in zip(counts, totals, strict=True)
        ]
        return Series(name, values, colour)

    ranked = sorted(filter(None, documents), key=lambda label: (-sum(documents[label]), label))
    return [
        *(share(label, [label], f"c{rank}") for rank, label in enumerate(ranked[:_NAMED_CLASSES])),
        share("other classes", ranked[_NAMED_CLASSES:], "rest"),
        share("no label", [""], "none"),
    ]


def _accuracy(history: timeline.Timeline, *kinds: bool) -> list[float | None]:
    shares = []
    for verdicts in zip(*(history.judged[kind] for kind in kinds), strict=True):
        correct, judged = map(sum, zip(*verdicts, strict=True))
        shares.append(correct / judged if judged else None)
    return shares
