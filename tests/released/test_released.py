"""What any release stored opens whole in this one."""

import json

import pytest

from lmstream import Model
from lmstream.model_file import FORMAT
from lmstreamd.learning.verification import verify
from lmstreamd.store import Store
from lmstreamd.store.schema import REVISION
from tests.daemon.store.backups import restore
from tests.daemon.store.rig import FINANCE, SPACE, Rig, position
from tests.released.freeze import HERE, view_rows

MODELS = sorted(path.stem for path in HERE.glob("*.model"))
REVISIONS = sorted({path.name.partition("-")[0] for path in HERE.glob("*.backup")})


def expected(name):
    return json.loads((HERE / f"{name}.json").read_text())


def test_the_current_formats_have_samples():
    assert f"{FORMAT}-default" in MODELS
    assert REVISION in REVISIONS


@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_gives_the_answers_that_it_gave(name):
    model = Model.load(HERE / f"{name}.model")
    for text, (labels, probabilities) in expected(name).items():
        (answer,) = model.classify([text])
        assert answer.labels == labels
        assert answer.probabilities == pytest.approx(probabilities, abs=1e-4)


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_released_store_keeps_its_rows_and_carries_on(revision, bare_url):
    name = f"{revision}-{bare_url.partition(':')[0]}"
    restore(HERE / f"{name}.backup", bare_url)
    with Store(bare_url) as store:
        store.upgrade()
        for view, held in expected(name).items():
            assert view_rows(store, view, ", ".join(held["columns"])) == held["rows"], view

        rig = Rig(store)
        rig.served.swap()
        assert rig.predict(FINANCE) == ["money"]
        assert rig.send("deleted", FINANCE, position(7)) == {"deleted": None}
        rig.send("awaited", SPACE)
        rig.label("late", "finance", text=FINANCE)
        assert rig.publish() == 3
        sizes = rig.sql("SELECT class, documents FROM classes ORDER BY class")
        assert sizes == [("money", 12), ("space", 2), ("sport", 11)]
        assert verify(store).differences == []
