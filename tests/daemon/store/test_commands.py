import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lmstream import Model
from lmstreamd.learning.rescoring import rescore
from lmstreamd.store.batch import Batch, DeadLetter
from tests.daemon.store.rig import FINANCE, SPACE, SPORT, position, wait_for


def write_examples(name, **texts):
    lines = [
        json.dumps({"id": f"{label}{n}", "text": text, "labels": [label]})
        for label, text in texts.items()
        for n in range(5)
    ]
    Path(name).write_text("\n".join(lines))
    return name


@pytest.fixture
def learnt(lmstream, rig):
    """A store that `lmstream learn` has filled, with no daemon running."""
    lmstream("learn", write_examples("train.jsonl", sport=SPORT, finance=FINANCE))
    rig.served.swap()
    return rig


def test_an_empty_store_says_what_to_do(lmstream):
    assert "lmstream learn" in lmstream("status")
    assert "already" in lmstream("db", "upgrade")
    assert "0 examples" in lmstream("db", "verify")
    assert lmstream("feedback", "export") == ""
    for command in (["models", "show"], ["models", "export", "m"], ["reclassify"]):
        assert "lmstream learn" in lmstream(*command, status=1)
    assert "no earlier model" in lmstream("models", "rollback", status=1)
    assert "no model version 7" in lmstream("models", "show", 7, status=1)


def test_learning_twice_changes_nothing(lmstream, learnt):
    assert learnt.predict(SPORT) == ["sport"]
    again = json.loads(lmstream("learn", "train.jsonl", "--json"))
    assert (again["added"], again["unchanged"], again["model_version"]) == (0, 10, 1)
    status = json.loads(lmstream("status", "--json"))
    assert (status["examples"], status["classes"], status["learner"]) == (10, 2, None)


def test_learn_reports_what_it_could_not_learn(lmstream, learnt):
    Path("odd.jsonl").write_text(
        '{"id": "a", "text": "rocket", "labels": ["space"]}\n{"id": "b", "labels": ["x"]}\n{oops\n'
    )
    output = lmstream("learn", "odd.jsonl", status=1)
    assert "odd.jsonl:3" in output
    assert "Did not learn 1 (waiting)" in output
    assert "11 examples of 3 classes" in output


def test_learn_leaves_the_work_to_a_running_daemon(lmstream, trained):
    with ThreadPoolExecutor(1) as pool:
        command = pool.submit(lmstream, "learn", write_examples("more.jsonl", space=SPACE))
        wait_for(lambda: trained.publish() or command.done())
        assert "Model 2 is served" in command.result(60)
    assert trained.predict(SPACE) == ["space"]


def test_other_commands_keep_the_options_that_the_store_was_given(lmstream, learnt):
    lmstream("learn", "train.jsonl", "--order", 1)
    lmstream("erase", "sport0")
    learnt.served.swap()
    assert learnt.served.current.model.options.order == 1


@pytest.mark.parametrize(
    ("damage", "finding"),
    [
        ("UPDATE cell_counts SET occurrences = 99", "term in a class: 10"),
        ("UPDATE term_counts SET documents = 1 WHERE text = 'goal'", "in the collection: 1"),
        ("DELETE FROM term_counts WHERE text = 'goal'", "collection lacks"),
        ("UPDATE class_counts SET tokens = 1", "number of tokens: 2"),
        ("INSERT INTO term_counts VALUES (0, 1, 0, 0, 0, 0, '')", "rows of zeros"),
    ],
)
def test_verify_finds_damage_and_repairs_it(lmstream, learnt, damage, finding):
    learnt.execute(damage)
    assert finding in lmstream("db", "verify", status=1)
    lmstream("db", "verify", "--repair", status=1)
    assert json.loads(lmstream("db", "verify", "--json"))["differences"] == []


def test_models_are_listed_rolled_back_exported_and_imported(lmstream, learnt):
    def served():
        models = json.loads(lmstream("models", "list", "--json"))
        return [(model["version"], model["pinned"]) for model in models if model["current"]]

    lmstream("learn", write_examples("more.jsonl", space=SPACE))
    assert "space" in lmstream("models", "show")
    assert set(json.loads(lmstream("models", "show", 1, "--json"))["per_class"]) == {
        *("sport", "finance")
    }
    lmstream("models", "rollback")
    assert "pinned" in lmstream("models", "list")
    lmstream("models", "export", "first.model")
    assert Model.load("first.model").classes == ("finance", "sport")
    lmstream("models", "import", "first.model")
    lmstream("models", "import", "train.jsonl", status=1)
    assert served() == [(3, True)]
    lmstream("models", "unpin")
    assert served() == [(2, False)]


def test_class_changes_reach_the_model_and_the_stored_results(lmstream, learnt):
    def classes():
        return [each["name"] for each in json.loads(lmstream("classes", "list", "--json"))]

    learnt.send("d1", SPORT)
    lmstream("classes", "rename", "sport", "games\x1b[2J")
    assert learnt.result("d1") == ("games\x1b[2J", "model")
    assert "\x1b" not in lmstream("classes", "list")
    lmstream("classes", "merge", "sport", "finance", "news")
    assert (classes(), learnt.result("d1", "label, probability")) == (
        ["news"],
        ("news", pytest.approx(1, abs=0.01)),
    )
    lmstream("classes", "restore", "finance")
    lmstream("classes", "retire", "news")
    assert (classes(), learnt.result("d1")) == (["finance"], (None, "model"))
    lmstream("classes", "rename", "finance", " ", status=2)


def test_feedback_is_listed_exported_and_undone(lmstream, learnt):
    name = json.loads(lmstream("learn", write_examples("b.jsonl", space=SPACE), "--json"))["name"]
    assert lmstream("feedback", "list", "--import", name).count("applied") == 5
    assert json.loads(lmstream("feedback", "list", "--until", "2020-01-01", "--json")) == []
    lmstream("feedback", "export", "all.jsonl")
    before = learnt.counts()
    lmstream("feedback", "undo", status=2)
    assert "Would undo 5 events" in lmstream("feedback", "undo", "--import", name, "--dry-run")
    assert "Undid 15 events" in lmstream("feedback", "undo", "--since", "2020-01-01T00:00+02:00")
    assert learnt.store.models.current() is None
    lmstream("learn", "all.jsonl")
    assert learnt.counts() == before


def test_erase_leaves_nothing_in_sqlites_files(lmstream, learnt, tmp_path):
    learnt.send("d1", "confidential goal")
    learnt.label("d1", "sport")
    learnt.learner.release()
    assert "1 document, 1 feedback event" in lmstream("erase", "d1")
    assert learnt.sql("SELECT * FROM class_terms WHERE term = 'confidential'") == []
    assert not any(b"confidential" in file.read_bytes() for file in tmp_path.glob("lmstream.db*"))


def test_dead_letters_are_listed_and_replayed(lmstream, learnt):
    values = [json.dumps({"id": "d1", "text": SPORT}).encode(), b"\xff"]
    letters = [DeadLetter("document", position(n), "once", None, x) for n, x in enumerate(values)]
    learnt.store.write(Batch(dead_letters=letters))
    assert lmstream("dead-letters", "list").count("once") == 2
    assert "1 refused again" in lmstream("dead-letters", "replay", status=1)
    assert learnt.result("d1") == ("sport", "model")
    assert [x["number"] for x in json.loads(lmstream("dead-letters", "list", "--json"))] == [2]
    assert "not found" in lmstream("dead-letters", "replay", 1, status=1)


def test_reclassify_works_alone_or_through_a_daemon(lmstream, learnt):
    learnt.send("d1", SPACE)
    lmstream("learn", write_examples("more.jsonl", space=SPACE))
    lmstream("reclassify")
    assert learnt.result("d1", "label, model_version") == ("space", 2)
    learnt.label("m1", "music", text="song")
    learnt.publish()
    assert "background" in lmstream("reclassify")
    assert "Reclassifying" in lmstream("status")
    rescore(learnt.store, learnt.served)
    assert learnt.result("d1", "model_version") == (3,)
