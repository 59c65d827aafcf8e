import json
from urllib.parse import quote

import pytest

from lmstreamd.formats.limits import MAX_BATCH_RECORDS
from lmstreamd.messages import content_hash
from tests.daemon.web.site import serve
from tests.system.samples import FINANCE, SPACE, SPORT, catch_up, documents


def test_one_object_gets_one_result_and_nothing_is_stored(reader):
    result = reader.send_json("/v1/classify", {"id": "d1", "text": SPORT})

    assert list(result.pop("probabilities")) == ["sport", "finance"]
    assert result == {
        "id": "d1",
        "labels": ["sport"],
        "source": "model",
        "reason": None,
        "model_version": 1,
        "content_hash": content_hash(SPORT),
    }
    assert reader.get("/v1/documents/d1").status_code == 404


@pytest.mark.parametrize("count", [0, 1, 1000])
def test_an_array_gets_an_array_in_order(reader, count):
    results = reader.send_json("/v1/classify", documents(count))

    expected = [(f"d{n}", [("sport", "finance")[n % 2]]) for n in range(count)]
    assert [(result["id"], result["labels"]) for result in results] == expected


@pytest.mark.parametrize(("count", "kind"), [(1, "application/x-ndjson"), (3, "application/json")])
def test_json_lines_get_json_lines(reader, count, kind):
    body = "\r\n".join(map(json.dumps, documents(count)))

    answer = reader.post("/v1/classify", content=body, headers={"content-type": kind})

    assert answer.headers["content-type"] == "application/x-ndjson"
    assert [json.loads(line)["id"] for line in answer.iter_lines()] == ["d0", "d1", "d2"][:count]


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("text/plain", f"[1] {FINANCE}".encode()),
        ("text/html", f"<script>{SPORT * 9}</script><p>{FINANCE}".encode()),
        ("text/html; charset=utf-16le", f"<p>{FINANCE}".encode("utf-16le")),
    ],
)
def test_raw_pages_are_read_by_their_content_type(reader, kind, body):
    result = reader.post("/v1/classify?id=p", content=body, headers={"content-type": kind}).json()

    assert (result["id"], result["labels"]) == ("p", ["finance"])


def test_explanations_come_on_request(reader):
    result = reader.send_json("/v1/classify?explain=true", {"text": "a goal"})

    [evidence] = result["explanation"]
    assert evidence["ngram"] == "goal"
    assert evidence["contribution"] > 0


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("POST", "/v1/classify", b"", 422, "JSON"),
        ("POST", "/v1/classify", b"json failed to parse", 422, "JSON"),
        ("POST", "/v1/classify", b'{"body": "x"}', 422, "'text'"),
        ("POST", "/v1/classify?explain=perhaps", b'{"text": "x"}', 422, "explain"),
        ("POST", "/v1/documents", b'{"text": 7}', 422, "text"),
        ("POST", "/v1/documents", b"{}\n" * (MAX_BATCH_RECORDS + 1), 413, "10,000"),
        ("POST", "/v1/feedback", b'{"id": "d1"}', 422, "labels"),
        ("GET", "/v1/review?limit=0", None, 422, "limit"),
        ("GET", "/v1/documents/a%00b", None, 404, "No document"),
        ("GET", "/v1/classify", None, 405, "GET"),
        ("GET", "/v2/classify", None, 404, "/v2/classify"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_errors_name_their_cause(reader, method, path, body, status, cause):
    answer = reader.request(method, path, content=body)

    assert answer.status_code == status
    assert cause in answer.json()["error"]


def test_a_bad_document_is_refused_alone(taught):
    answer = taught.post("/v1/documents", json=[{"id": "a", "text": SPORT}, [], *documents(1)])

    first, refused, last = answer.json()
    assert answer.status_code == 422
    assert (first["id"], refused["index"], last["id"]) == ("a", 1, "d0")
    assert taught.get("/v1/documents/d0").json()["labels"] == ["sport"]


def test_bad_feedback_is_refused_alone(taught):
    good = {"id": "s", "text": SPACE, "labels": ["space"]}

    answer = taught.post("/v1/feedback", json=[{"id": "x"}, good])
    catch_up(taught.service)

    assert (answer.status_code, answer.json()["accepted"]) == (422, 1)
    assert [refusal["index"] for refusal in answer.json()["refused"]] == [0]
    assert taught.send_json("/v1/classify", {"text": SPACE})["labels"] == ["space"]


def test_a_document_is_stored_corrected_read_and_deleted(taught):
    url = "https://example.org/a/../b?c=1&d=%20#北京"
    path = f"/v1/documents/{quote(url, safe='')}"
    taught.send_json("/v1/documents", {"url": url, "text": SPORT, "metadata": {"depth": 2}})
    taught.teach({"id": url, "labels": ["finance"], "annotator": "desk"})

    found = taught.get(path).json()

    assert (found["id"], found["labels"], found["source"]) == (url, ["finance"], "human")
    assert (found["predicted_labels"], found["metadata"]) == (["sport"], {"depth": 2})
    assert [(e["annotator"], e["outcome"]) for e in found["feedback"]] == [("desk", "applied")]
    assert [taught.delete(path).status_code for _ in range(2)] == [204, 204]
    assert taught.get(path).status_code == 404


def test_an_id_with_a_line_break_names_no_other_document(taught):
    taught.send_json("/v1/documents", [{"id": id, "text": SPORT} for id in ("a", "a\n")])

    taught.delete("/v1/documents/a%0A")

    assert [taught.get(f"/v1/documents/{id}").status_code for id in ("a", "a%0A")] == [200, 404]


def test_json_that_calls_itself_plain_text_is_not_misread(reader):
    body, headers = json.dumps(documents(2)), {"content-type": "text/plain;charset=UTF-8"}

    answer = reader.post("/v1/documents", content=body, headers=headers)

    assert (answer.status_code, "application/json" in answer.text) == (415, True)


def test_documents_are_taken_before_there_is_a_model(site):
    assert site.send_json("/v1/documents", {"id": "d", "text": SPORT})["reason"] == "no_model"
    assert site.get("/readyz").json() == {"ok": True, "problems": []}

    site.teach()

    assert site.get("/v1/documents/d").json()["labels"] == ["sport"]
    assert site.get("/v1/status").json()["examples"] == 200


def test_the_review_queue_puts_the_least_certain_first(taught):
    taught.send_json("/v1/documents", [*documents(6), {"id": "torn", "text": "goal bank"}])

    queue = taught.get("/v1/review?limit=3&random_share=0").json()
    tasks = taught.get("/v1/review?limit=3&random_share=0&format=label-studio").json()

    assert (len(queue), queue[0]["id"]) == (3, "torn")
    assert [task["data"]["text"] for task in tasks] == [item["text"] for item in queue]


def test_an_outage_is_a_503_and_classifying_goes_on(postgres, postgres_url):
    with serve(postgres_url) as site:
        site.teach()
        postgres.stop()
        try:
            stored = site.post("/v1/documents", json={"text": SPORT})
            pages = [site.get(p, headers={"accept": "text/html"}) for p in ("/", "/results.csv")]
            classified = site.send_json("/v1/classify", {"text": SPORT})
            live = site.get("/healthz")
        finally:
            postgres.start()

        assert (stored.status_code, stored.headers["retry-after"]) == (503, "5")
        assert "database is unavailable" in stored.json()["error"]
        assert [page.status_code for page in pages] == [503, 503]
        assert (classified["labels"], live.status_code) == (["sport"], 200)
        assert site.post("/v1/documents", json={"text": SPORT}).status_code == 200


def test_readiness_says_why_it_fails(site):
    site.service.health.stopping.set()

    answer = site.get("/readyz")

    assert (answer.status_code, answer.json()) == (503, {"ok": False, "problems": ["stopping"]})
