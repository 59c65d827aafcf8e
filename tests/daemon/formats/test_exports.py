import shutil
from pathlib import Path

import pytest

from lmstreamd.formats.mapping import FieldMapping
from lmstreamd.messages import content_hash

LABEL_STUDIO = Path(__file__).parent / "samples" / "label-studio-export.json"
DOCCANO = [
    {"id": 4, "text": "flat to rent", "label": ["Real Estate"], "Comments": []},
    {"id": 5, "text": "not seen yet", "label": [], "Comments": []},
    {"id": "d1", "text": "club shares", "label": ["sport", "finance"], "Comments": []},
]
ARGILLA = {
    "id": "d1",
    "fields": {"article": "flat to rent"},
    "metadata": {},
    "suggestions": {"topic": {"value": "sport", "score": 0.6, "agent": "a model"}},
    "responses": {"topic": [{"value": "Real Estate", "user_id": "u1"}]},
    "_server_id": "0b1e",
}
FLAT = ("d1", "flat to rent", ("Real Estate",))


def binary(label, answer, text="club shares"):
    return {"text": text, "label": label, "answer": answer, "_input_hash": -5, "meta": {"id": "d1"}}


def test_doccano_in_its_zip_has_a_vote_for_each_annotator(write, reader, votes):
    write("export/first.jsonl", DOCCANO)
    write("export/second.jsonl", DOCCANO[:1])
    found = reader().feedback([shutil.make_archive("export", "zip", "export")])
    assert sorted((x.id, x.annotator, x.labels) for x in found) == [
        ("d1", "doccano:first", ("sport", "finance")),
        ("doccano:4", "doccano:first", ("Real Estate",)),
        ("doccano:4", "doccano:second", ("Real Estate",)),
    ]


def test_doccano_tables_join_labels_with_a_hash(write, votes):
    path = write("all.csv", "id,text,label,Comments\n4,club shares,sport#finance,\n5,unseen,,\n")
    assert votes(path) == [("doccano:4", "club shares", ("sport", "finance"))]


def test_a_prodigy_reject_is_not_a_label(write, votes):
    assert votes(write("a.jsonl", [binary("sport", "reject"), binary("sport", "ignore")])) == []


def test_prodigy_binary_answers_add_up(write, reader):
    answers = [("sport", "accept"), ("space", "reject"), ("finance", "accept")]
    answers += [("sport", "reject"), ("finance", "reject")]
    found = reader().feedback([write("a.jsonl", [binary(*answer) for answer in answers])])
    assert [(x.labels, x.retract) for x in found] == [
        (("sport",), False),
        (("sport", "finance"), False),
        (("finance",), False),
        ((), True),
    ]


def test_prodigy_choices(write, votes):
    options = [{"id": 1, "text": "sport"}, {"id": "FIN", "text": "Money"}]
    task = {"text": "club", "options": options, "accept": [1, "FIN"], "_input_hash": 3}
    path = write("a.jsonl", [task | {"answer": "accept"}, task | {"answer": "reject"}, task])
    assert votes(path) == [(content_hash("club"), "club", ("sport", "FIN"))]


def test_argilla_responses_count_and_its_suggestions_and_drafts_do_not(write, votes, reports):
    flat = {
        "id": "d1",
        "text": "flat to rent",
        "topic.responses": ["Real Estate", "finance"],
        "topic.responses.users": ["u1", "u2"],
        "topic.responses.status": ["submitted", "draft"],
        "topic.suggestion": "sport",
    }
    unanswered = [ARGILLA | {"responses": {}}, flat | {"topic.responses": None}]
    assert (votes(write("a.jsonl", [ARGILLA, flat, *unanswered])), reports) == ([FLAT] * 2, [])


def test_one_of_several_questions_must_be_named(write, votes, reports):
    responses = ARGILLA["responses"] | {"tone": [{"value": "calm", "user_id": "u1"}]}
    path = write("a.jsonl", [ARGILLA | {"responses": responses}])
    assert votes(path) == []
    assert "'topic', 'tone', with --labels-field" in reports[0]
    assert votes(path, fields=FieldMapping(labels="topic")) == [FLAT]


def test_a_real_label_studio_export(reader, reports):
    found = reader().feedback([LABEL_STUDIO])
    assert [(x.id, x.text, x.labels, x.retract, x.annotation) for x in found] == [
        (*FLAT, False, "label-studio:1:1"),
        ("d2", None, (), True, "label-studio:1:2"),
        ("d3", "bank stock rate", ("Finance",), False, "label-studio:1:3"),
    ]
    assert reports == []


def test_label_studio_predictions_drafts_and_rejected_work_teach_nothing(write, reader):
    region = {"from_name": "a", "type": "taxonomy", "value": {"taxonomy": [["Sport", "Golf"]]}}
    work = {"result": [region], "completed_by": {"email": "tester@example.org"}}
    tasks = [
        {"data": {"text": "a"}, "predictions": [work], "drafts": [work], "annotations": []},
        {"data": {"text": "b"}, "annotations": [work | {"reviews": [{"accepted": False}]}]},
        {"data": {"text": "c"}, "annotations": [work]},
    ]
    assert reader().examples([write("a.jsonl", tasks)]) == (["c"], [("Sport / Golf",)])


@pytest.mark.parametrize(
    "export",
    [LABEL_STUDIO, DOCCANO, [ARGILLA], [binary("sport", "accept"), binary("finance", "accept")]],
    ids=["Label Studio", "doccano", "Argilla", "Prodigy"],
)
def test_importing_twice_undoes_no_correction(export, command, write, service, sizes, database_url):
    path = str(export) if isinstance(export, Path) else write("export.jsonl", export)
    assert command("learn", path, url=database_url).exit_code == 0
    service.intake.feedback([service.decoder.feedback(b'{"id": "d1", "labels": ["space"]}')])
    corrected = sizes()
    service.learner.release()
    assert "Added 0" in command("learn", path, url=database_url).stdout
    assert sizes() == corrected
    assert corrected["space"] == 1
