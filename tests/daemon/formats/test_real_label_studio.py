"""Opt-in: set LMSTREAM_TEST_LABEL_STUDIO to a `label-studio` in an environment of its own."""

import json
import os

import httpx
import pytest

from tests.daemon.formats.studio import chosen, label_studio
from tests.daemon.formats.test_label_studio import BEFORE, SETUP
from tests.system.rig import Rig, eventually
from tests.system.samples import FINANCE, SPORT, train

PROGRAM = os.environ.get("LMSTREAM_TEST_LABEL_STUDIO")
TOKEN = "a-token-for-this-test-alone"

pytestmark = pytest.mark.skipif(not PROGRAM, reason=__doc__)


def test_label_studio_shows_predictions_and_its_annotations_change_the_counts(tmp_path, sqlite_url):
    with (
        Rig(tmp_path, sqlite_url, http__token=TOKEN) as rig,
        label_studio(PROGRAM, tmp_path) as api,
    ):
        train(rig)
        replica = rig.start()

        def counts():
            return sorted(rig.rows("SELECT * FROM class_terms"))

        def wait_for(sizes):
            eventually(lambda: dict(rig.rows("SELECT class, documents FROM classes")) == sizes)

        before = counts()
        project = api("POST", "/projects/", {"title": "Topics", "label_config": SETUP["schema"]})
        url = replica.url.replace("://", f"://lmstream:{TOKEN}@") + "/label-studio"
        backend = api("POST", "/ml/", {"project": project["id"], "title": "lmstream", "url": url})
        assert backend["state"] == "CO"

        def add_tasks(tasks):
            path = f"/projects/{project['id']}/import?return_task_ids=true"
            return api("POST", path, tasks)["task_ids"]

        (task,) = add_tasks([{"data": {"body": f"{SPORT} tonight", "doc_id": "d1"}}])
        everything = {"selectedItems": {"all": True, "excluded": []}}
        api(
            "POST", f"/dm/actions?id=retrieve_tasks_predictions&project={project['id']}", everything
        )
        (prediction,) = api("GET", f"/tasks/{task}/")["predictions"]
        assert prediction["result"] == chosen("Sport")["result"]
        assert prediction["score"] > 0.5
        shown = api("GET", f"/projects/{project['id']}/next/")  # what the labelling page opens
        assert [x["result"] for x in shown["predictions"]] == [prediction["result"]]

        annotation = api("POST", f"/tasks/{task}/annotations/", chosen("Finance"))["id"]
        wait_for(BEFORE | {"finance": 101})
        api("PATCH", f"/annotations/{annotation}/", chosen("Real Estate"))
        wait_for(BEFORE | {"Real Estate": 1})
        api("DELETE", f"/annotations/{annotation}/")
        wait_for(BEFORE)
        assert counts() == before

        # The review queue's tasks go in as they are, under the configuration made for them.
        documents = url.replace("/label-studio", "/v1/documents")
        httpx.post(documents, json={"text": FINANCE}, trust_env=False).raise_for_status()
        config = rig.command("review", "--format", "label-studio-config").stdout
        project = api("POST", "/projects/", {"title": "Review", "label_config": config})
        (task,) = add_tasks(json.loads(rig.command("review", "--format", "label-studio").stdout))
        (prediction,) = api("GET", f"/tasks/{task}/")["predictions"]
        assert prediction["result"][0]["value"] == {"choices": ["finance"]}

        assert replica.stop() == 0
        for kept in [replica.log, *tmp_path.glob("lmstream.db*")]:
            assert api.token.encode() not in kept.read_bytes()
            assert TOKEN.encode() not in kept.read_bytes()
