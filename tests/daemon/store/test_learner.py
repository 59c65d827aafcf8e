import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from lmstream import Options
from lmstream.building import Builder
from lmstream.errors import ModelFileError, TrainingError
from lmstream.model import Model
from lmstream.text import tokenizer
from lmstreamd.learning import rebuilder
from lmstreamd.learning.pacing import Pace
from lmstreamd.learning.served import Served
from lmstreamd.learning.verification import verify
from lmstreamd.messages import Feedback
from lmstreamd.store import counts, models
from lmstreamd.store.errors import UnavailableError
from lmstreamd.store.labels import Selection
from tests.daemon.store.rig import FINANCE, SPACE, SPORT, Rig, fresh_count, wait_for

UNIGRAMS = Options(order=1)


def once(monkeypatch, owner, name, action):
    """Do something just before the next call of a function."""
    original = getattr(owner, name)

    def interrupted(*args, **kwargs):
        monkeypatch.setattr(owner, name, original)
        action()
        return original(*args, **kwargs)

    monkeypatch.setattr(owner, name, interrupted)


def crash():
    raise UnavailableError("gone")


def test_one_process_leads_until_its_lease_runs_out_or_is_released(store):
    first, second = Rig(store, lease_seconds=1).learner, Rig(store).learner
    assert (first.hold(), second.hold()) == (True, False)
    wait_for(second.hold)
    assert not first.hold()
    second.release()
    assert store.status().learner is None
    assert first.hold()


def test_of_many_that_try_at_once_one_leads(store):
    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(lambda _: Rig(store).learner.hold(), range(6))) == 1


def test_a_learner_paused_in_a_fold_changes_nothing_when_it_wakes(rig, monkeypatch):
    def depose():
        rig.lapse()
        Rig(rig.store).fold()

    once(monkeypatch, rig.store.folding, "commit", depose)
    rig.label("d1", "sport", text=SPORT)
    assert rig.counts() == fresh_count((SPORT, "sport"))
    assert not rig.learner.hold()


def test_a_learner_paused_in_a_rebuild_publishes_nothing_when_it_wakes(trained, monkeypatch):
    successor = Rig(trained.store)

    def depose():
        trained.lapse()
        successor.label("s1", retract=True)
        successor.publish()

    trained.label("s1", "space", text=SPACE)
    once(monkeypatch, trained.store.models, "publish", depose)
    assert trained.learner.rebuild(paced=False) is None
    trained.served.swap()
    assert trained.served.current.number == successor.served.current.number == 2
    assert trained.served.current.model.classes == ("finance", "sport")


def test_a_learner_killed_while_publishing_leaves_no_half_model(trained, monkeypatch):
    trained.label("s1", "space", text=SPACE)
    once(monkeypatch, models, "_drop_erased", crash)
    with pytest.raises(UnavailableError):
        trained.publish()
    assert trained.sql("SELECT version FROM model_parts") == [(1,)]
    assert trained.publish() == 2


def test_an_undo_during_a_fold_is_not_lost(rig, monkeypatch):
    once(monkeypatch, rig.store.folding, "commit", lambda: rig.store.labels.undo(Selection()))
    rig.label("d1", "sport", text=SPORT)
    rig.fold()
    assert rig.outcomes("d1") == ["undone"]
    assert rig.counts() == fresh_count()


def test_a_rebuild_reads_one_snapshot_and_holds_up_neither_folds_nor_the_lease(
    trained, monkeypatch
):
    trained.label("s1", "space", text=SPACE)
    once(monkeypatch, Builder, "build", lambda: trained.label("m1", "music", text="song"))
    trained.learner.rebuild(paced=False)
    assert "music" in trained.counts().classes
    assert trained.served.current.model.classes == ("finance", "space", "sport")
    trained.learner.rebuild(paced=False)
    assert trained.predict("song") == ["music"]
    assert trained.learner.rebuild(paced=False) is None


def test_the_counts_are_read_from_sql_only_on_taking_the_lease(trained, monkeypatch):
    trained.learner.release()
    successor = Rig(trained.store)
    successor.fold()
    assert successor.learner.rebuild() is None
    monkeypatch.delattr(counts, "read")
    successor.label("s1", "space", text=SPACE)
    successor.publish()
    assert successor.served.current.model.report["examples"] == 21


def test_a_fold_whose_commit_went_unheard_still_reaches_the_model(trained, monkeypatch):
    commit = trained.store.folding.commit
    with monkeypatch.context() as patch:
        patch.setattr(trained.store.folding, "commit", lambda *args: commit(*args) or crash())
        with pytest.raises(UnavailableError):
            trained.label("s1", "space", text=SPACE)
    trained.publish()
    assert trained.predict(SPACE) == ["space"]


def test_a_fold_wakes_the_rebuild_and_a_publish_swaps_at_once(store):
    rig = Rig(store, on_change=lambda: rig.learner.rebuild())
    rig.train()
    rig.label("s1", "space", text=SPACE)
    assert rig.predict(SPACE) == ["space"]
    version = rig.served.current
    assert version.feedback_since == store.labels.events(Selection(id="s1"))[0].received_at


@pytest.mark.parametrize(("cpu", "size", "every"), [(2, 0, 6), (0.1, 10e6, 10)])
def test_rebuilds_keep_to_a_third_of_a_core_and_a_megabyte_a_second(cpu, size, every):
    pace, starts = Pace(), []
    for second in range(6000):
        if pace.allows(second):
            pace.charge(second, cpu, size)
            starts.append(second)
    assert starts[:3] == [0, 1, 2]
    assert len(starts) == pytest.approx(6000 / every, rel=0.01)


def test_a_day_after_a_change_the_model_is_tuned_again_once(store, monkeypatch):
    monkeypatch.setattr(rebuilder, "RETUNE_SECONDS", 0)
    rig = Rig(store).train()
    assert [rig.publish(), rig.publish()] == [2, None]


def test_a_rollback_holds_until_unpinned_and_versions_are_never_reused(trained):
    store = trained.store
    trained.label("s1", "space", text=SPACE)
    trained.publish()
    assert store.models.rollback() == 1
    trained.label("m1", "music", text="song")
    assert trained.publish() == 3
    assert trained.served.current.number == 1
    assert trained.sql("SELECT version FROM models WHERE is_current AND is_pinned") == [(1,)]
    assert store.models.unpin() == 3
    assert trained.served.swap()
    assert trained.predict("song") == ["music"]


def test_a_model_that_does_not_load_leaves_the_old_one_serving(trained):
    failures = []
    other = Served(trained.store, on_failure=lambda: failures.append(1))
    other.swap()
    trained.label("s1", "space", text=SPACE)
    trained.publish()
    trained.execute("UPDATE model_parts SET bytes = substr(bytes, 1, 99) WHERE version = 2")
    assert [other.swap(), other.swap(), other.current.number, failures] == [False, False, 1, [1]]
    newcomer = Served(trained.store)
    newcomer.swap()
    assert newcomer.current.number == 1
    with pytest.raises(ModelFileError):
        trained.store.models.rollback(2)


def test_a_model_that_fails_validation_is_not_published(trained, monkeypatch):
    trained.label("s1", "space", text=SPACE)
    with monkeypatch.context() as patch:
        patch.setattr(Model, "probabilities", lambda self, texts: float("nan"))
        with pytest.raises(TrainingError, match="not between 0 and 1"):
            trained.learner.catch_up()
    assert trained.store.status().model_version == 1
    trained.label("s2", "space", text=SPACE)
    assert trained.learner.catch_up() == 2
    assert trained.store.status().build_error is None


def test_with_no_label_left_no_model_is_served(rig):
    rig.label("d1", "sport", text=SPORT)
    assert rig.learner.catch_up() == 1
    rig.label("d1", retract=True)
    assert rig.learner.catch_up() is None
    assert rig.served.current is None


def test_a_new_tokenizer_recounts_while_the_old_model_serves(trained, monkeypatch):
    before = trained.counts()
    trained.learner.release()
    newer = Rig(trained.store, UNIGRAMS)
    newer.served.swap()
    once(monkeypatch, trained.store.generations, "switch", crash)
    with pytest.raises(UnavailableError):
        newer.fold()
    assert newer.learner.rebuild(paced=False) is None
    assert (newer.counts(), newer.predict(SPORT)) == (before, ["sport"])
    newer.publish()
    examples = [(SPORT, "sport"), (FINANCE, "finance")] * 10
    assert newer.counts() == fresh_count(*examples, options=UNIGRAMS)
    assert newer.served.current.model.options == UNIGRAMS
    assert newer.sql("SELECT count(*) FROM term_counts") == [(6,)]


def test_two_settings_never_take_turns_recounting(trained):
    newer = Rig(trained.store, UNIGRAMS)
    trained.learner.release()
    for number, each in enumerate([newer, trained, newer, trained, Rig(trained.store, None)]):
        each.tell(Feedback(f"d{number}", ("space",), text=SPACE))
        each.learner.catch_up()
        assert each.served.current.model.options == UNIGRAMS
    assert trained.store.state().generation == 1
    assert verify(trained.store).differences == []


def test_an_older_release_leaves_the_lease_to_the_newer(trained, monkeypatch):
    trained.learner.release()
    with monkeypatch.context() as patch:
        patch.setattr(tokenizer, "REVISION", tokenizer.REVISION + 1)
        assert Rig(trained.store).learner.catch_up() == 2
    assert not trained.learner.hold()


def test_new_options_call_for_a_rebuild_and_the_same_do_not(trained):
    trained.learner.release()
    assert Rig(trained.store).learner.catch_up() == 1
    plain = Rig(trained.store, replace(Options(), refine=False, smoothing="witten-bell"))
    assert plain.learner.catch_up() == 2
    assert plain.predict(SPORT) == ["sport"]
    assert trained.store.state().generation == 0


def test_catching_up_waits_for_the_holder_of_the_lease(trained):
    command = Rig(trained.store)
    command.tell(Feedback("s1", ("space",), text=SPACE))
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(command.learner.catch_up)
        with pytest.raises(TimeoutError):
            waiting.result(0.3)
        trained.publish()
        assert waiting.result(60) == 2
    assert trained.learner.hold()


def test_a_model_comes_with_its_telling_terms(trained):
    trained.tell(*(Feedback(f"d{n}", ("sport",), text=f"{SPORT} bank") for n in range(3)))
    trained.publish()
    ((telling,),) = trained.sql("SELECT telling_terms FROM model_versions WHERE version = 2")
    texts = dict(trained.sql("SELECT term, text FROM term_counts"))
    terms = [texts[key] for key in json.loads(telling)["sport"]]
    assert set(terms[:5]) == {"goal", "match", "team", "goal match", "match team"}
    assert "bank" not in terms
