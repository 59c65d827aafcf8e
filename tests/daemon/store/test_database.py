import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.script import ScriptDirectory

import lmstream_migrations
from lmstreamd.learning.verification import verify
from lmstreamd.messages import Feedback
from lmstreamd.store import Store, database, schema
from lmstreamd.store.batch import Batch, Labelled
from lmstreamd.store.errors import SchemaError, StoreError, UnavailableError, UnstorableError
from lmstreamd.store.state import lock_state
from tests.daemon.store.backups import back_up, restore
from tests.daemon.store.rig import FINANCE, SPACE, SPORT, Rig, position
from tests.servers.postgres import PgBouncer, name_of

VIEWS = {
    *("results", "result_labels", "feedback", "classes", "class_terms"),
    *("models", "dead_letters", "traffic"),
}
CATALOGUE = {
    "sqlite": "SELECT name, sql FROM sqlite_master WHERE type <> 'view'",
    "postgresql": """
        SELECT indexname::text, indexdef FROM pg_indexes WHERE schemaname = 'public'
        UNION SELECT conname::text, pg_get_constraintdef(oid) FROM pg_constraint
        UNION SELECT table_name || '.' || column_name,
            concat_ws(' ', ordinal_position, data_type, is_nullable, column_default)
        FROM information_schema.columns JOIN pg_tables ON tablename = table_name
        WHERE table_schema = 'public'""",
}


def catalogue(store):
    rows = Rig(store).sql(CATALOGUE[store.database.engine.dialect.name])
    return {row for row in rows if "lmstream_version" not in row[0]}


def test_the_migrations_yield_the_declared_schema(store, bare_url):
    with Store(bare_url) as declared:
        declared.database.write(schema.metadata.create_all)
        assert catalogue(store) == catalogue(declared)
    assert ScriptDirectory(lmstream_migrations.__path__[0]).get_heads() == [schema.REVISION]


def test_the_public_views_exist(rig):
    with rig.store.database.read() as connection:
        assert set(sa.inspect(connection).get_view_names()) == VIEWS
        assert list(connection.execute(sa.text("SELECT * FROM results")).keys()) == [
            *("id", "url", "title", "label", "probability", "source", "predicted_label"),
            *("reason", "model_version", "classified_at", "metadata"),
        ]
    assert all(rig.sql(f"SELECT * FROM {view}") == [] for view in VIEWS)


def test_sqlite_migrates_itself_and_postgresql_asks(bare_url):
    with Store(bare_url) as store:
        if store.database.postgres:
            for call in (store.check, store.status):
                with pytest.raises(SchemaError, match="lmstream db upgrade"):
                    call()
            store.upgrade()
        store.check()
        assert store.status().examples == 0


def test_several_may_upgrade_at_once(bare_url):
    def upgrade(_):
        with Store(bare_url) as store:
            store.upgrade()
            return store.revision()

    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(upgrade, range(3))) == {schema.REVISION}


def test_a_newer_schema_is_refused(rig):
    rig.execute("UPDATE lmstream_version SET version_num = '9999'")
    for call in (rig.store.check, rig.store.upgrade):
        with pytest.raises(SchemaError, match="newer"):
            call()


@pytest.mark.parametrize(
    "url", ["", "sqlite://", "mysql://u:hunter2@h/d", "postgresql://h:hunter2"]
)
def test_a_url_of_another_kind_is_refused_without_being_quoted(url):
    with pytest.raises(StoreError, match="must look like") as refusal:
        Store(url)
    assert "hunter2" not in str(refusal.value)


def test_text_that_sql_cannot_hold_is_the_records_fault(rig):
    for title in ["\ud83d", "\0"] if rig.store.database.postgres else ["\ud83d"]:
        with pytest.raises(UnstorableError):
            rig.send("d1", SPORT, title=title)
    assert rig.send("d1", SPORT)["d1"]


def test_an_outage_is_no_fault_of_a_record_and_passes(postgres, postgres_url):
    with Store.open(postgres_url.replace("lmstream@", "lmstream:hunter2@")) as store:
        rig = Rig(store).train()
        postgres.stop()
        try:
            for call in (lambda: rig.send("d1", SPORT), rig.served.swap, rig.learner.learn):
                with pytest.raises(UnavailableError) as outage:
                    call()
                assert "hunter2" not in str(outage.value)
        finally:
            postgres.start()
        rig.send("d1", SPACE)
        rig.label("d1", "space")
        assert rig.publish() == 2


@pytest.mark.parametrize("name", ["missing/lmstream.db", "text.db"])
def test_a_file_that_sqlite_cannot_open_is_an_outage(tmp_path, name):
    (tmp_path / "text.db").write_text("not a database" * 100)
    with pytest.raises(UnavailableError, match=name):
        Store.open(f"sqlite:///{tmp_path / name}")


def test_a_writer_frozen_in_its_transaction_is_cut_off(postgres_url, monkeypatch):
    for name, limit in (("_BEGIN_WRITE", "5s"), ("_EVICT_STALLED_WRITERS", "9 seconds")):
        monkeypatch.setattr(database, name, getattr(database, name).replace(limit, "200 ms"))
    frozen, thaw = threading.Event(), threading.Event()

    def freeze(connection):
        lock_state(connection)
        frozen.set()
        thaw.wait(60)

    with Store.open(postgres_url) as store, ThreadPoolExecutor(1) as pool:
        zombie = pool.submit(store.database.write, freeze)
        frozen.wait(60)
        try:
            assert Rig(store).learner.hold()
        finally:
            thaw.set()
        assert isinstance(zombie.exception(), UnavailableError)


def test_everything_works_behind_pgbouncer_in_transaction_mode(postgres):
    name = name_of(postgres.create_database())
    with PgBouncer(postgres) as pooler, Store(pooler.url(name)) as store:
        store.upgrade()
        rig = Rig(store).train()

        def work(number):
            rig.send(f"d{number}", SPACE, position(number))
            rig.store.write(Batch(feedback=[Labelled(Feedback(f"d{number}", ("space",)))]))
            rig.learner.learn()
            return Rig(store).learner.hold()

        with ThreadPoolExecutor(6) as pool:
            assert not any(pool.map(work, range(30)))
        rig.publish()
        assert rig.predict(SPACE) == ["space"]
        assert rig.sql("SELECT source, count(*) FROM results GROUP BY 1") == [("human", 30)]
        assert verify(store).differences == []


def test_a_backup_of_a_running_store_restores_to_one_that_carries_on(
    trained, database_url, bare_url, tmp_path
):
    trained.send("d1", SPORT, position(5))
    trained.tell(Feedback("s1", ("space",), text=SPACE))
    back_up(database_url, tmp_path / "backup")
    restore(tmp_path / "backup", bare_url)

    with Store.open(bare_url) as store:
        restored = Rig(store)
        restored.served.swap()
        assert restored.predict(FINANCE) == ["finance"]
        assert restored.send("d1", FINANCE, position(4))["d1"].labels == ["sport"]
        restored.lapse()
        restored.send("d2", SPACE)
        restored.label("d2", "space")
        assert restored.publish() == 2
        assert (verify(store).examples, verify(store).differences) == (22, [])
