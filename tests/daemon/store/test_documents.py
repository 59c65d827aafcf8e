import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest

from lmstreamd.learning.rescoring import rescore
from lmstreamd.messages import Deletion, Feedback, Result
from lmstreamd.store import documents
from lmstreamd.store.batch import Batch, DeadLetter, Deleted, Labelled, Scored
from tests.daemon.store.rig import FINANCE, SPACE, SPORT, document, position


def test_a_result_is_stored_as_it_is_published(trained):
    page = document("d1", SPORT, url="https://a.example/", title="Cup\t\\\n", metadata='{"n": 1}')
    record = trained.scored(page, position(0))
    assert trained.store.write(Batch([record])) == {"d1": record.result}
    assert trained.store.documents.current(["d1", "d2"]) == {"d1": record.result, "d2": None}
    columns = "url, title, label, probability, predicted_label, reason, model_version"
    probability = record.result.probabilities["sport"]
    assert trained.result("d1", columns) == (
        *(page.url, page.title, "sport", probability, "sport", None, 1),
    )
    assert trained.result("d1", "CAST(metadata ->> 'n' AS INTEGER)") == (1,)


@pytest.mark.parametrize(
    ("second", "wins"),
    [
        pytest.param(position(6, 1), True, id="later offset, whatever its timestamp"),
        pytest.param(position(5, 1000), False, id="replay"),
        pytest.param(position(4, 999), False, id="zombie"),
        pytest.param(position(0, 1001), True, id="re-created topic"),
        pytest.param(position(0, 1001, partition=1), True, id="later in another partition"),
        pytest.param(position(9, 1000, partition=1), False, id="no later in another partition"),
        pytest.param(None, True, id="over HTTP"),
    ],
)
def test_only_a_strictly_newer_record_changes_a_row(trained, second, wins):
    trained.send("d1", SPORT, position(5, 1000))
    published = trained.send("d1", FINANCE, second)
    label = "finance" if wins else "sport"
    assert published["d1"].labels == [label]
    assert trained.sql("SELECT id, label FROM results") == [("d1", label)]


def test_a_replay_changes_nothing_even_when_timestamps_run_backwards(trained):
    records = [
        trained.scored(document("d1", SPORT), position(1, 2000)),
        trained.scored(document("d1", FINANCE), position(2, 1000)),
    ]
    trained.store.write(Batch(records))
    before = trained.sql("SELECT * FROM results"), trained.sql("SELECT * FROM traffic")
    for replayed in (records, records[:1]):
        assert trained.store.write(Batch(replayed))["d1"].labels == ["finance"]
    assert (trained.sql("SELECT * FROM results"), trained.sql("SELECT * FROM traffic")) == before


def test_a_deletion_leaves_a_marker(rig):
    rig.send("d1", SPORT, position(1))
    assert rig.delete("d1", position(2)) == {"d1": None}
    assert rig.send("d1", SPORT, position(1)) == {"d1": None}
    assert rig.sql("SELECT text FROM documents") == [(None,)]
    assert rig.result("d1") is None
    assert rig.send("d1", SPORT, position(3))["d1"]
    assert rig.delete("d1", position(2))["d1"]


@pytest.mark.parametrize("key", ["k", secrets.token_hex(4000)], ids=["short", "long"])
def test_a_tombstone_finds_its_documents_by_key(rig, key):
    rig.send("d1", SPORT, position(1), key)
    rig.send("d1", FINANCE)
    rig.send("d2", SPORT, position(2), "other")
    same_batch = rig.scored(document("d3", SPORT), position(3), key)
    published = rig.store.write(Batch([same_batch, Deleted(Deletion(key), position(4, 2**50))]))
    assert published == {"d1": None, "d3": None}
    assert rig.sql("SELECT id FROM results") == [("d2",)]


def test_a_long_url_is_an_id_like_any_other(rig):
    id = "https://example.org/" + secrets.token_hex(8000)
    rig.send(id, SPORT)
    rig.label(id, "sport", "news")
    rig.send(id, FINANCE)
    assert rig.result(id) == ("sport", "human")


def test_every_label_is_in_result_labels_until_the_document_changes(rig):
    page = document("d1", SPORT)
    result = Result("d1", ["a", "b"], {"a": 0.9, "b": 0.6}, "model", None, 1, page.content_hash)
    query = "SELECT label, probability, source FROM result_labels ORDER BY label"
    rig.store.write(Batch([Scored(page, result)]))
    assert rig.sql(query) == [("a", 0.9, "model"), ("b", 0.6, "model")]
    rig.label("d1", "c", "d")
    assert rig.sql(query) == [("c", None, "human"), ("d", None, "human")]
    rig.delete("d1")
    assert rig.sql(query) == []


def test_racing_writers_leave_the_newest_version_with_its_label(rig):
    ids = [f"d{n}" for n in range(30)]
    rig.learner.hold()

    def write(offset):
        pages = [document(id, SPORT, title=str(offset)) for id in ids[:: offset % 2 or -1]]
        rig.store.write(Batch([rig.scored(page, position(offset)) for page in pages]))

    def label():
        for id in ids:
            rig.store.write(Batch(feedback=[Labelled(Feedback(id, ("sport",)))]))
            rig.learner.learn()

    with ThreadPoolExecutor(4) as pool:
        for job in [pool.submit(label), *(pool.submit(write, offset) for offset in range(9))]:
            job.result()
    rig.fold()
    summary = "SELECT title, source, count(*) FROM results GROUP BY title, source"
    assert rig.sql(summary) == [("8", "human", 30)]


def test_there_is_one_dead_letter_per_position_whatever_it_holds(rig):
    letter = DeadLetter("document", position(1), "bad", b"\0", b"\xff\0", (("h", None),))
    odd = DeadLetter("feedback", position(2), "a \0 and a \ud83d")
    for _ in range(2):
        rig.store.write(Batch(dead_letters=[letter, odd]))
    (_, first), (_, second) = rig.store.dead_letters.find()
    assert (first, second.reason) == (letter, "a ? and a ?")


def test_changes_outside_kafka_go_through_the_outbox(trained):
    trained.send("early", SPORT)
    assert trained.drain() == {}
    trained.store.outbox.enable(True)
    trained.send("kafka", SPORT, position(0))
    trained.send("http", SPORT)
    assert list(trained.drain()) == ["http"]

    def fail(current):
        raise ConnectionError

    trained.label("kafka", "finance")
    with pytest.raises(ConnectionError):
        trained.store.outbox.drain(fail)
    (result,) = trained.drain().values()
    assert (result.id, result.labels, result.source) == ("kafka", ["finance"], "human")
    assert trained.drain() == {}


def test_the_outbox_never_has_the_last_word_with_an_old_result(trained):
    trained.store.outbox.enable(True)
    trained.send("d1", SPORT)
    topic = []

    def publish_late(current):
        if not topic:
            topic.append(trained.send("d1", FINANCE, position(0, 2**50)))
        topic.append(current)

    trained.store.outbox.drain(publish_late)
    assert topic[-1]["d1"].labels == ["finance"]


def test_documents_that_came_before_any_model_are_scored_once_there_is_one(rig):
    rig.store.outbox.enable(True)
    assert rig.send("d1", SPORT, position(0))["d1"].reason == "no_model"
    rig.send("d2", SPORT, position(1))
    assert rescore(rig.store, rig.served) == 0
    rig.label("d2", "finance")
    rig.train()
    assert [rescore(rig.store, rig.served) for _ in range(2)] == [2, 0]
    assert rig.result("d1", "label, reason, model_version") == ("sport", None, 1)
    assert rig.result("d2", "label, predicted_label") == ("finance", "sport")
    assert rig.drain()["d1"].labels == ["sport"]
    assert rig.sql("SELECT label, sum(documents) FROM traffic GROUP BY label") == [("sport", 2)]


def test_a_reclassification_resumes_and_spares_newer_documents(trained, monkeypatch):
    monkeypatch.setattr(documents, "BATCH_DOCUMENTS", 2)
    store = trained.store
    for number in range(5):
        trained.send(f"d{number}", SPACE)
    trained.label("s", "space", text=SPACE)
    trained.publish()
    store.documents.request_rescoring()
    assert rescore(store, trained.served) == 2
    assert store.status().reclassifying == 0.4
    work = store.documents.to_rescore(2)
    trained.send("d2", SPORT)
    store.documents.write_rescored(work, trained.served.classify(list(work.documents.values())))
    while rescore(store, trained.served):
        pass
    labels = [label for (label,) in trained.sql("SELECT label FROM results ORDER BY id")]
    assert labels == ["space", "space", "sport", "space", "space"]
    assert store.status().reclassifying is None
