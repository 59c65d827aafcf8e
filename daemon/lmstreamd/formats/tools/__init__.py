"""Labelling tools, one to a file."""

from typing import Any, Protocol, TypeVar

from lmstreamd.formats.cleaning import listing
from lmstreamd.formats.mapping import FieldMapping, Record, find
from lmstreamd.formats.names import rename
from lmstreamd.messages import Feedback, RecordError

_T = TypeVar("_T")


class Export(Protocol):
    """The records that one tool exports. An instance reads one file, in order."""

    def matches(self, record: Record) -> bool:
        """Whether this tool wrote the record."""

    def content(self, record: Record) -> Record:
        """The document, under our names. Raises RecordError."""

    def votes(self, record: Record) -> list[Feedback]:
        """What people decided, oldest first; never a machine's suggestion. Raises RecordError."""


def content_of(data: Record, mapping: FieldMapping) -> Record:
    """The document in the fields that a user gave to a tool."""
    renamed = rename(data, FieldMapping(), labelled=False)
    content: Record = {name: renamed.get(name) for name in ("text", "html", "url", "title")}
    content["id"] = next((data[key] for key in ("doc_id", "id") if data.get(key) is not None), None)
    content |= {name: value for name, value in mapping.pick(data).items() if name in content}
    named = mapping.text or mapping.html
    if (named and find(data, named) is None) or content["text"] is content["html"] is None:
        raise RecordError(f"name the text, one of {listing(data)}, with --text-field")
    return content


def answer_to(questions: dict[str, _T], mapping: FieldMapping) -> _T | None:
    """The answer to the question that holds the classes: the one named, or the only one."""
    if mapping.labels:
        return questions.get(mapping.labels)
    if len(questions) > 1:
        raise RecordError(f"name the classes, one of {listing(questions)}, with --labels-field")
    return next(iter(questions.values()), None)


def namespaced(tool: str, name: Any) -> str:
    """A tool's own name for a user or a record, kept apart from everyone else's."""
    return tool if name is None else f"{tool}:{name}"
