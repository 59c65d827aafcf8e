"""The whole loop on a real corpus."""

import json
import lzma
from collections import defaultdict

import pytest

import lmstream
from benchmarks import corpora
from lmstreamd.store import Store
from tests.system.rig import eventually
from tests.system.samples import count

pytestmark = pytest.mark.skipif(
    not corpora.path("reuters", "train").exists(), reason="set LMSTREAM_CORPORA to the corpora"
)


def read(split):
    with lzma.open(corpora.path("reuters", split)) as lines:
        return [json.loads(line) for line in lines]


def test_reuters_flows_through_while_a_correction_changes_the_model(rig):
    training, test = read("train"), read("test")
    documents = [{"id": record["id"], "text": record["text"]} for record in test]
    replica = rig.start()
    rig.send("feedback", *training)
    first = eventually(
        lambda: rig.value("SELECT max(version) FROM models WHERE examples = 7769"), 300
    )
    eventually(lambda: replica.metric("model_version") == first)

    rig.send("documents", *documents[:1000])
    eventually(lambda: count(rig) == 1000)
    correction = "zeppelin dirigible airship moorings"
    rig.send("feedback", {"id": "correction", "text": correction, "labels": ["airships"]})
    sent = 1000
    while replica.metric("model_version") == first:
        assert sent < 2900, "the correction was never served"
        rig.send("documents", documents[sent])
        eventually(lambda sent=sent: count(rig) > sent)
        sent += 1
    rig.send("documents", *documents[sent:])
    rig.drain()

    assert replica.post("/v1/classify", {"text": correction})["labels"] == ["airships"]
    assert replica.stop() == 0
    assert count(rig) == 3019
    versions = dict(rig.rows("SELECT id, model_version FROM results"))
    assert sorted(set(versions.values())) == [first, first + 1]
    stored = defaultdict(set)
    for id, label in rig.rows("SELECT id, label FROM result_labels"):
        stored[id].add(label)
    published = dict(rig.published())
    texts, _ = corpora.load("reuters", "test")
    with Store.open(rig.database_url) as store:
        answers = {
            version: lmstream.Model.from_bytes(store.models.read(version)).classify(texts)
            for version in (first, first + 1)
        }
    for index, id in enumerate(record["id"] for record in test):
        expected = answers[versions[id]][index].labels
        assert stored[id] == set(expected)
        assert published[id]["labels"] == expected
