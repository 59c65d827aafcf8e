"""A store with its learner, driven by hand."""

import itertools
import time
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from lmstream import Example, Options
from lmstream.counts import count
from lmstreamd.learning.learner import Learner
from lmstreamd.learning.served import Served
from lmstreamd.messages import Deletion, Document, Feedback, content_hash
from lmstreamd.store.batch import Batch, Deleted, Labelled, Position, Scored

SPORT, FINANCE, SPACE = "goal match team", "bank stock rate", "rocket orbit"
DEFAULTS = Options()


def at(second):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=second)


def document(id, text, **fields):
    return Document(id, text, content_hash(text), **fields)


def position(offset, timestamp=1000, partition=0):
    return Position("documents", partition, offset, timestamp)


def fresh_count(*examples, options=DEFAULTS):
    """Of (text, label, ...) tuples."""
    return count(
        [Example("", text, tuple(labels)) for text, *labels in examples], options.tokenizer
    )


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


class Rig:
    def __init__(self, store, options=DEFAULTS, **learning):
        self.store = store
        self.served = Served(store)
        self.learner = Learner(store, self.served, options, **{"lease_seconds": 600} | learning)
        self.offsets = itertools.count()

    def scored(self, page, where=None, key=None):
        return Scored(page, self.served.classify([page])[0], where, key)

    def send(self, id, text, where=None, key=None, **fields):
        """Gives what must be published."""
        record = self.scored(document(id, text, **fields), where, key)
        return self.store.write(Batch([record]), via_outbox=where is None)

    def delete(self, key, where=None):
        return self.store.write(Batch([Deleted(Deletion(key), where)]))

    def tell(self, *events):
        """Append feedback, and leave it pending."""
        sent = int(time.time() * 1000)
        places = (Position("feedback", 0, offset, sent) for offset in self.offsets)
        self.store.write(Batch(feedback=list(map(Labelled, events, places))))

    def label(self, id, *labels, **fields):
        self.tell(Feedback(id, labels, **fields))
        self.fold()

    def fold(self):
        assert self.learner.hold()
        return self.learner.learn()

    def publish(self):
        self.fold()
        return self.learner.rebuild(paced=False)

    def train(self, each=10):
        for label, text in (("sport", SPORT), ("finance", FINANCE)):
            self.tell(*(Feedback(f"{label}{n}", (label,), text=text) for n in range(each)))
        self.publish()
        return self

    def predict(self, text):
        return self.served.classify([document("", text)])[0].labels

    def counts(self):
        with self.store.generations.snapshot() as snapshot:
            return snapshot.counts()

    def sql(self, query, **parameters):
        with self.store.database.read() as connection:
            return [tuple(row) for row in connection.execute(sa.text(query), parameters)]

    def execute(self, statement):
        self.store.database.write(lambda connection: connection.execute(sa.text(statement)))

    def outcomes(self, id):
        rows = self.sql("SELECT outcome FROM feedback WHERE id = :id ORDER BY event", id=id)
        return [outcome for (outcome,) in rows]

    def result(self, id, columns="label, source"):
        return next(iter(self.sql(f"SELECT {columns} FROM results WHERE id = :id", id=id)), None)

    def drain(self):
        published = {}
        while self.store.outbox.drain(published.update):
            pass
        return published

    def lapse(self):
        """Let the lease run out, as if its holder had been paused."""
        self.execute("UPDATE store_state SET lease_ends = 0")
