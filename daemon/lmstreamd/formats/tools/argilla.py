"""Argilla 2's exports, nested or flat."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from msgspec import Struct

from lmstreamd.formats import native
from lmstreamd.formats.mapping import FieldMapping, Record
from lmstreamd.formats.tools import answer_to, content_of, namespaced
from lmstreamd.messages import Feedback

_RESPONSES = ".responses"


class _Response(Struct):
    value: Any = None
    user_id: str | int | None = None
    status: str | None = None


class _Nested(Struct):
    fields: dict[str, Any]
    id: str | int | None = None
    metadata: dict[str, Any] | None = None
    responses: dict[str, list[_Response]] | None = None


@dataclass
class Records:
    """The records of one export. Only submitted responses count, and suggestions never do."""

    mapping: FieldMapping

    def matches(self, record: Record) -> bool:
        return (
            "_server_id" in record
            or ("fields" in record and "responses" in record)
            or any(key.endswith(_RESPONSES) for key in record)
        )

    def content(self, record: Record) -> Record:
        if "fields" not in record:
            return content_of(record, self.mapping)
        nested = native.convert(record, _Nested)
        only = {"text": next(iter(nested.fields.values()))} if len(nested.fields) == 1 else {}
        data = (nested.metadata or {}) | {"id": nested.id} | nested.fields
        return content_of(data if "html" in data else only | data, self.mapping)

    def votes(self, record: Record) -> list[Feedback]:
        if "fields" in record:
            questions = native.convert(record, _Nested).responses or {}
        else:
            asked = [key.removesuffix(_RESPONSES) for key in record if key.endswith(_RESPONSES)]
            questions = {question: _flat_responses(record, question) for question in asked}
        return [
            native.feedback(
                self.content(record)
                | {"labels": response.value, "annotator": namespaced("argilla", response.user_id)}
            )
            for response in answer_to(questions, self.mapping) or []
            if response.status in (None, "submitted") and response.value is not None
        ]


def _flat_responses(record: Record, question: str) -> list[_Response]:
    columns = [
        native.convert(record.get(question + _RESPONSES + part) or [], list[Any])
        for part in ("", ".users", ".status")
    ]
    return [_Response(*response) for response in zip_longest(*columns)]
