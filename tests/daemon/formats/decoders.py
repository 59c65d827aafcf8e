"""What must hold for any bytes at all. The property tests and the fuzzer share it."""

import io
import sys
from contextlib import suppress
from unittest.mock import patch

import msgspec

from lmstream.text.html import read_html
from lmstreamd.formats.files import FileError, FileOptions, Reader
from lmstreamd.formats.files.options import FORMATS
from lmstreamd.formats.json_values import as_record, parse
from lmstreamd.formats.mapping import FieldMapping
from lmstreamd.formats.records import Decoder, key_text
from lmstreamd.formats.tools.label_studio import webhook_feedback
from lmstreamd.formats.tools.label_studio_config import Control
from lmstreamd.messages import RecordError

MAPPINGS = [
    FieldMapping(),
    FieldMapping("nutch"),
    FieldMapping("scrapy-cluster"),
    FieldMapping("scrapy-cluster", base64=True),
    FieldMapping(text="a.0.b", labels="topic"),
]


def check_storable(found):
    """Each string of each message is UTF-8 with no NUL, and so is each reason for a refusal."""
    for message in found:
        if isinstance(message, RecordError):
            values = [str(message)]
        else:
            values = [*msgspec.structs.astuple(message), *getattr(message, "labels", ())]
        assert all(b"\0" not in value.encode() for value in values if isinstance(value, str))


def attempt(decode, *arguments):
    try:
        found = decode(*arguments)
    except RecordError as error:
        found = error
    check_storable(found if isinstance(found, list) else [found])


def records(data):
    for mapping in MAPPINGS:
        attempt(Decoder(mapping).document, data)
    attempt(Decoder().document, data, data, [("content-type", b"text/html;" + data[:40])])
    attempt(Decoder().document_batch, data, None)
    attempt(Decoder().feedback, data, data[:8])
    attempt(Decoder().feedback_batch, data, "application/x-ndjson")
    assert b"\0" not in (key_text(data) or "").encode()


def webhooks(data):
    attempt(lambda: webhook_feedback(as_record(parse(data))))
    with suppress(RecordError):
        Control.of(data.decode(errors="surrogateescape")).prediction(["sport"], {}, 1)


def pages(data):
    page = read_html(data)
    assert b"\0" not in f"{page.title}{page.body}".encode()


def files(data):
    choices = [FileOptions(kind) for kind in (None, *FORMATS)] + [FileOptions(fields=MAPPINGS[-1])]
    for options in choices:
        reader = Reader(options, report=str.encode)
        for read in (reader.documents, reader.feedback):
            with (
                patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(data))),
                suppress(FileError),
            ):
                check_storable(read(["-"]))


TARGETS = (records, webhooks, pages, files)
