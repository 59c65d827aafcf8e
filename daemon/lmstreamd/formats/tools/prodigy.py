"""Prodigy's `db-out`, from its choice and binary interfaces."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from lmstreamd.formats import native
from lmstreamd.formats.mapping import FieldMapping, Record
from lmstreamd.formats.tools import content_of, namespaced
from lmstreamd.messages import Feedback, RecordError


class _Option(Struct):
    id: str | int
    text: str | None = None


class _Answer(Struct):
    answer: Literal["accept", "reject", "ignore"] | None = None
    label: str | None = None
    accept: list[str | int] | None = None
    options: list[_Option] = []
    meta: dict[str, Any] = {}
    annotator: str | None = msgspec.field(default=None, name="_annotator_id")
    timestamp: Annotated[float, Meta(ge=0, lt=2**35)] | None = msgspec.field(
        default=None, name="_timestamp"
    )


@dataclass
class Answers:
    """The answers in one export.

    A binary task asks about one class, so a text's labels are those accepted so far. A reject
    says what the text is not: it takes that class back, and is never a label itself.
    """

    mapping: FieldMapping
    _accepted: dict[tuple[str | None, str], tuple[str, ...]] = field(default_factory=dict)

    def matches(self, record: Record) -> bool:
        return "_input_hash" in record or record.get("answer") in ("accept", "reject", "ignore")

    def content(self, record: Record) -> Record:
        return content_of(native.convert(record, _Answer).meta | record, self.mapping)

    def votes(self, record: Record) -> list[Feedback]:
        task = native.convert(record, _Answer)
        if task.answer in (None, "ignore"):
            return []
        if task.accept is not None:
            # Numbered options show their class as text.
            shown: dict[str | int, str | int] = {
                o.id: o.text for o in task.options if isinstance(o.id, int) and o.text
            }
            labels = [shown.get(choice, choice) for choice in task.accept]
            return [self._vote(record, task, labels)] if task.answer == "accept" else []
        if task.label is None:
            raise RecordError("it is a Prodigy task with neither 'accept' nor 'label'")
        vote = self._vote(record, task, [task.label])
        before = self._accepted.get((vote.id, vote.annotator), ())
        others = tuple(label for label in before if label not in vote.labels)
        after = others + vote.labels if task.answer == "accept" else others
        if after == before:
            return []
        self._accepted[vote.id, vote.annotator] = after
        if not after:
            return [replace(vote, labels=(), retract=True, text=None)]
        return [self._vote(record, task, list(after))]

    def _vote(self, record: Record, task: _Answer, labels: list[str | int]) -> Feedback:
        at = None if task.timestamp is None else datetime.fromtimestamp(task.timestamp, UTC)
        vote = {"labels": labels, "annotator": namespaced("prodigy", task.annotator), "at": at}
        return native.feedback(self.content(record) | vote)
