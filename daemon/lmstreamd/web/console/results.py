"""The list of results, its export, and one document."""

from datetime import UTC, datetime
from itertools import chain
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import AfterValidator, BaseModel, BeforeValidator

from lmstreamd.store.reports import classes, document, results
from lmstreamd.web.console import reading, spreadsheet
from lmstreamd.web.console.rendering import HEADERS, redirect, render
from lmstreamd.web.console.review import annotator_of
from lmstreamd.web.handles import Name, Serial, TheService

PAGE = 50
CONFIDENCES = {
    "low": ("Below 50%", range(5)),
    "fair": ("50% to 70%", range(5, 7)),
    "good": ("70% to 90%", range(7, 9)),
    "high": ("90% and above", range(9, 10)),
}


def _in_utc(instant: datetime | None) -> datetime | None:
    if instant is not None and not 1970 <= instant.year < 9999:
        raise ValueError("the year is out of range")
    return instant and instant.replace(tzinfo=instant.tzinfo or UTC)


# A form sends an empty string for a time that was left out.
Instant = Annotated[
    datetime | None, BeforeValidator(lambda given: given or None), AfterValidator(_in_utc)
]


class Search(BaseModel):
    id: Name = ""
    label: Name = ""
    source: Literal["", "model", "human", "none"] = ""
    confidence: Literal["", "low", "fair", "good", "high"] = ""
    since: Instant = None
    until: Instant = None
    after_time: Instant = None
    after_seq: Serial = 0

    def filter(self) -> results.Filter:
        return results.Filter(
            label=self.label.strip() or None,
            unlabelled=self.source == "none",
            source=self.source if self.source in ("model", "human") else None,
            tenths=CONFIDENCES[self.confidence][1] if self.confidence else None,
            since=self.since,
            until=self.until,
        )


router = APIRouter()


@router.get("/results")
def listing(request: Request, service: TheService, search: Annotated[Search, Query()]) -> Response:
    if search.id:
        return redirect("/document", id=search.id)
    after = results.Cursor(search.after_time, search.after_seq) if search.after_time else None
    rows = results.newest(service.store, search.filter(), PAGE + 1, after)
    return render(
        request,
        "results.html",
        rows=rows[:PAGE],
        older=rows[PAGE - 1].cursor if len(rows) > PAGE else None,
        search=search,
        filters=search.model_dump(exclude={"after_time", "after_seq"}, exclude_defaults=True),
        confidences=CONFIDENCES,
        classes=classes.names(service.store),
    )


@router.get("/results.csv")
def export(service: TheService, search: Annotated[Search, Query()]) -> Response:
    batches = results.every(service.store, search.filter())
    # Read before the headers go, so that an outage is an error and not an empty file.
    first = next(batches, [])
    return StreamingResponse(
        spreadsheet.lines(chain([first], batches)),
        media_type="text/csv",
        headers=HEADERS | {"content-disposition": 'attachment; filename="results.csv"'},
    )


@router.get("/document")
def one(request: Request, service: TheService, id: Name, why: str | None = None) -> Response:
    found = document.read(service.store, id, examples_too=True)
    return render(
        request,
        "document.html",
        document=found,
        reading=reading.read(found.text or "", service.served.current, why),
        classes=classes.names(service.store),
        annotator=annotator_of(request),
    )
