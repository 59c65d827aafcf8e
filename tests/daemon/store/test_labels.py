import pytest

from lmstream.building import Builder
from lmstreamd.messages import Feedback
from lmstreamd.store.batch import Batch, DeadLetter
from lmstreamd.store.errors import NotFoundError, StoreError
from lmstreamd.store.labels import Selection
from lmstreamd.store.schema import metadata
from tests.daemon.store.rig import FINANCE, SPACE, SPORT, fresh_count, position


def test_a_merged_class_never_comes_back_and_counts_a_document_once(rig):
    rig.send("both", SPORT)
    rig.label("both", "soccer", "sport")
    assert rig.store.labels.merge(["Soccer"], "SPORT") == ["soccer"]
    rig.label("late", "soccer", text="goal")
    assert rig.counts() == fresh_count((SPORT, "sport"), ("goal", "sport"))
    assert rig.sql("SELECT label FROM result_labels") == [("sport",)]
    assert rig.store.labels.events(Selection(id="both"))[0].labels == ["soccer", "sport"]
    rig.store.labels.restore("soccer")
    rig.fold()
    assert rig.counts() == fresh_count((SPORT, "soccer", "sport"), ("goal", "soccer"))


def test_renames_follow_one_another(rig):
    rig.label("d1", 'a%"', text=SPORT)
    for old, new in [('a%"', "b"), ("b", "c"), ("c", "C"), ("C", "b")]:
        rig.store.labels.rename(old, new)
        rig.fold()
        assert rig.counts() == fresh_count((SPORT, new))
    rig.label("d2", 'a%"', "c", text=SPORT)
    assert rig.sql("SELECT class, documents FROM classes") == [("b", 2)]


def test_a_rename_never_merges_by_accident(trained):
    with pytest.raises(StoreError, match="merge them instead"):
        trained.store.labels.rename("sport", "Finance")
    with pytest.raises(NotFoundError, match="no class 'spot'"):
        trained.store.labels.rename("spot", "games")


def test_no_model_is_built_halfway_through_a_rename(trained):
    trained.label("s1", "space", text=SPACE)
    trained.store.labels.rename("sport", "games")
    assert trained.learner.rebuild(paced=False) is None
    trained.publish()
    assert trained.served.current.model.classes == ("finance", "games", "space")


def test_a_retired_class_is_unlearnt_and_ignored(rig):
    rig.label("d1", "old", text=SPACE)
    rig.label("d2", "old", "sport", text=SPORT)
    rig.store.labels.retire("old")
    rig.label("d3", "OLD", text=SPACE)
    assert rig.counts() == fresh_count((SPORT, "sport"))


def test_undoing_an_import_brings_back_the_earlier_label_and_allows_it_again(rig):
    rig.label("d1", "sport", text=SPORT)
    lines = [Feedback("d1", ("finance",), text=FINANCE)]
    name = rig.store.import_feedback(lines).name
    rig.fold()
    assert rig.store.labels.undo(Selection(import_name=name)) == 1
    rig.fold()
    assert rig.counts() == fresh_count((SPORT, "sport"))
    assert rig.store.import_feedback(lines).added == 1


def test_undoing_a_deletion_brings_the_annotation_back(rig):
    rig.label("d1", "sport", text=SPORT, annotation="tool:1")
    rig.label(None, retract=True, annotation="tool:1", annotator="tool")
    rig.store.labels.undo(Selection(annotator="tool"))
    rig.fold()
    assert rig.counts() == fresh_count((SPORT, "sport"))


def everything(rig):
    tables = [rig.sql(f"SELECT * FROM {name}") for name in metadata.tables]
    return repr(tables).lower()


def test_erasure_scrubs_every_copy_blocks_replays_and_drops_older_models(trained):
    store, before = trained.store, trained.counts()
    store.outbox.enable(True)

    def deliver():
        trained.send("d1", "secret goal", position(0), "secret key", title="Secret", url="secret:")
        trained.label("d1", "sport", text="earlier secret")
        trained.label("d1", "finance")
        letter = DeadLetter("document", position(1), "bad", None, b'{"id": "d1", "text": secret')
        store.write(Batch(dead_letters=[letter, DeadLetter("document", position(2), "kept")]))

    deliver()
    trained.publish()
    store.models.rollback(2)
    assert "secret" in everything(trained)
    erasure = store.labels.erase("d1")
    assert (erasure.document, erasure.events, erasure.dead_letters) == (True, 2, 1)
    trained.publish()
    assert trained.drain() == {"d1": None}
    deliver()
    assert "secret" not in everything(trained)
    assert trained.counts() == before
    assert trained.sql("SELECT version, is_current, is_pinned FROM models") == [(3, True, False)]
    assert set(trained.outcomes("d1")) == {"erased"}
    assert [letter.reason for _, letter in store.dead_letters.find()] == ["kept"]


def test_a_model_that_was_being_built_during_an_erasure_does_not_outlive_it(trained, monkeypatch):
    build = Builder.build

    def erase_meanwhile(*args):
        trained.store.labels.erase("s1")
        trained.fold()
        return build(*args)

    trained.label("s1", "space", text=SPACE)
    with monkeypatch.context() as patch:
        patch.setattr(Builder, "build", erase_meanwhile)
        assert trained.learner.rebuild(paced=False) is None
    trained.publish()
    assert trained.sql("SELECT classes FROM models") == [(2,)]
