"""The JSON API under /v1.

Bodies are decoded by `lmstreamd.formats`, exactly as Kafka records are. A bad record is refused
alone: the rest of its batch goes on, and the status is 422 so that no client overlooks it.
"""

import codecs
import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, HTTPException, Query, Request, Response
from msgspec import Meta, Struct
from starlette.concurrency import run_in_threadpool
from starlette.convertors import PathConvertor, register_url_convertor

from lmstreamd.formats.native import (
    HTML_TYPES,
    TEXT_TYPES,
    DocumentInput,
    FeedbackInput,
    media_type,
)
from lmstreamd.formats.tools.label_studio import review_task
from lmstreamd.messages import Document, RecordError, Result
from lmstreamd.service import Service
from lmstreamd.store.reports import document
from lmstreamd.store.review import ReviewItem
from lmstreamd.store.status import Status
from lmstreamd.web.handles import Name, TheService
from lmstreamd.web.openapi import JSON, JSON_LINES, Error, answers, content, json_response

# A body this small is classified in less time than handing it to a thread would take.
_INLINE_BYTES = 8 << 10
_FLAGS = {"true": True, "1": True, "false": False, "0": False}
_JSON_DOCUMENT = re.compile(rb'[\s\[]*\{.*"(text|html)"\s*:', re.DOTALL)
MAX_QUEUE = 1000


class _Anything(PathConvertor):
    """Starlette's `path` stops at a line break, and so could name another document."""

    regex = "(?s:.*)"


register_url_convertor("anything", _Anything())


class Refusal(Struct):
    """A record of a batch that was not taken."""

    index: Annotated[int, Meta(description="Its place in the batch, from 0.")]
    error: str


class Receipt(Struct):
    """Accepted feedback is stored, and is learnt within seconds."""

    accepted: int
    refused: list[Refusal]


def _body(shapes: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": content(shapes)}}


def _parameter(name: str, kind: str, description: str) -> dict[str, Any]:
    return {"name": name, "in": "query", "schema": {"type": kind}, "description": description}


_PAGE_ID = _parameter("id", "string", "The id of a document sent as raw text or HTML.")
_EXPLAIN = _parameter("explain", "boolean", "Add the n-grams that decided each result.")
_PARTLY = "The body is wrong, or some of its records are. The others were taken."
_DOCUMENTS = _body(
    {
        JSON: DocumentInput | list[DocumentInput],
        JSON_LINES: str,
        "text/html": str,
        "text/plain": str,
    }
) | answers(
    {
        200: ("The results, shaped like the body.", {JSON: Result | list[Result], JSON_LINES: str}),
        422: (_PARTLY, {JSON: (Error, [Result, Refusal]), JSON_LINES: str}),
    }
)

router = APIRouter(prefix="/v1")


# The routes that take documents read their own parameters: FastAPI's way would double the time
# that one short document takes.
@router.post(
    "/classify", tags=["documents"], openapi_extra=_DOCUMENTS | {"parameters": [_PAGE_ID, _EXPLAIN]}
)
async def classify(request: Request) -> Response:
    """Classify documents, and store nothing."""
    service: Service = request.app.state.service
    explain = _FLAGS.get(request.query_params.get("explain", "false").lower())
    if explain is None:
        raise HTTPException(422, "Wrong parameter explain: it must be true or false.")
    body = await request.body()

    def answer() -> Response:
        return _results(request, body, lambda found: service.intake.classify(found, explain))

    if len(body) <= _INLINE_BYTES and not explain:
        return answer()
    return await run_in_threadpool(answer)


@router.post(
    "/documents", tags=["documents"], openapi_extra=_DOCUMENTS | {"parameters": [_PAGE_ID]}
)
async def store_documents(request: Request) -> Response:
    """Classify documents and store them. Each replaces any earlier one with its id."""
    service: Service = request.app.state.service
    body = await request.body()
    return await run_in_threadpool(_results, request, body, service.intake.documents)


@router.get(
    "/documents/{id:anything}",
    tags=["documents"],
    openapi_extra=answers(
        {200: ("The document.", document.StoredDocument), 404: ("There is none.", Error)}
    ),
)
def read_document(service: TheService, id: Name) -> Response:
    """A stored document, its result and its feedback. Percent-encode the id."""
    return json_response(document.read(service.store, id))


@router.delete(
    "/documents/{id:anything}",
    tags=["documents"],
    status_code=204,
    openapi_extra=answers({204: ("The document is gone, or was never there.", None)}),
)
def delete_document(service: TheService, id: Name) -> Response:
    """Delete a document and its result, as a tombstone does. Its labels stay learnt."""
    if not id:
        raise HTTPException(422, "The path names no document.")
    service.intake.delete(id)
    return Response(status_code=204)


@router.post(
    "/feedback",
    tags=["feedback"],
    status_code=202,
    openapi_extra=_body({JSON: FeedbackInput | list[FeedbackInput], JSON_LINES: str})
    | answers({202: ("All of it is stored.", Receipt), 422: (_PARTLY, {JSON: (Error, Receipt)})}),
)
async def give_feedback(request: Request, service: TheService) -> Response:
    """Label documents, or withdraw labels."""
    body = await request.body()

    def answer() -> Response:
        content_type = request.headers.get("content-type")
        records = service.decoder.feedback_batch(body, content_type)
        _refuse_lone_record(records, _json_shape(content_type, body, records))
        events = [record for record in records if not isinstance(record, RecordError)]
        service.intake.feedback(events)
        refused = [Refusal(n, str(x)) for n, x in enumerate(records) if isinstance(x, RecordError)]
        return json_response(Receipt(len(events), refused), 422 if refused else 202)

    return await run_in_threadpool(answer)


@router.get(
    "/review",
    tags=["feedback"],
    openapi_extra=answers({200: ("The queue.", {JSON: ([ReviewItem], [dict[str, Any]])})}),
)
def review_queue(
    service: TheService,
    limit: Annotated[int, Query(ge=1, le=MAX_QUEUE)] = 20,
    random_share: Annotated[float, Query(ge=0, le=1)] = 0.2,
    label: Annotated[Name, Query(description="Only documents predicted as this class.")] = "",
    format: Literal["json", "label-studio"] = "json",
) -> Response:
    """The least certain documents, with a share drawn at random; or those as Label Studio tasks."""
    queue = service.store.review.queue(limit, random_share, label or None)
    if format == "label-studio":
        return json_response([review_task(item) for item in queue])
    return json_response(queue)


@router.get("/status", tags=["operations"], openapi_extra=answers({200: ("The store.", Status)}))
def status(service: TheService) -> Response:
    """The current model, and what waits to be learnt, published or replayed."""
    return json_response(service.store.status())


def _results(
    request: Request, body: bytes, score: Callable[[list[Document]], list[Result]]
) -> Response:
    content_type = request.headers.get("content-type")
    raw = media_type(content_type) in HTML_TYPES + TEXT_TYPES
    # JavaScript's fetch calls any string text/plain. Read as a page, it would lose its id.
    if raw and _JSON_DOCUMENT.match(body):
        raise HTTPException(415, "The body is a JSON document: send it as application/json.")
    service: Service = request.app.state.service
    records = service.decoder.document_batch(body, content_type, request.query_params.get("id"))
    shape = "one" if raw else _json_shape(content_type, body, records)
    _refuse_lone_record(records, shape)
    documents = [record for record in records if not isinstance(record, RecordError)]
    results = iter(score(documents))
    entries = [
        Refusal(index, str(record)) if isinstance(record, RecordError) else next(results)
        for index, record in enumerate(records)
    ]
    status = 200 if len(documents) == len(records) else 422
    if shape == "lines":
        return Response(msgspec.json.Encoder().encode_lines(entries), status, media_type=JSON_LINES)
    return json_response(entries if shape == "array" else entries[0], status)


def _json_shape(content_type: str | None, body: bytes, records: Sequence[object]) -> str:
    if body.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"["):
        return "array"
    declared = media_type(content_type).endswith(("ndjson", "jsonl", "lines"))
    return "lines" if declared or len(records) != 1 else "one"


def _refuse_lone_record(records: Sequence[object], shape: str) -> None:
    if shape == "one" and isinstance(records[0], RecordError):
        raise records[0]
