"""What the daemon takes in and gives out, whatever format it travelled in.

`lmstreamd.formats` makes the input messages. By then every limit has been checked and no string
holds a NUL or a lone surrogate, so any of them can go straight into SQL.
"""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from hashlib import sha256
from typing import TYPE_CHECKING, Literal

from msgspec import UNSET, Struct, UnsetType

from lmstream.errors import LmstreamError

if TYPE_CHECKING:
    import lmstream

DEFAULT_ANNOTATOR = "default"


class RecordError(LmstreamError, ValueError):
    """One record is refused for a fault of its own. The message is fit to store and to show."""


class TooLargeError(RecordError):
    """A record is past one of the stated limits."""


def content_hash(text: str) -> str:
    """Name a text: the first 32 hexadecimal digits of the SHA-256 of its UTF-8."""
    return sha256(text.encode()).hexdigest()[:32]


class Document(Struct, frozen=True, gc=False):
    """A text to classify."""

    id: str
    text: str
    """As `lmstream.text.compose` gives it: empty when there is nothing to read."""
    content_hash: str
    url: str | None = None
    title: str | None = None
    metadata: str | None = None
    """A JSON object, already serialised."""


class Deletion(Struct, frozen=True, gc=False):
    """A tombstone. It names the record's key, which need not be the document's id."""

    key: str


class Feedback(Struct, frozen=True, gc=False):
    """One annotator's vote on one document, or its withdrawal."""

    id: str | None
    """None only when a labelling tool deletes `annotation` without naming the document."""
    labels: tuple[str, ...] = ()
    """Trimmed, and distinct whatever their case. Empty means none of the classes."""
    retract: bool = False
    text: str | None = None
    """Composed like a document's, so it may be empty. None refers to the stored document."""
    annotator: str = DEFAULT_ANNOTATOR
    at: datetime | None = None
    """In UTC. None means the record's timestamp, or failing that the time of arrival."""
    content_hash: str | None = None
    """The hash of the text that the annotator saw, if they echoed it."""
    annotation: str | None = None
    """A labelling tool's own name for this vote, such as `label-studio:1:7`.

    A retraction with no `id` deletes that annotation for good: every event that carries the
    name is void, whether it came before or comes after.
    """


class Evidence(Struct, frozen=True):
    """An n-gram that spoke for a label, or against it if its contribution is negative."""

    ngram: str
    contribution: float


class Result(Struct, frozen=True):
    """The public answer for one document."""

    id: str
    labels: list[str]
    probabilities: dict[str, float]
    source: Literal["model", "human"]
    reason: str | None
    model_version: int | None
    content_hash: str
    explanation: list[Evidence] | UnsetType = UNSET


def classify(
    documents: list[Document],
    model: lmstream.Model | None,
    version: int | None,
    *,
    explain: bool = False,
    observe: Callable[[list[lmstream.Result]], object] | None = None,
) -> list[Result]:
    """Score a batch with one whole model, and give the public results in the same order.

    `observe` is shown the library's own answers, which say more.
    """
    if model is None:
        return [Result(d.id, [], {}, "model", "no_model", None, d.content_hash) for d in documents]
    answers = model.classify([document.text for document in documents])
    if observe:
        observe(answers)
    return [
        Result(
            document.id,
            answer.labels,
            answer.probabilities,
            "model",
            answer.reason,
            version,
            document.content_hash,
            _evidence(model, document.text) if explain else UNSET,
        )
        for document, answer in zip(documents, answers, strict=True)
    ]


def _evidence(model: lmstream.Model, text: str) -> list[Evidence]:
    return [Evidence(found.ngram, round(found.contribution, 6)) for found in model.explain(text)]
