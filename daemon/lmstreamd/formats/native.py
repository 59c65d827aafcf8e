"""lmstream's own JSON. Every other format is rewritten to it, so every check is made here."""

import binascii
import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct
from w3lib.encoding import html_to_unicode

from lmstream import labels as spelling
from lmstream.text import compose
from lmstream.text.html import read_html
from lmstreamd.formats import limits
from lmstreamd.formats.cleaning import clean, listing, metadata_text, quote
from lmstreamd.formats.limits import too_large
from lmstreamd.formats.mapping import FieldMapping, Record
from lmstreamd.messages import DEFAULT_ANNOTATOR, Document, Feedback, RecordError, content_hash

HTML_TYPES = ("text/html", "application/xhtml+xml")
TEXT_TYPES = ("text/plain", "text/markdown")

_BASE64 = re.compile(r"[A-Za-z0-9+/]{64,}={0,2}")
_T = TypeVar("_T")


class NotAPageError(RecordError):
    """What a crawler fetched is an error page, a redirect, or neither HTML nor text."""


class _Content(Struct, gc=False):
    id: Annotated[
        str | int | float | None,
        Meta(description="Default: the record's key, then the URL, then a hash of the text."),
    ] = None
    text: Annotated[str | None, Meta(description="Plain text.")] = None
    html: Annotated[str | None, Meta(description="A page, read if there is no text.")] = None
    url: str | None = None
    title: Annotated[str | None, Meta(description="Default: the page's own title.")] = None


class DocumentInput(_Content):
    """A document to classify. It needs `text` or `html`. Other fields are ignored."""

    metadata: Annotated[dict[str, Any] | None, Meta(description="Kept with the result.")] = None


class FeedbackInput(_Content):
    """Labels for a document: for the stored one, unless `text` or `html` is given."""

    labels: Annotated[
        list[str | int] | str | int | None, Meta(description="[] means none of the classes.")
    ] = None
    retract: Annotated[bool, Meta(description="Withdraw this annotator's labels.")] = False
    annotator: Annotated[str | int | None, Meta(description="Each has one vote.")] = None
    at: Annotated[datetime | None, Meta(description="When, with a time zone.")] = None
    content_hash: Annotated[
        str | None, Meta(description="From the result. The labels are stale if the text changed.")
    ] = None


def document(record: Record, key: str | None = None) -> Document:
    """Check and clean a document. Raises RecordError."""
    given = convert(record, DocumentInput)
    check_status(record.get("status_code") or record.get("status"))
    text, url, title = _read(given)
    if text is None:
        raise RecordError(f"there is no 'text' or 'html' field; its fields are {listing(record)}")
    digest = content_hash(text)
    return Document(
        _id(given.id) or key or url or digest,
        text,
        digest,
        url,
        title[: limits.MAX_TITLE_CHARACTERS] if title else None,
        None if given.metadata is None else metadata_text(given.metadata),
    )


def feedback(record: Record, key: str | None = None, annotation: str | None = None) -> Feedback:
    """Check and clean feedback. Raises RecordError."""
    given = convert(record, FeedbackInput)
    if given.retract and given.labels not in (None, []):
        raise RecordError("it has both 'labels' and 'retract'; send one or the other")
    if given.labels is None and not given.retract:
        raise RecordError(f"there is no 'labels' field; its fields are {listing(record)}")
    text, url, _ = _read(given)
    if given.text and given.content_hash == content_hash(reviewed := clean(given.text)):
        text = reviewed  # it came from the review queue, so its title and URL are in it already
    document_id = _id(given.id) or key or url or (None if text is None else content_hash(text))
    if not document_id:
        raise RecordError(f"there is no 'id', 'text' or 'html'; its fields are {listing(record)}")
    return Feedback(
        document_id,
        () if given.labels is None else _labels(given.labels),
        given.retract,
        None if given.retract else text,
        DEFAULT_ANNOTATOR if given.annotator in (None, "") else _name("annotator", given.annotator),
        given.at and _moment(given.at),
        _name("content hash", given.content_hash) if given.content_hash else None,
        annotation,
    )


def convert(value: object, shape: type[_T]) -> _T:
    """Check a parsed value against a shape. Raises RecordError, naming the field at fault."""
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise RecordError(f"a field is wrong: {clean(str(error))[:200]}") from None
    except UnicodeEncodeError:
        raise RecordError("a field's name or a time holds a lone surrogate") from None


def check_status(status: object) -> None:
    """Refuse what a server sent in place of the page."""
    if isinstance(status, str) and len(status) == 3 and status.isdecimal():
        status = int(status)
    if isinstance(status, int) and 300 <= status <= 599:
        raise NotAPageError(f"the crawler got HTTP status {status}, not the page")


def media_type(content_type: str | None) -> str:
    """A Content-Type without its parameters."""
    return (content_type or "").partition(";")[0].strip().lower()


def served(body: bytes | str, content_type: str | None) -> Record:
    """The `text` and `html` fields for a body that came with this Content-Type."""
    kind = media_type(content_type)
    if kind and kind not in HTML_TYPES + TEXT_TYPES:
        raise NotAPageError(f"the content is {quote(kind)}, not HTML or text")
    if isinstance(body, bytes):
        _, body = html_to_unicode(content_type and clean(content_type), body)
    return {"text": body, "html": None} if kind in TEXT_TYPES else {"text": None, "html": body}


def mapped(record: Record, mapping: FieldMapping) -> Record:
    """A mapped record, with its page decoded according to what the crawler was told."""
    check_status(record.get("status_code") or record.get("status"))
    body, content_type = record.get("html"), record.get("content_type")
    if record.get("text") or not isinstance(body, str):
        return record
    if mapping.base64:
        try:
            body = binascii.a2b_base64("".join(body.split()), strict_mode=True)
        except ValueError as error:
            raise RecordError(f"the page is not base64: {error}") from None
    elif _BASE64.fullmatch(body):
        raise RecordError("the page looks like base64; set fields.base64, or pass --base64")
    return record | served(body, content_type if isinstance(content_type, str) else None)


def _read(given: _Content) -> tuple[str | None, str | None, str | None]:
    """The text that a model reads, the URL and the title."""
    body, title = given.text, given.title
    url = _id(given.url, "the URL") if given.url else None
    if given.html is not None and (not body or body.isspace()):
        page = read_html(given.html)
        body, title = page.body, title or page.title
    if body is None:
        return None, url, None
    if len(body) + len(title or "") > limits.MAX_RECORD_BYTES:
        raise too_large("the text", limits.MAX_RECORD_BYTES, "characters")
    title = clean(title) if title else None
    return compose(clean(body), title, url), url, title


def _id(value: str | int | float | None, what: str = "the id") -> str | None:
    if value is None:
        return None
    if isinstance(value, float):
        if not value.is_integer() or abs(value) >= 2**53:
            raise RecordError(f"the id {value} is not an exact whole number; send it as a string")
        value = int(value)
    text = str(value)
    if len(text) > limits.MAX_ID_CHARACTERS:
        raise too_large(what, limits.MAX_ID_CHARACTERS, "characters")
    return clean(text)


def _labels(given: list[str | int] | str | int) -> tuple[str, ...]:
    if not isinstance(given, list):
        given = [given]
    if len(given) > limits.MAX_LABELS:
        raise too_large("the list of labels", limits.MAX_LABELS, "labels")
    distinct: dict[str, str] = {}
    for value in given:
        label = _name("label", value)
        distinct.setdefault(spelling.identity(label), label)
    return tuple(distinct.values())


def _name(what: str, value: object) -> str:
    text = str(value)
    if len(text) > limits.MAX_NAME_CHARACTERS:
        raise too_large(f"the {what} {quote(text)}", limits.MAX_NAME_CHARACTERS, "characters")
    if name := spelling.clean(clean(text)):
        return name
    raise RecordError(f"the {what} is blank")


def _moment(at: datetime) -> datetime:
    if at.tzinfo is None:
        raise RecordError(f"'at' has no time zone; for UTC, write {at.isoformat()}Z")
    if at > datetime.now(UTC) + timedelta(minutes=limits.MAX_MINUTES_AHEAD):
        raise RecordError(f"'at' is in the future ({at.isoformat()}); check the clock and the zone")
    if at.year < 1970:
        raise RecordError(f"'at' is before 1970 ({at.isoformat()})")
    return at.astimezone(UTC)
