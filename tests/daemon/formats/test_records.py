import base64
import json
from datetime import UTC, datetime, timedelta

import pytest

from lmstreamd.formats import limits
from lmstreamd.formats.mapping import FieldMapping
from lmstreamd.formats.records import Decoder, key_text
from lmstreamd.messages import (
    Deletion,
    Document,
    Feedback,
    RecordError,
    TooLargeError,
    content_hash,
)

GOAL = Document("d1", "goal", content_hash("goal"))
PLAIN = b'{"id": "d1", "text": "goal"}'


def document(record, key=None, **mapping):
    return Decoder(FieldMapping(**mapping)).document(json.dumps(record).encode(), key)


def feedback(**record):
    return Decoder().feedback(json.dumps({"id": "d1"} | record).encode())


def nested(levels):
    return {"a": nested(levels - 1)} if levels else 1


@pytest.mark.parametrize(
    ("value", "headers"),
    [
        (PLAIN, ()),
        (b"\xef\xbb\xbf" + PLAIN, [("content-type", b"application/json"), ("trace", None)]),
        (b'{"id": "d1", "text": "goal", "score": NaN, "status": "draft"}', ()),
        (b'{"schema": {"type": "struct"}, "payload": ' + PLAIN + b"}", ()),
        (b"\0\0\0\0\x07" + PLAIN, ()),
        (b"\x01" + bytes(16) + PLAIN, ()),
        (PLAIN, [("__value_schema_id", b"\x01" + bytes(16))]),
        (b"goal", [("Content-Type", b"text/plain")]),
        ("<p>goal".encode("utf-16-le"), [("content-type", b"text/html; charset=utf-16le")]),
    ],
)
def test_every_wrapping_gives_the_same_document(value, headers):
    assert Decoder().document(value, b"d1", headers) == GOAL


def test_a_page_keeps_its_title_url_and_metadata():
    record = {"html": "<title>Cup</title>goal", "url": "https://a.example", "metadata": {"n": 1}}
    text, url = "Cup\ngoal", record["url"]
    assert document(record) == Document(url, text, content_hash(text), url, "Cup", '{"n":1}')


def test_the_id_is_the_field_then_the_key_then_the_url_then_the_hash():
    url = "https://a.example/" + "x" * 10_000
    assert document({"id": 0, "url": url, "text": "goal"}, b"k").id == "0"
    assert document({"id": 12.0, "text": "goal"}).id == "12"
    assert document({"id": 10**30, "text": "goal"}).id == "1" + "0" * 30
    assert document({"url": url, "text": "goal"}, b"k").id == "k"
    assert document({"url": url, "text": "goal"}).id == url
    assert document({"text": "goal"}).id == content_hash("goal")


def test_keys_that_differ_stay_different():
    keys = [b"d1", b"\xff", b"\xfe", (1).to_bytes(8), b'{"schema":{},"payload":7}', b""]
    assert list(map(key_text, keys)) == ["d1", "0xff", "0xfe", "0x0000000000000001", "7", None]


def test_a_tombstone_deletes_by_key():
    assert Decoder().document(None, b"d1") == Deletion("d1")
    assert Decoder().document(b'{"schema": null, "payload": null}', b"d1") == Deletion("d1")


@pytest.mark.parametrize(
    ("value", "headers", "cause"),
    [
        (None, (), "tombstone with no key"),
        (b"", (), "no bytes"),
        (b"null", (), "null, not a JSON object"),
        (b"[]", (), "an array, not a JSON object"),
        (b"json failed to parse", (), "not JSON.*json failed to parse"),
        (b"\xff", (), "not UTF-8: byte 0xFF"),
        (b'{"story": "goal"}', (), "no 'text' or 'html'.*'story'"),
        (b'{"text": 7}', (), r"\$\.text"),
        (b'{"id": true, "text": ""}', (), r"\$\.id"),
        (b'{"id": 1.5, "text": ""}', (), "whole number"),
        (b'{"html": "Not found", "status_code": 404}', (), "HTTP status 404"),
        (b"\0\0\0\0\x07\x08goal", (), r"Avro or Protobuf \(Schema Registry schema 7\)"),
        (b"\x08goal", [("__value_schema_id", b"\x01")], "Avro or Protobuf"),
        (b"Obj\x01\x04", (), "Avro container"),
        (b"\x0a\x04goal", [("content-type", b"application/x-protobuf")], "is Protobuf"),
        (b"%PDF-1.7", [("content-type", b"application/pdf")], "application/pdf"),
    ],
)
def test_a_refusal_names_its_cause(value, headers, cause):
    with pytest.raises(RecordError, match=cause):
        Decoder().document(value, None, headers)


def test_each_limit_takes_its_own_size_and_refuses_one_more():
    def sized(size):
        return b'{"text":"' + b"a" * (size - 11) + b'"}'

    attempts = {
        limits.MAX_RECORD_BYTES: lambda n: Decoder().document(sized(n)),
        limits.MAX_ID_CHARACTERS: lambda n: document({"id": "a" * n, "text": ""}),
        limits.MAX_METADATA_BYTES: lambda n: document(
            {"text": "", "metadata": json.loads(sized(n))}
        ),
        limits.MAX_METADATA_DEPTH: lambda n: document({"text": "", "metadata": nested(n)}),
        limits.MAX_BATCH_RECORDS: lambda n: Decoder().document_batch(b"{}\n" * n, None),
    }.items()
    for limit, attempt in [
        *attempts,
        (limits.MAX_LABELS, lambda n: feedback(labels=list(range(n)))),
        (limits.MAX_NAME_CHARACTERS, lambda n: feedback(labels=["a" * n])),
    ]:
        attempt(limit)
        with pytest.raises(TooLargeError, match=f"limit of {limit:,}"):
            attempt(limit + 1)
    with pytest.raises(TooLargeError, match="nested too deeply"):
        Decoder().document(b"[" * 100_000)


SCRAPED = {
    "crawlid": "abc",
    "url": "https://a.example",
    "status_code": 200,
    "response_headers": {"content-type": ["text/html; charset=gbk"]},
    "body": "<title>足球</title>" + "比赛" * 30,
    "attrs": {"site": 1},
}


def test_scrapy_cluster_with_and_without_base64():
    read = document(SCRAPED, preset="scrapy-cluster")
    assert (read.id, read.title, read.metadata) == ("https://a.example", "足球", '{"site":1}')
    encoded = SCRAPED | {"body": base64.b64encode(SCRAPED["body"].encode("gbk")).decode()}
    assert document(encoded, preset="scrapy-cluster", base64=True) == read
    with pytest.raises(RecordError, match="looks like base64"):
        document(encoded, preset="scrapy-cluster")
    with pytest.raises(RecordError, match="not base64"):
        document(SCRAPED, preset="scrapy-cluster", base64=True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"status_code": 503}, "HTTP status 503"),
        ({"response_headers": {"Content-Type": ["image/png"]}}, "image/png"),
    ],
)
def test_what_is_not_a_page_is_not_given_a_topic(change, cause):
    with pytest.raises(RecordError, match=cause):
        document(SCRAPED | change, preset="scrapy-cluster")


def test_nutch_wraps_every_value_in_an_array():
    record = {"id": ["d1"], "url": ["u"], "title": ["Cup"], "content": ["goal"], "boost": ["1.0"]}
    ours = {"id": "d1", "url": "u", "title": "Cup", "text": "goal"}
    assert document(record, preset="nutch") == document(ours) == document(ours, preset="nutch")


def test_paths_reach_into_objects_arrays_and_dotted_keys():
    record = {"page": {"parts": ["x", "<p>goal"], "meta.id": "d1"}, "text": "a teaser"}
    assert document(record, html="page.parts.1", id="page.meta.id") == GOAL


def test_feedback_is_tidied():
    given = feedback(
        labels=[" Sport", "sport ", 7], annotator=3, at="2026-05-01T12:00:00+02:00", html="<p>goal"
    )
    at = datetime(2026, 5, 1, 10, tzinfo=UTC)
    assert given == Feedback("d1", ("Sport", "7"), text="goal", annotator="3", at=at)
    assert feedback(labels="sport") == Feedback("d1", ("sport",))
    assert feedback(labels=[]) == Feedback("d1")
    assert feedback(retract=True) == Feedback("d1", retract=True)


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"label": "sport"}, "no 'labels'.*'label'"),
        ({"labels": [" "]}, "label is blank"),
        ({"labels": ["sport"], "retract": True}, "both"),
        ({"labels": [], "id": None}, "no 'id'"),
        ({"labels": [], "at": "01/02/2026"}, "RFC3339"),
        ({"labels": [], "at": "2026-05-01T10:00:00"}, "no time zone"),
        ({"labels": [], "at": "0001-01-01T00:00:00Z"}, "before 1970"),
        ({"labels": [], "at": (datetime.now(UTC) + timedelta(hours=2)).isoformat()}, "future"),
    ],
)
def test_doubtful_feedback_is_refused(record, cause):
    with pytest.raises(RecordError, match=cause):
        feedback(**record)


@pytest.mark.parametrize("body", [b"[%s, 7, %s]", b"%s\r\nnonsense\r\n\r\n%s\r\n"])
def test_a_bad_record_in_a_batch_is_refused_alone(body):
    first, refused, last = Decoder().document_batch(body % (PLAIN, PLAIN), "application/json")
    assert (first, type(refused), last) == (GOAL, RecordError, GOAL)


@pytest.mark.parametrize("body", [b"", b"[\n" + PLAIN + b"\n", b'{\n"text": "goal",\n}'])
def test_a_broken_body_is_refused_whole(body):
    with pytest.raises(RecordError, match="not JSON"):
        Decoder().document_batch(body, None)
