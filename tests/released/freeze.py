"""`python -m tests.released.freeze` saves a sample of each current format that has none yet.

Run it before releasing a new schema revision or model format. Never replace a released sample.
"""

import json
import tempfile
from importlib import resources
from pathlib import Path

import sqlalchemy as sa

import lmstream
from lmstream.model_file import FORMAT
from lmstreamd.messages import Feedback
from lmstreamd.store import Store
from lmstreamd.store.batch import Batch, DeadLetter
from lmstreamd.store.schema import REVISION
from tests.daemon.store.backups import back_up
from tests.daemon.store.rig import FINANCE, SPACE, SPORT, Rig, position
from tests.servers.postgres import Postgres

HERE = Path(__file__).parent
MODELS = {
    "default": {},
    "kneser-ney": {"refine": False, "smoothing": "kneser-ney", "order": 3},
}
PROBES = ["A late goal won the cup", "The bank raised its rate", "新处理器让手机更快", "zzz"]


def view_rows(store, view, columns="*"):
    """As JSON would hold them, in an order that no database decides."""
    rows = Rig(store).sql(f"SELECT {columns} FROM {view}")
    return sorted(json.dumps(row, default=_plain, sort_keys=True) for row in rows)


def _plain(value):
    return value.timestamp() if hasattr(value, "timestamp") else str(value)


def _save(path, expected):
    path.with_suffix(".json").write_text(json.dumps(expected, ensure_ascii=False, indent=1) + "\n")


def _freeze_model(path, options):
    lines = resources.files("lmstreamd.demo").joinpath("labelled.jsonl").read_bytes().splitlines()
    pages = [json.loads(line) for line in lines]
    model = lmstream.train([x["text"] for x in pages], [x["labels"] for x in pages], **options)
    model.save(path)
    answers = zip(PROBES, model.classify(PROBES), strict=True)
    _save(path, {text: [answer.labels, answer.probabilities] for text, answer in answers})


def _freeze_store(path, url):
    with Store(url) as store:
        store.upgrade()
        _live_a_little(Rig(store).train())
        back_up(url, path)
        schema = sa.inspect(store.database.engine)
        views = {
            view: {
                "columns": [column["name"] for column in schema.get_columns(view)],
                "rows": view_rows(store, view),
            }
            for view in sorted(schema.get_view_names())
        }
    _save(path, views)


def _live_a_little(rig):
    rig.send("kept", SPORT, position(5), url="https://example.org/", metadata='{"site": "a"}')
    rig.send("corrected", FINANCE, position(6), title="标题")
    rig.send("deleted", FINANCE, position(7))
    rig.delete("deleted", position(8))
    rig.label("corrected", "finance", "sport", annotator="desk")
    rig.store.labels.rename("finance", "money")
    rig.publish()
    rig.tell(Feedback("pending", ("space",), text=SPACE), Feedback("awaited", ("space",)))
    letter = DeadLetter("document", position(9), "it is not JSON", b"key", b"\xff")
    rig.store.write(Batch(dead_letters=[letter]))
    rig.learner.release()


def main():
    for name, options in MODELS.items():
        if not (path := HERE / f"{FORMAT}-{name}.model").exists():
            _freeze_model(path, options)
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres:
        urls = {"sqlite": f"sqlite:///{folder}/store.db", "postgresql": postgres.create_database()}
        for kind, url in urls.items():
            if not (path := HERE / f"{REVISION}-{kind}.backup").exists():
                _freeze_store(path, url)


if __name__ == "__main__":
    main()
