import csv
import io
import json
from datetime import UTC, datetime, timedelta

import pytest

from lmstreamd.store.batch import Position
from tests.daemon.web.site import serve
from tests.system.samples import FINANCE, SPACE, SPORT, catch_up, documents

PAGES = ["/", "/review", "/results", "/classes", "/models", "/dead-letters", "/try"]


def vote(site, page, **fields):
    seen = page.attribute("value", name="content_hash")
    return site.submit(page.attribute("action", id="ballot"), content_hash=seen, **fields)


def test_an_empty_store_says_what_to_do_next(site):
    texts = [site.open(path).text for path in PAGES]

    expected = ["What to do next", "Nothing to review", "No results yet", "No classes yet"]
    expected += ["No model yet", "No dead letters", "No text yet"]
    assert [words for words, text in zip(expected, texts, strict=True) if words in text] == expected


def test_pages_use_nothing_from_outside_and_forbid_it(reader):
    for path in PAGES:
        page = reader.open(path)
        assets = page.values("link", "href") + page.values("script", "src")

        assert "default-src 'none'" in reader.get(path).headers["content-security-policy"]
        assert all(asset.startswith("/static/") for asset in assets)
        assert [reader.get(asset).status_code for asset in assets] == [200] * 3


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/nowhere", 404),
        ("/document?id=%00", 404),
        ("/class?name=absent", 404),
        ("/models/compare?before=1&after=99", 404),
        ("/results?since=yesterday", 422),
        ("/results?since=0001-01-01T00:00%2B09:00", 422),
        (f"/dead-letters?before={2**64}", 422),
    ],
)
def test_a_wrong_address_gets_an_error_page(reader, path, status):
    answer = reader.get(path, headers={"accept": "text/html"})

    assert (answer.status_code, 'role="alert"' in answer.text) == (status, True)


def test_the_overview_charts_traffic_accuracy_and_lag(taught):
    taught.send_json("/v1/documents", documents(4))
    taught.teach({"id": "d0", "labels": ["sport"]}, {"id": "d1", "labels": ["sport"]})
    taught.service.store.activity.record_lag("a", 1000)

    for period in "hour", "day", "week", "month":
        text = taught.open("/", period=period).text

        assert f"Classified 4 in the last {period}" in text
        assert "Live accuracy 50% on 2 documents" in text
        assert "finance: 50% sport: 50%" in text
        assert "records behind: 1k" in text


def test_results_are_filtered(taught):
    others = [{"id": "torn", "text": "goal bank"}, {"id": "blank", "text": ""}]
    taught.send_json("/v1/documents", documents(4) + others)
    taught.delete("/v1/documents/d3")
    taught.teach({"id": "d0", "labels": ["sport", "finance"]})
    tomorrow = f"{datetime.now(UTC) + timedelta(days=1):%Y-%m-%dT%H:%M}"

    def listed(**query):
        return set(taught.open("/results", **query).documents)

    assert listed() == listed(until=tomorrow, since="") == {"d0", "d1", "d2", "torn", "blank"}
    assert listed(label="finance") - {"torn"} == {"d0", "d1"}
    assert listed(source="human") == listed(source="human", label="finance") == {"d0"}
    assert listed(source="model", confidence="high") == {"d1", "d2"}
    assert listed(source="none") == {"blank"}
    assert listed(since=tomorrow) == listed(source="human", confidence="low") == set()


def test_paging_shows_each_result_once_and_newest_first(taught):
    taught.send_json("/v1/documents", documents(70, "old"))
    taught.send_json("/v1/documents", documents(60, "new"))

    seen, path = [], "/results?source=model"
    while path:
        page = taught.open(path)
        seen += page.documents
        path = page.attribute("href", rel="next")

    assert seen == [x["id"] for x in reversed(documents(70, "old") + documents(60, "new"))]


def test_the_export_holds_every_match_and_no_formula(taught):
    taught.send_json("/v1/documents", documents(4100))
    taught.send_json("/v1/documents", {"id": "=1+1", "title": '@x;-2,"北京"', "text": SPORT})

    answer = taught.get("/results.csv?label=sport")

    rows = list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"))))
    assert len({row["id"] for row in rows}) == len(rows) == 2051
    assert (rows[0]["id"], rows[0]["title"]) == ("'=1+1", "'@x;'-2,\"北京\"")


def test_review_moves_on_after_a_vote_and_undo_brings_the_document_back(taught):
    taught.send_json("/v1/documents", [{"id": "torn", "text": "goal bank"}, *documents(1)])
    first = taught.open("/review", id="torn")

    second = vote(taught, first, label="sport", other=" Space ", annotator="desk")
    catch_up(taught.service)

    assert "Saved torn as Space" in second.text
    assert second.documents == ["torn", "d0"]
    assert taught.get("/v1/documents/torn").json()["labels"] == ["Space"]

    again = taught.submit(*second.values("form", "action", "/review/undo"))
    catch_up(taught.service)

    found = taught.get("/v1/documents/torn").json()
    assert again.documents == ["torn"]
    assert (found["source"], found["feedback"][0]["annotator"]) == ("model", "desk")
    assert taught.service.served.current.model.classes == ("finance", "sport")


def test_skipping_goes_through_the_whole_queue(taught):
    taught.send_json("/v1/documents", documents(14))

    seen, page = [], taught.open("/review")
    while page.documents:
        seen += page.documents
        page = taught.open(page.attribute("href", **{"data-key": "s"}))

    assert sorted(seen) == sorted(document["id"] for document in documents(14))


def test_one_review_in_five_is_drawn_at_random(taught):
    taught.send_json("/v1/documents", documents(40))

    drawn, page = [], taught.open("/review")
    for _ in range(10):
        drawn.append("drawn at random" in page.text)
        page = vote(taught, page, label="sport")

    assert drawn == [False, False, False, False, True] * 2


def test_a_vote_never_lands_on_text_that_was_not_shown(taught):
    taught.send_json("/v1/documents", {"id": "d", "text": SPORT})
    page = taught.open("/document", id="d")
    taught.send_json("/v1/documents", {"id": "d", "text": FINANCE})

    seen = {"content_hash": page.attribute("value", name="content_hash"), "label": "sport"}
    answer = taught.post("/document?id=d", data=seen)

    assert answer.status_code == 409
    assert taught.get("/v1/documents/d").json()["feedback"] == []


def test_a_mislabelled_example_is_listed_and_can_be_mended(taught):
    varied = [
        {"id": f"{label}{n}", "text": f"{text} w{n}", "labels": [label]}
        for label, text in (("sport", SPORT), ("finance", FINANCE))
        for n in range(30)
    ]
    taught.teach(*varied, {"id": "wrong", "text": f"{FINANCE} bank", "labels": ["sport"]})

    listing, sport = taught.open("/classes"), taught.open("/class", name="sport")

    assert "sport 131" in listing.text
    assert "goal" in sport.text
    assert listing.documents == sport.documents == ["wrong"]

    vote(taught, taught.open("/document", id="wrong"), label="finance")
    catch_up(taught.service)

    assert taught.open("/classes").documents == []


def test_models_are_compared_rolled_back_and_unpinned(taught):
    def served():
        taught.service.served.swap()
        return taught.send_json("/v1/classify", {"text": SPACE})["model_version"]

    taught.teach({"id": "s", "text": SPACE, "labels": ["space"]})

    assert "space new" in taught.open("/models/compare", before=1, after=2).text
    assert "Version 1 is pinned" in taught.submit("/models/1/serve").text
    assert served() == 1
    assert "is pinned" not in taught.submit("/models/unpin").text
    assert served() == 2


def test_dead_letters_are_shown_and_replayed_once_the_mapping_is_mended(database_url):
    values = [json.dumps({"id": "d", "story": SPORT}).encode(), b"\xff\x00<b>", None]
    with serve(database_url) as site:
        site.service.intake.records(
            [("document", Position("t", 0, n, 1), None, x, ()) for n, x in enumerate(values)]
        )
        page = site.open("/dead-letters")
        assert r"\xff\x00<b>" in page.text
        oldest = page.values("form", "action", "/dead-letters/replay?")[-1]
        assert "0 records went in, and 1 was refused again" in site.submit(oldest).text

    with serve(database_url, fields={"text": "story"}) as site:
        assert "1 record went in, and 2 were refused" in site.submit("/dead-letters/replay").text
        assert site.open("/results").documents == ["d"]


def test_try_reads_html_and_marks_the_deciding_words(reader):
    page = reader.submit("/try", kind="html", text=f"<style>{FINANCE}</style><p>one goal</p>")

    assert "What the model read one goal The model's answer version 1 sport" in page.text
    assert page.values("mark", "class") == ["strong"]
