"""Requests that Label Studio 1.23 really sent, with secrets scrubbed and the year set back."""

import json
from pathlib import Path

import pytest

from lmstreamd.formats.tools.label_studio_config import Control
from lmstreamd.messages import RecordError

SAMPLE = Path(__file__).parent / "samples" / "label-studio-requests.jsonl"
REQUESTS = [json.loads(line) for line in SAMPLE.read_text().splitlines()]
SETUP, _, PREDICT, CREATED, UPDATED, SKIPPED, _, DELETED, IN_BULK, _, ALL_DELETED = (
    request["body"] for request in REQUESTS
)
BEFORE = {"finance": 100, "sport": 100}


@pytest.fixture
def send(client, sizes):
    """Deliver webhooks, and give the sizes of the classes afterwards."""

    def send(*payloads):
        for payload in payloads:
            client.post("/label-studio/webhook", json=payload).raise_for_status()
        return sizes()

    return send


def test_predictions_come_in_order_and_in_the_projects_spelling(client):
    assert client.get("/label-studio/health").json()["status"] == "UP"
    version = client.post("/label-studio/setup", json=SETUP).json()["model_version"]
    tasks = [*sorted(PREDICT["tasks"], key=lambda task: task["id"]), {"data": {"a": 1, "b": 2}}]
    answer = client.post("/label-studio/predict", json=PREDICT | {"tasks": tasks})
    unknown, sport, finance, unreadable = answer.json()["results"]
    region = {"from_name": "topic", "to_name": "page", "type": "choices"}
    assert sport["result"] == [region | {"value": {"choices": ["Sport"]}}]
    assert finance["result"] == [region | {"value": {"choices": ["Finance"]}}]
    assert sport["score"] > 0.5
    assert unknown == unreadable == {"model_version": version, "score": 0, "result": []}


def test_the_model_version_changes_with_a_swap(client, send):
    before = client.post("/label-studio/setup", json=SETUP).json()
    send(CREATED)
    assert client.post("/label-studio/setup", json=SETUP).json() != before


def test_an_annotation_is_made_changed_and_deleted_for_good(send):
    assert send(CREATED) == BEFORE | {"finance": 101}
    assert send(UPDATED) == BEFORE | {"Real Estate": 1}
    assert send(DELETED) == BEFORE
    assert send(CREATED, UPDATED) == BEFORE


def test_the_order_of_delivery_does_not_matter(send):
    assert send(UPDATED, CREATED) == BEFORE | {"Real Estate": 1}
    assert send(ALL_DELETED, IN_BULK) == BEFORE | {"Real Estate": 1}


def test_a_skip_is_no_label_and_withdraws_an_earlier_one(send):
    assert send(SKIPPED) == BEFORE
    skipped = UPDATED | {"annotation": UPDATED["annotation"] | {"was_cancelled": True}}
    assert send(CREATED, skipped) == BEFORE


def test_annotations_made_in_bulk_count(send):
    assert send(SKIPPED, IN_BULK) == BEFORE | {"sport": 101}


def test_no_secret_is_stored_logged_or_echoed(client, sql, capfd):
    seen = [client.post(request["path"], json=request["body"]).text for request in REQUESTS]
    broken = CREATED | {"task": {"id": 1, "data": {}}, "project": SETUP | CREATED["project"]}
    refused = client.post("/label-studio/webhook", json=broken)
    assert refused.status_code == 422
    assert "SCRUBBED" in SAMPLE.read_text()
    assert "SCRUBBED" not in str([seen, refused.text, sql("SELECT * FROM ledger")])
    assert "SCRUBBED" not in str(capfd.readouterr())


def test_a_webhook_with_no_payload_says_what_to_turn_on(client):
    answer = client.post("/label-studio/webhook", json={"action": "ANNOTATION_CREATED"})
    assert "Send payload" in answer.json()["error"]


def test_a_taxonomy_about_a_page():
    control = Control.of(
        '<View><HyperText name="p" value="$page"/><Taxonomy name="t" toName="p">'
        '<Choice value="Sport"><Choice value="Golf"/></Choice></Taxonomy></View>'
    )
    prediction = control.prediction(["space", "sport / golf"], {"sport / golf": 0.7}, 3)
    assert control.mapping.html == "page"
    assert prediction["result"][0]["value"] == {"taxonomy": [["Sport", "Golf"]]}
    assert prediction["score"] == 0.7


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("<View>", "not XML"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><View/>', "entities"),
        ('<View><Image name="i"/><Choices name="c" toName="i"/></View>', "no Choices about a Text"),
        ('<View><Text name="t" valueType="url"/><Choices toName="t"/></View>', "fetches nothing"),
    ],
)
def test_a_configuration_that_cannot_be_served_is_refused(config, cause):
    with pytest.raises(RecordError, match=cause):
        Control.of(config)
