"""Input that has broken other classifiers, taken through decoding, scoring and each database."""

import json

from lmstreamd.store.batch import Position
from tests.system.samples import SPORT


def consume(service, kind, *values):
    records = [
        (kind, Position(topic=kind, partition=0, offset=offset, timestamp=1), None, value, ())
        for offset, value in enumerate(values)
    ]
    service.intake.records(records)


def test_a_document_with_nothing_to_go_on_has_a_reason_and_no_label(client, sql):
    bodies = [
        {"text": ""},
        {"text": "  "},
        {"html": "<script>goal</script>"},
        {"text": "zzqx wwvy"},
    ]
    client.post("/v1/documents", json=[{"id": n} | x for n, x in enumerate(bodies)])
    assert sql("SELECT label, reason FROM results ORDER BY id") == [
        *[(None, "empty")] * 3,
        (None, "unknown_words"),
    ]


def test_one_word_many_times_has_a_finite_probability(client, sql):
    result = client.post("/v1/documents", json={"text": "goal " * 100_000}).json()
    assert sql("SELECT label FROM results") == [("sport",)]
    assert all(0 <= share <= 1 for share in result["probabilities"].values())


def test_bad_records_between_good_ones_become_dead_letters(client, service, sql):
    good = [json.dumps({"id": id, "text": SPORT}).encode() for id in "ab"]
    consume(service, "document", good[0], b"json failed to parse", b"[]", b"\xff", good[1])
    assert sql("SELECT id, label FROM results ORDER BY id") == [("a", "sport"), ("b", "sport")]
    assert sql("SELECT count(*) FROM dead_letters") == [(3,)]


def test_nul_and_half_a_pair_are_stored_cleaned_or_refused_alone(client, service, sql, sizes):
    bad, cleaned = "a\0b\ud83d", "a\ufffdb\ufffd"
    document = dict.fromkeys(("id", "title", "url"), bad) | {"text": f"{SPORT} {bad}"}
    values = [document | {"metadata": {bad: [bad]}}, {bad: bad}, {"id": "z", "text": SPORT}]
    consume(service, "document", *(json.dumps(value).encode() for value in values), b"{\0")
    votes = [{"id": bad, "labels": [bad], "annotator": bad}, {"id": "z", "labels": [], "at": bad}]
    consume(service, "feedback", *(json.dumps(vote).encode() for vote in votes))

    assert sizes()[cleaned] == 1
    rows = sql("SELECT id, title, url, label FROM results ORDER BY id")
    assert rows == [(cleaned,) * 4, ("z", None, None, "sport")]
    assert client.get(f"/v1/documents/{cleaned}").json()["metadata"] == {cleaned: [cleaned]}
    assert sql("SELECT count(*) FROM dead_letters") == [(3,)]


def test_a_long_url_serves_as_an_id(client, sql):
    url = "https://a.example/?" + "&".join(f"{n**7:x}" for n in range(600))
    for _ in range(2):
        client.post("/v1/documents", json={"url": url, "text": SPORT}).raise_for_status()
    assert sql("SELECT id FROM results") == [(url,)]


def test_spellings_that_differ_in_case_or_space_are_one_class(client, sizes):
    spellings = ["Straße 体育", " STRASSE 体育", "strasse 体育\t"]
    votes = [{"id": n, "text": "road", "labels": [x]} for n, x in enumerate(spellings)]
    client.post("/v1/feedback", json=votes)
    assert sizes() == {"finance": 100, "sport": 100, "Straße 体育": 3}
