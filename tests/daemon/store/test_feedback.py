import itertools
import math

import pytest

from lmstreamd.learning import votes
from lmstreamd.messages import Feedback, content_hash
from lmstreamd.store.batch import Batch, Labelled, Position
from tests.daemon.store.rig import FINANCE, SPACE, SPORT, Rig, at, document, fresh_count


def test_relabelling_and_retracting_leave_the_counts_as_before(trained):
    before = trained.counts()
    trained.send("d1", "goal bank")
    for label in ("sport", "finance", "finance"):
        trained.label("d1", label)
        assert trained.counts() == before + fresh_count(("goal bank", label))
    trained.label("d1", retract=True)
    assert trained.counts() == before
    assert trained.outcomes("d1") == ["applied"] * 4
    assert trained.result("d1", "source") == ("model",)


def test_a_persons_label_survives_a_recrawl_and_stays_on_its_own_text(trained):
    before = trained.counts()
    trained.send("d1", "loan debt")
    trained.tell(Feedback("d1", ("finance",)))
    trained.send("d1", "goal goal")
    trained.fold()
    published = trained.send("d1", SPORT)["d1"]
    assert (published.labels, published.source) == (["finance"], "human")
    assert trained.result("d1", "label, source, predicted_label") == ("finance", "human", "sport")
    assert trained.counts() == before + fresh_count(("loan debt", "finance"))


def test_feedback_that_agrees_with_the_model_is_applied_too(trained):
    trained.tell(*(Feedback(f"d{n}", ("sport",), text=SPORT) for n in range(50)))
    assert trained.fold() == 50
    assert trained.sql("SELECT outcome, count(*) FROM feedback GROUP BY 1") == [("applied", 70)]


def test_a_class_comes_and_goes_while_running(trained):
    trained.label("s1", "space", text=SPACE)
    trained.publish()
    assert trained.predict(SPACE) == ["space"]
    unknown = " ".join(f"zq{n}x" for n in range(10))
    assert trained.predict(f"{SPORT} {unknown}") == ["sport"]
    trained.label("s1", retract=True)
    trained.publish()
    for result in trained.served.classify([document("", SPACE), document("", SPORT)]):
        assert "space" not in result.probabilities
        assert all(map(math.isfinite, result.probabilities.values()))
    assert trained.sql("SELECT class FROM classes ORDER BY 1") == [("finance",), ("sport",)]


def test_retracted_tokens_leave_no_rows_of_zeros(rig):
    rig.label("d1", "a", text=" ".join(f"w{n}" for n in range(100_000)))
    assert rig.sql("SELECT count(*) FROM class_terms") == [(199_999,)]
    assert len(rig.counts().cells.terms) == 199_999
    rig.label("d1", retract=True)
    for table in ("term_counts", "cell_counts", "class_counts", "examples"):
        assert rig.sql(f"SELECT count(*) FROM {table}") == [(0,)]


def test_the_views_spell_out_the_counts(rig):
    rig.label("d1", "a", text="Goal goal")
    rig.label("d2", "b", text="old")
    rig.label("d2", "b", text="goal")
    rig.publish()
    assert sorted(rig.sql("SELECT * FROM class_terms")) == [
        ("a", "goal", 2, 1, 3, 2),
        ("a", "goal goal", 1, 1, 1, 1),
        ("b", "goal", 1, 1, 3, 2),
    ]
    assert sorted(rig.sql("SELECT * FROM classes")) == [
        ("a", 1, 2, pytest.approx(1 / 3)),
        ("b", 1, 1, pytest.approx(2 / 3)),
    ]


def test_an_annotation_deleted_by_name_stays_deleted(trained):
    before = trained.counts()
    created = Feedback("d1", ("space",), text=SPACE, at=at(0), annotation="label-studio:1:7")
    for event in (created, Feedback(None, retract=True, annotation=created.annotation), created):
        trained.tell(event)
        trained.fold()
    assert trained.counts() == before
    assert trained.outcomes("d1") == ["applied", "superseded"]
    assert trained.store.status().pending_feedback == 0


def test_feedback_waits_for_its_document(rig):
    rig.label("d1", "sport")
    assert rig.outcomes("d1") == ["waiting"]
    rig.send("d1", SPORT)
    rig.fold()
    assert rig.outcomes("d1") == ["applied"]
    assert rig.result("d1") == ("sport", "human")


def test_feedback_whose_document_never_comes_expires(store):
    rig = Rig(store, wait_hours=0)
    rig.label("d1", "sport")
    rig.send("d1", SPORT)
    rig.fold()
    assert rig.outcomes("d1") == ["expired"]
    assert rig.counts() == fresh_count()


def test_feedback_without_text_can_correct_an_example_that_is_no_document(rig):
    rig.label("d1", "sport", text=SPORT)
    rig.label("d1", "finance")
    assert rig.counts() == fresh_count((SPORT, "finance"))


def test_a_label_for_text_that_has_changed_is_stale(rig):
    rig.send("d1", FINANCE)
    rig.label("d1", "finance", content_hash=content_hash(FINANCE))
    rig.label("d1", "sport", content_hash=content_hash(SPORT))
    assert rig.outcomes("d1") == ["applied", "stale"]
    assert rig.counts() == fresh_count((FINANCE, "finance"))


def test_the_latest_standing_vote_is_the_label(rig):
    rig.send("d1", SPORT)
    rig.label("d1", "b", annotator="bob", at=at(2))
    rig.label("d1", "a", annotator="ann", at=at(1))
    rig.label("d1", "late", annotator="ann", at=at(0))
    assert rig.result("d1") == ("b", "human")
    rig.label("d1", retract=True, annotator="bob", at=at(3))
    assert rig.result("d1") == ("a", "human")
    assert rig.outcomes("d1") == ["applied", "applied", "superseded", "applied"]


def test_arrival_never_breaks_a_tie(rig):
    events = [Feedback("d1", (label,), text=SPORT, at=at(0)) for label in "abc"]
    records = [Labelled(x, Position("feedback", n, 7, 0)) for n, x in enumerate(events)]
    winners = set()
    for order in itertools.permutations(records):
        for record in order:
            rig.store.write(Batch(feedback=[record, record]))
            rig.fold()
        winners.add(rig.counts().classes)
        assert len(rig.outcomes("d1")) == 3
        rig.label("d1", retract=True)
        rig.execute("DELETE FROM ledger")
    assert len(winners) == 1


def test_a_retraction_is_kept_for_an_unknown_id(rig):
    rig.label("d1", retract=True, at=at(2))
    rig.label("d1", "sport", text=SPORT, at=at(1))
    assert rig.counts() == fresh_count()


def test_a_record_stamped_in_the_future_does_not_outvote_all_that_follow(rig):
    event = Feedback("d1", ("sport",), text=SPORT)
    rig.store.write(Batch(feedback=[Labelled(event, Position("feedback", 0, 0, 2**62))]))
    rig.store.write(Batch(feedback=[Labelled(Feedback("d1", ("finance",)))]))
    rig.fold()
    assert rig.counts().classes == ("finance",)


def test_no_labels_means_none_of_the_classes(trained):
    before = trained.counts()
    trained.send("d1", SPORT)
    trained.label("d1")
    assert trained.result("d1") == (None, "human")
    assert trained.counts() == before + fresh_count((SPORT,))


def test_spellings_of_a_label_are_one_class(rig):
    rig.tell(Feedback("d1", ("Straße",), text=SPORT), Feedback("d2", ("STRASSE",), text=SPORT))
    rig.label("d3", "straße", text=SPORT)
    assert rig.sql("SELECT class, documents FROM classes") == [("Straße", 3)]


def test_a_tombstone_does_not_unlearn(rig):
    rig.send("d1", SPORT)
    rig.label("d1", "sport")
    rig.delete("d1")
    rig.fold()
    assert rig.counts() == fresh_count((SPORT, "sport"))


def test_a_class_past_the_limit_is_refused(trained, monkeypatch):
    monkeypatch.setattr(votes, "MOST_CLASSES", 2)
    trained.label("d1", "sport", text=SPORT)
    trained.label("d1", "space")
    assert trained.outcomes("d1") == ["applied", "refused"]
    assert trained.sql("SELECT sum(documents), count(*) FROM classes") == [(21, 2)]


def test_importing_again_undoes_no_correction(rig):
    lines = [Feedback("d1", (label,), text=SPORT) for label in ("a", "b")]
    first = rig.store.import_feedback(lines)
    rig.store.write(Batch(feedback=[Labelled(Feedback("d1", ("corrected",)))]))
    again = rig.store.import_feedback(lines)
    rig.fold()
    assert (first.added, first.overridden, again.added, again.unchanged) == (1, 1, 0, 1)
    assert rig.counts().classes == ("corrected",)
    assert rig.store.import_feedback(lines[:1]).added == 1
    rig.fold()
    assert rig.counts().classes == ("a",)


def test_feedback_is_scored_before_it_is_learnt_with_the_random_sample_apart(store):
    heard = []
    rig = Rig(store, on_judged=lambda *verdict: heard.append(verdict)).train()
    rig.send("drawn", SPORT)
    assert [item.id for item in store.review.queue(1, random_share=1)] == ["drawn"]
    rig.label("drawn", "SPORT")
    rig.label("other", "finance", text=SPORT)
    rig.label("other", "sport")
    assert heard == [(True, True), (False, False)]
    judged = "SELECT id, correct, sampled FROM feedback WHERE correct IS NOT NULL ORDER BY event"
    assert rig.sql(judged) == [("drawn", True, True), ("other", False, False)]
    rollup = "SELECT sampled, judged, correct FROM accuracy_rollup ORDER BY sampled"
    assert rig.sql(rollup) == [(False, 1, 0), (True, 1, 1)]


def test_a_backlog_is_folded_in_steps_to_the_same_counts(rig):
    examples = [(f"{SPORT} w{n}", f"c{n % 3}") for n in range(12)]
    rig.tell(*(Feedback(text, (label,), text=text) for text, label in examples))
    rig.learner.hold()
    assert rig.learner.learn(characters=300) == 12
    assert rig.store.state().revision == 4
    assert rig.counts() == fresh_count(*examples)
