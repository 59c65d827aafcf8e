"""Label Studio's tasks and annotations: in exports, in webhooks and for review.

Its payloads hold API tokens and passwords. Only the fields declared here are read, and no
message quotes any other.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol, TypeVar

from msgspec import Struct

from lmstreamd.formats import native
from lmstreamd.formats.cleaning import clean
from lmstreamd.formats.limits import MAX_NAME_CHARACTERS
from lmstreamd.formats.mapping import FieldMapping, Record
from lmstreamd.formats.tools import answer_to, content_of, namespaced
from lmstreamd.formats.tools.label_studio_config import PATH_SEPARATOR, REVIEW_CONTROL, Control
from lmstreamd.messages import Feedback, RecordError, content_hash

_T = TypeVar("_T")
_TOOL = "label-studio"
_SAVED = ("ANNOTATION_CREATED", "ANNOTATION_UPDATED", "ANNOTATIONS_CREATED")
_DELETED = ("ANNOTATIONS_DELETED", "ANNOTATION_DELETED")


class _Value(Struct):
    choices: list[str | list[str]] | None = None
    taxonomy: list[list[str]] | None = None


class _Region(Struct):
    type: str = ""
    from_name: str = ""
    value: Any = None


class _Review(Struct):
    accepted: bool = True


class _Annotation(Struct):
    id: int | str | None = None
    task: int | None = None
    result: list[_Region] | None = None
    was_cancelled: bool = False
    completed_by: int | str | dict[str, Any] | None = None
    updated_at: datetime | None = None
    reviews: list[_Review] | None = None


class _Task(Struct):
    data: dict[str, Any]
    id: int | None = None
    project: int | None = None
    annotations: list[_Annotation] = []


class _Project(Struct):
    id: int
    label_config: str | None = None


class _Event(Struct):
    project: _Project | None = None
    annotation: _Annotation | list[_Annotation] = []
    annotations: list[_Annotation] = []
    task: _Task | list[_Task] = []


@dataclass
class Tasks:
    """The tasks of one JSON export. Predictions and drafts are never read."""

    mapping: FieldMapping

    def matches(self, record: Record) -> bool:
        if "annotation_id" in record and "lead_time" in record:
            raise RecordError("it is Label Studio's JSON-MIN or CSV export; export as JSON")
        if not isinstance(record.get("data"), dict):
            return False
        bare = len(record) == 1 and not self.mapping.paths
        return bare or "annotations" in record or "predictions" in record

    def content(self, record: Record) -> Record:
        return task_content(record["data"], self.mapping)

    def votes(self, record: Record) -> list[Feedback]:
        task = native.convert(record, _Task)
        votes = [_vote(one, task, task.project, self.mapping) for one in task.annotations]
        return sorted(filter(None, votes), key=lambda vote: vote.at.timestamp() if vote.at else 0)


def task_content(data: Record, mapping: FieldMapping) -> Record:
    """The document in a task's data."""
    text = data.get("text")
    if isinstance(text, str) and data.get("content_hash") == content_hash(clean(text)):
        # From the review queue: its title and URL are in the text already.
        return {"id": data.get("doc_id"), "text": text}
    if len(data) == 1 and "html" not in data:
        data = {"text": next(iter(data.values()))} | data
    return content_of(data, mapping)


def webhook_feedback(payload: Record) -> list[Feedback | RecordError]:
    """What a webhook says about annotations. Other events say nothing."""
    action = payload.get("action")
    if action not in _SAVED + _DELETED:
        return []
    event = native.convert(payload, _Event)
    if event.project is None:
        raise RecordError("the webhook has no payload; turn on 'Send payload' in Label Studio")
    project, annotations = event.project.id, event.annotations + _listed(event.annotation)
    if action in _DELETED:
        names = filter(None, (_name(project, annotation) for annotation in annotations))
        return [Feedback(None, retract=True, annotation=name) for name in names]
    config = event.project.label_config
    mapping = Control.of(config).mapping if config else FieldMapping()
    tasks = {task.id: task for task in _listed(event.task)}
    votes: list[Feedback | RecordError] = []
    for annotation in annotations:
        try:
            if annotation.task not in tasks:
                raise RecordError("the webhook does not hold the annotation's task")
            if vote := _vote(annotation, tasks[annotation.task], project, mapping):
                votes.append(vote)
        except RecordError as error:
            votes.append(error)
    return votes


class Reviewed(Protocol):
    """A document of the review queue."""

    @property
    def id(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def url(self) -> str | None: ...
    @property
    def content_hash(self) -> str: ...
    @property
    def labels(self) -> Sequence[str]: ...
    @property
    def probabilities(self) -> dict[str, float]: ...
    @property
    def model_version(self) -> int | None: ...


def review_task(item: Reviewed, control: Control = REVIEW_CONTROL) -> Record:
    """A task to import, with the model's answer as its prediction."""
    data = {"text": item.text, "doc_id": item.id, "content_hash": item.content_hash}
    prediction = control.prediction(item.labels, item.probabilities, item.model_version)
    return {"data": data | {"url": item.url or ""}, "predictions": [prediction]}


def _vote(
    annotation: _Annotation, task: _Task, project: int | None, mapping: FieldMapping
) -> Feedback | None:
    user = annotation.completed_by
    if isinstance(user, dict):
        user = user.get("id") or user.get("email")
    labels = _labels(annotation.result or [], mapping)
    rejected = bool(annotation.reviews and not annotation.reviews[-1].accepted)
    withdrawn = annotation.was_cancelled or rejected
    if labels is None and not withdrawn:
        return None
    vote = {"annotator": namespaced(_TOOL, user), "at": annotation.updated_at}
    decision = {"retract": True} if withdrawn else {"labels": labels}
    record = task_content(task.data, mapping) | vote | decision
    return native.feedback(record, annotation=_name(project, annotation))


def _labels(result: list[_Region], mapping: FieldMapping) -> list[str] | None:
    """The chosen classes. Submitting nothing at all means none of them."""
    if not result:
        return []
    questions = {r.from_name: r.value for r in result if r.type in ("choices", "taxonomy")}
    answer = answer_to(questions, mapping)
    if answer is None:
        return None
    value = native.convert(answer, _Value)
    paths = value.choices or value.taxonomy or []
    return [path if isinstance(path, str) else PATH_SEPARATOR.join(path) for path in paths]


def _name(project: int | None, annotation: _Annotation) -> str | None:
    if annotation.id is None:
        return None
    return clean(namespaced(_TOOL, f"{project}:{annotation.id}"))[:MAX_NAME_CHARACTERS]


def _listed(value: _T | list[_T]) -> list[_T]:
    return value if isinstance(value, list) else [value]
