import json
from contextlib import closing

import pytest

from lmstreamd.messages import Document
from lmstreamd.service import Service
from lmstreamd.settings import Settings
from lmstreamd.store.batch import Position


def record(offset, value):
    return ("document", Position("documents", 0, offset, 1000), None, value, ())


@pytest.fixture
def service(database_url):
    with closing(Service.open(Settings(database_url=database_url))) as opened:
        yield opened


def test_a_value_that_the_database_refuses_becomes_a_dead_letter_alone(postgres_url):
    with closing(Service.open(Settings(database_url=postgres_url))) as service:
        rule = "ALTER TABLE documents ADD CHECK (1 / (CASE id WHEN 'd5' THEN 0 ELSE 1 END) = 1)"
        service.store.database.write(lambda connection: connection.exec_driver_sql(rule))
        values = [json.dumps({"id": f"d{n}", "text": "goal"}).encode() for n in range(9)]
        current, refused = service.intake.records([record(*pair) for pair in enumerate(values)])
        assert sorted(current) == [f"d{n}" for n in range(9) if n != 5]
        assert [letter.value for letter in refused] == [values[5]]
        assert [letter.value for _, letter in service.store.dead_letters.find()] == [values[5]]


def test_replay_takes_what_now_decodes_and_keeps_the_rest(service):
    service.intake.records([record(0, b'{"id": "d", "story": "goal"}'), record(1, b"hopeless")])
    assert service.intake.replay() == (0, 2)
    url = service.settings.database_url
    with closing(Service.open(Settings(database_url=url, fields={"text": "story"}))) as mended:
        assert mended.intake.replay() == (1, 1)
    assert service.store.documents.current(["d"])["d"].reason == "no_model"
    assert [letter.value for _, letter in service.store.dead_letters.find()] == [b"hopeless"]


def test_a_document_sent_after_its_erasure_is_answered_but_not_stored(service):
    service.store.labels.erase("d")
    [result] = service.intake.documents([Document("d", "goal", "hash")])
    assert (result.labels, result.reason) == ([], "erased")
    assert service.store.documents.current(["d"]) == {"d": None}
