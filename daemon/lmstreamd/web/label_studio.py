"""Label Studio's machine-learning backend protocol, and its webhooks.

Its requests carry API tokens and passwords, so no body is ever logged, stored or echoed.
"""

from collections.abc import Callable
from typing import Any

import structlog
from fastapi import APIRouter, Request, Response
from msgspec import Struct
from starlette.concurrency import run_in_threadpool

from lmstreamd.formats import native
from lmstreamd.formats.json_values import as_record, parse
from lmstreamd.formats.limits import MAX_BATCH_RECORDS, too_large
from lmstreamd.formats.mapping import Record
from lmstreamd.formats.tools.label_studio import task_content, webhook_feedback
from lmstreamd.formats.tools.label_studio_config import Control, model_name
from lmstreamd.messages import Document, Feedback, RecordError, Result
from lmstreamd.web.openapi import Error, answers, content, json_response

log = structlog.get_logger()


class StudioSetup(Struct):
    schema: str


class StudioTask(Struct):
    data: dict[str, Any]


class StudioPredict(Struct):
    tasks: list[StudioTask]
    label_config: str


class StudioReceipt(Struct):
    accepted: int
    refused: list[str]


def _described(body: Any, answer: Any, refusal: Any = Error) -> Record:
    outcomes = {200: ("As Label Studio expects.", answer), 422: ("The body is wrong.", refusal)}
    return {"requestBody": {"required": True, "content": content(body)}} | answers(outcomes)


def router(
    *,
    classify: Callable[[list[Document]], list[Result]],
    model_version: Callable[[], int | None],
    submit: Callable[[list[Feedback]], object],
) -> APIRouter:
    """The routes under /label-studio. `submit` returns once the feedback is stored."""
    routes = APIRouter(prefix="/label-studio", tags=["Label Studio"])

    @routes.get("/health", openapi_extra=answers({200: ("It is up.", dict[str, str])}))
    async def health() -> Response:
        """Label Studio asks before each batch of predictions."""
        return json_response({"status": "UP", "model_class": "lmstream"})

    @routes.post("/setup", openapi_extra=_described(StudioSetup, dict[str, str]))
    async def setup(request: Request) -> Response:
        """Check the labelling configuration, and name the model that is served."""

        def answer(body: Record) -> Response:
            Control.of(native.convert(body, StudioSetup).schema)
            return json_response({"model_version": model_name(model_version())})

        return await _in_thread(answer, request)

    @routes.post("/predict", openapi_extra=_described(StudioPredict, dict[str, list[Record]]))
    async def predict(request: Request) -> Response:
        """One pre-annotation for each task, in order. Nothing is stored."""

        def answer(body: Record) -> Response:
            asked = native.convert(body, StudioPredict)
            if len(asked.tasks) > MAX_BATCH_RECORDS:
                raise too_large("the batch", MAX_BATCH_RECORDS, "tasks")
            control = Control.of(asked.label_config)
            results = classify([_document(task, control) for task in asked.tasks])
            predictions = [
                control.prediction(result.labels, result.probabilities, result.model_version)
                for result in results
            ]
            return json_response({"results": predictions})

        return await _in_thread(answer, request)

    @routes.post(
        "/webhook", openapi_extra=_described(Record, StudioReceipt, (Error, StudioReceipt))
    )
    async def webhook(request: Request) -> Response:
        """Take annotations as feedback, when they are made, changed, skipped or deleted."""

        def answer(body: Record) -> Response:
            votes = webhook_feedback(body)
            events = [vote for vote in votes if isinstance(vote, Feedback)]
            refused = [str(vote) for vote in votes if isinstance(vote, RecordError)]
            if events:
                submit(events)
            if refused:
                # Label Studio shows a webhook's answer to nobody.
                log.warning("annotations refused", count=len(refused), cause=refused[0])
            return json_response(StudioReceipt(len(events), refused), 422 if refused else 200)

        return await _in_thread(answer, request)

    return routes


async def _in_thread(answer: Callable[[Record], Response], request: Request) -> Response:
    body = await request.body()
    return await run_in_threadpool(lambda: answer(as_record(parse(body))))


def _document(task: StudioTask, control: Control) -> Document:
    try:
        return native.document(task_content(task.data, control.mapping))
    except RecordError as error:
        # Answers match tasks by position, so this one must be an abstention.
        log.warning("task cannot be classified", cause=str(error))
        return native.document({"text": ""})
