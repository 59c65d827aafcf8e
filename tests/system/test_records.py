"""What becomes of each kind of Kafka record."""

import json

from tests.system.rig import eventually
from tests.system.samples import (
    FINANCE,
    SPACE,
    SPORT,
    count,
    documents,
    examples,
    label,
    train,
    wait_until_served,
)


def test_every_record_ends_as_a_result_a_deletion_or_a_dead_letter(rig):
    train(rig)
    replica = rig.start()
    good = documents(2)
    rig.send("documents", good[0], b"json failed to parse", b"[]", b"\xff", good[1], partition=0)
    rig.drain()
    assert rig.rows("SELECT id, label FROM results ORDER BY id") == [
        ("d0", "sport"),
        ("d1", "finance"),
    ]
    assert count(rig, "dead_letters") == 3

    rig.send("documents", None, key="d0", partition=0)
    rig.send("documents", None, b"")
    rig.send("feedback", b"{", {"id": "d1"})
    rig.drain()
    assert rig.rows("SELECT id FROM results") == [("d1",)]
    assert count(rig, "dead_letters") == 7
    assert [result and result["labels"] for id, result in rig.published() if id == "d0"] == [
        ["sport"],
        None,
    ]
    assert replica.metric("records_total", kind="dead_letter", via="kafka") == 7
    assert replica.metric("records_total", kind="deletion") == 1

    empty = [
        {"text": ""},
        {"text": "  "},
        {"html": "<script>goal()</script>"},
        {"text": "zzqx wwvy"},
    ]
    rig.send("documents", *({"id": f"empty{n}"} | body for n, body in enumerate(empty)))
    rig.send("documents", {"id": "long", "text": "goal " * 100_000})
    rig.drain()
    assert rig.rows("SELECT label, reason FROM results WHERE id LIKE 'empty%' ORDER BY id") == [
        *[(None, "empty")] * 3,
        (None, "unknown_words"),
    ]
    assert label(rig, "long") == "sport"

    results, letters, events = count(rig), count(rig, "dead_letters"), count(rig, "feedback")
    poisons = ["a\0b", "a\ud83db"]
    for number, poison in enumerate(poisons):
        fields = [
            {"text": poison},
            {"title": poison},
            {"metadata": {poison: poison}},
            {"url": poison},
        ]
        bodies = [{"id": f"p{number}{n}", "text": SPORT} | x for n, x in enumerate(fields)]
        bodies.append({"id": f"p{number}{poison}", "text": SPORT})
        rig.send("documents", *map(json.dumps, bodies), poison.encode(errors="surrogatepass"))
        rig.send("feedback", json.dumps({"id": f"f{number}", "text": SPORT, "labels": [poison]}))
    rig.send("documents", {"id": "after", "text": FINANCE})
    rig.drain()
    after = count(rig) + count(rig, "dead_letters") + count(rig, "feedback")
    assert after - (results + letters + events) == 7 * len(poisons) + 1
    assert label(rig, "after") == "finance"
    assert replica.stop() == 0


def test_a_daemon_that_starts_with_nothing_learns_as_it_runs(rig):
    replica = rig.start()
    assert replica.get("/readyz").status_code == 200
    rig.send("documents", *documents(10))
    rig.drain()
    assert rig.rows("SELECT DISTINCT label, reason FROM results") == [(None, "no_model")]

    replica.post("/v1/feedback", examples())
    eventually(lambda: (label(rig, "d0"), label(rig, "d1")) == ("sport", "finance"))
    eventually(lambda: dict(rig.published())["d1"]["labels"] == ["finance"])

    rig.send("feedback", {"id": "d0", "labels": ["finance"]})
    eventually(lambda: dict(rig.published())["d0"]["source"] == "human")
    rig.send("documents", {"id": "d0", "text": f"{SPORT} {SPORT}"})
    rig.drain()
    assert rig.rows("SELECT label, source FROM results WHERE id = 'd0'") == [("finance", "human")]
    assert dict(rig.published())["d0"]["labels"] == ["finance"]
    assert replica.metric("feedback_scored_total", correct="false", sample="other") == 1

    rig.send("feedback", {"id": "s1", "text": SPACE, "labels": ["space"]})
    wait_until_served(replica, SPACE, "space")
    assert replica.metric("feedback_to_model_seconds_count") >= 1
    rig.send("feedback", {"id": "s1", "retract": True})
    eventually(
        lambda: "space" not in replica.post("/v1/classify", {"text": SPORT})["probabilities"]
    )

    replica.post("/v1/documents", {"id": "posted", "text": FINANCE})
    assert eventually(lambda: dict(rig.published()).get("posted"))["labels"] == ["finance"]
    assert replica.metric("job_failures_total") == 0


def test_every_codec_is_read_and_an_aborted_transaction_is_not(sqlite_rig):
    rig = sqlite_rig
    train(rig)
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        rig.producer = rig.new_producer(**{"compression.type": codec})
        rig.send("documents", {"id": codec, "text": f"{SPORT} " * 500})
    rig.send("documents", {"id": "large", "text": f"{SPORT} " * 400_000})
    rig.send(
        "documents", f"<p>{FINANCE}".encode(), key="raw", headers={"content-type": "text/html"}
    )
    rig.producer = rig.new_producer(**{"transactional.id": rig.group})
    rig.producer.init_transactions()
    for id, end in (("aborted", "abort_transaction"), ("committed", "commit_transaction")):
        rig.producer.begin_transaction()
        rig.send("documents", {"id": id, "text": SPORT}, partition=0)
        getattr(rig.producer, end)()
    rig.start()
    eventually(lambda: count(rig) >= 7)
    sport = ("gzip", "snappy", "lz4", "zstd", "large", "committed")
    expected = dict.fromkeys(sport, "sport") | {"raw": "finance"}
    assert dict(rig.rows("SELECT id, label FROM results")) == expected


def test_replaying_the_topics_changes_nothing_but_publishes_again(rig):
    train(rig)
    rig.send("documents", *documents(20), {"id": "d0", "text": FINANCE}, b"bad")
    rig.send("documents", None, key="d1")
    rig.send("feedback", {"id": "f", "text": SPORT, "labels": ["sport"]})

    def consume():
        replica = rig.start("--role", "worker", kafka__group_id=f"{rig.group}-{len(rig.replicas)}")
        eventually(lambda: replica.metric("records_total", via="kafka") == 24)
        assert replica.stop() == 0
        views = ("results", "feedback", "dead_letters")
        return [sorted(rig.rows(f"SELECT * FROM {view}"), key=repr) for view in views]

    rows, first = consume(), rig.published()
    assert consume() == rows
    assert len(rig.published()) >= len(first) + 20
    assert dict(rig.published()) == dict(first)
    assert (label(rig, "d0"), label(rig, "d1")) == ("finance", None)


def test_a_recreated_topic_still_replaces_documents(sqlite_rig, broker):
    rig = sqlite_rig
    train(rig)
    replica = rig.start(kafka__client__metadata_max_age_ms=500)
    rig.send("documents", *[{"id": "d", "text": SPORT}] * 5)
    rig.drain()
    topic, admin = rig.topics["documents"], broker.admin()
    admin.delete_topics([topic])[topic].result()
    eventually(lambda: topic not in str(replica.events("partitions assigned")[-1]))
    broker.create_topics(topic)
    rig.producer = rig.new_producer()
    rig.send("documents", {"id": "d", "text": FINANCE})
    eventually(lambda: label(rig, "d") == "finance")


def test_dead_letters_can_be_replayed_under_mended_settings(sqlite_rig):
    rig = sqlite_rig
    train(rig)
    rig.start()
    rig.send("documents", {"id": "d", "story": SPORT}, b"hopeless")
    rig.drain()
    rig.command("dead-letters", "replay", check=False, fields__text="story")
    assert label(rig, "d") == "sport"
    assert eventually(rig.published)[0][1]["labels"] == ["sport"]
