"""The servers, models and records that every measurement starts from."""

import contextlib
import json
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks import corpora
from benchmarks.record import ROOT
from lmstreamd.formats.cleaning import clean
from tests.servers.kafka import Broker
from tests.servers.postgres import Postgres, name_of
from tests.system.rig import Rig

Message = tuple[str, bytes]


@dataclass
class Stage:
    folder: Path
    broker: Broker
    postgres: Postgres
    template: str = ""

    def learn(self) -> None:
        """Make a database that holds 20news and its default model, for each rig to copy."""
        with Rig(self.folder / "learn", self.postgres.create_database()) as rig:
            rig.command("db", "upgrade")
            rig.command("learn", corpora.path("20news", "train"))
            self.postgres.execute("CHECKPOINT")
        self.template = name_of(rig.database_url)

    @contextlib.contextmanager
    def rig(self, **settings) -> Iterator[Rig]:
        url = self.postgres.create_database(self.template)
        usual = {
            "kafka__consumer__session_timeout_ms": 20_000,
            "kafka__consumer__heartbeat_interval_ms": 3000,
        }
        with Rig(self.folder / name_of(url), url, self.broker, **usual | settings) as rig:
            yield rig
            admin = self.broker.admin()
            for deletion in admin.delete_topics(list(rig.topics.values())).values():
                deletion.result()
        self.postgres.drop_database(url)


def fasttext_model() -> Path:
    """Bigrams, 50 dimensions, trained on 20news once and kept."""
    from benchmarks.peers import FastText

    path = ROOT / ".cache" / "benchmarks" / "stream-fasttext.bin"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        FastText().fit(*corpora.load("20news", "train")).model.save_model(str(path))
    return path


def news(rounds: int) -> list[Message]:
    """The 20news test set, several times over with new ids."""
    texts = [clean(text) for text in corpora.load("20news", "test")[0]] * rounds
    bodies = ({"id": f"news-{number}", "text": text} for number, text in enumerate(texts))
    return [(body["id"], json.dumps(body).encode()) for body in bodies]


def pages(rounds: int) -> list[Message]:
    """Real pages as they were served, as raw HTML."""
    with tarfile.open(corpora.FOLDER / "pages.tar.xz") as archive:
        bodies = [archive.extractfile(member).read() for member in archive if member.isfile()]
    return [(f"page-{number}", body) for number, body in enumerate(bodies * rounds)]
