"""Sound input, damaged at random, is read or refused. It never crashes a decoder."""

import gzip
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.daemon.formats import decoders, test_exports, test_label_studio, test_tables
from tests.daemon.formats.test_files import LINES, crawl
from tests.daemon.formats.test_records import PLAIN, SCRAPED


def brief(webhook):
    return webhook | {"project": {key: webhook["project"][key] for key in ("id", "label_config")}}


RECORDS = [
    {"id": 1, "text": "a", "url": "u", "title": "t", "metadata": {"a": [1]}, "status": "200"},
    {"id": "d", "html": "<p>a", "labels": ["x"], "annotator": "a", "at": "2026-05-01T10:00:00Z"},
    {"id": "d", "text": "a", "retract": True, "content_hash": "0"},
    {"schema": {}, "payload": {"a": [{"b": "c"}], "topic": "x", "content": ["d"]}},
    {"text": "a", "accept": [1], "options": [{"id": 1}], "answer": "accept", "_timestamp": 1},
    {"text": "a", "q.responses": ["x"], "q.responses.users": ["u"], "q.responses.status": [None]},
    SCRAPED,
    test_exports.ARGILLA,
    test_exports.DOCCANO[0],
    test_exports.binary("sport", "accept"),
    json.loads(test_exports.LABEL_STUDIO.read_text())[0],
    brief(test_label_studio.UPDATED),
    brief(test_label_studio.DELETED),
]
BYTES = [
    LINES,
    gzip.compress(LINES, mtime=0),
    b"[" + PLAIN + b",\n" + PLAIN + b"]",
    b"\0\0\0\0\7" + PLAIN,
    b"".join(crawl()),
    test_tables.CSV.encode(),
    test_tables.CSV.encode("utf-16"),
    b"id;labels;retract;metadata;text\n1;['a', 2];no;{};b\n",
    b"__label__a goal\n",
    b"<html><meta charset=gbk><title>a</title><script><!--<script>--></script><a b='>'>&#65;&amp",
    test_label_studio.SETUP["schema"].encode(),
]

values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=5)
    | st.sampled_from(["\0", "\ud83d", "", "9999-12-31T23:59:59-23:00", "1970-01-01T00:00:00"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["id", "text", "\ud83d", "\0"]), inner, max_size=2)
    ),
    max_leaves=4,
)
quick = settings(max_examples=400, derandomize=True, deadline=None, database=None)


def altered(draw, value):
    """The value with one part of it, at any depth, replaced."""
    if isinstance(value, dict) and value and draw(st.integers(0, 9)) < 9:
        key = draw(st.sampled_from(list(value)))
        return value | {key: altered(draw, value[key])}
    if isinstance(value, list) and value and draw(st.booleans()):
        return [altered(draw, value[0]), *value[1:]]
    return draw(values)


@quick
@given(st.sampled_from(RECORDS), st.data())
def test_any_value_in_any_field(record, data):
    for target in decoders.TARGETS:
        target(json.dumps(altered(data.draw, record)).encode())


@quick
@given(st.sampled_from(BYTES), st.data(), st.integers(0, 20), st.binary(max_size=4))
def test_any_bytes_in_any_place(sound, data, removed, inserted):
    start = data.draw(st.integers(0, len(sound)))
    for target in decoders.TARGETS:
        target(sound[:start] + inserted + sound[start + removed :])
