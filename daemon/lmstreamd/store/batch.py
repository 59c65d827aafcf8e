"""What a worker hands to the store, and what it gets back."""

from typing import Literal

from msgspec import Struct

from lmstreamd.messages import Deletion, Document, Feedback, Result


class Position(Struct, frozen=True, gc=False):
    """Where a record lies in Kafka."""

    topic: str
    partition: int
    offset: int
    timestamp: int
    """Milliseconds since 1970. Negative if the record has none."""


class Scored(Struct, frozen=True, gc=False):
    document: Document
    result: Result
    position: Position | None = None
    key: str | None = None


class Deleted(Struct, frozen=True, gc=False):
    deletion: Deletion
    position: Position | None = None


class Labelled(Struct, frozen=True, gc=False):
    feedback: Feedback
    position: Position | None = None


class DeadLetter(Struct, frozen=True):
    kind: Literal["document", "feedback"]
    position: Position
    reason: str
    key: bytes | None = None
    value: bytes | None = None
    headers: tuple[tuple[str, bytes | None], ...] = ()


class Batch(Struct):
    """Records in their order of arrival."""

    documents: list[Scored | Deleted] = []
    feedback: list[Labelled] = []
    dead_letters: list[DeadLetter] = []


Current = dict[str, Result | None]
"""The result that stands for each id. None means that the document is deleted."""
