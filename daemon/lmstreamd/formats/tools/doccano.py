"""doccano's exports: JSON Lines, JSON or CSV, loose or in its zip."""

from collections.abc import Container
from dataclasses import dataclass

from lmstreamd.formats import native
from lmstreamd.formats.mapping import FieldMapping, Record, find
from lmstreamd.formats.tools import content_of, namespaced
from lmstreamd.messages import Feedback

LABEL_SEPARATOR = "#"


def is_table(names: Container[str]) -> bool:
    """Whether these are the fields of a doccano export."""
    return "Comments" in names and "label" in names and "text" in names


@dataclass
class Examples:
    """The rows of one export. In a zip, each annotator has a file named after them."""

    mapping: FieldMapping
    file_name: str | None

    def matches(self, record: Record) -> bool:
        return is_table(record)

    def content(self, record: Record) -> Record:
        content = content_of(record, self.mapping)
        in_table = isinstance(record["Comments"], str)
        numbered = str(content["id"]).isdecimal() if in_table else isinstance(content["id"], int)
        if numbered and "doc_id" not in record and not self.mapping.id:
            # doccano's row number could be the id of an unrelated document.
            content["id"] = content["url"] or namespaced("doccano", content["id"])
        return content

    def votes(self, record: Record) -> list[Feedback]:
        labels = find(record, self.mapping.labels or "label")
        if not labels:
            return []
        annotator = namespaced("doccano", None if self.file_name == "all" else self.file_name)
        return [native.feedback(self.content(record) | {"labels": labels, "annotator": annotator})]
