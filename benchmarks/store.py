"""The store's speed, and whether it holds as the store grows.

    python -m benchmarks.store bulk      20news as feedback into SQL counts, beside River
    python -m benchmarks.store fold      one correction, on 10,000 examples and on ten times that
    python -m benchmarks.store insert    results a second, up to ten million of them

CPU time counts this process and the PostgreSQL server, which runs with its default settings.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

import numpy as np
import psutil

from benchmarks import corpora
from benchmarks.record import table
from lmstream import Options
from lmstreamd import logs
from lmstreamd.learning.learner import BULK_FOLD_CHARACTERS, Learner
from lmstreamd.learning.served import Served
from lmstreamd.messages import Document, Feedback, Result, content_hash
from lmstreamd.store import Store
from lmstreamd.store.batch import Batch, Labelled, Position, Scored
from tests.servers.postgres import Postgres

DATABASES = ("sqlite", "postgresql")
WORDS_PER_TEXT = 80
CORRECTIONS = 50
BATCH = 1000


@contextmanager
def empty_database(kind: str) -> Iterator[str]:
    """Gives the URL of a migrated database that is as durable as one in service."""
    with ExitStack() as stack:
        if kind == "sqlite":
            url = f"sqlite:///{stack.enter_context(tempfile.TemporaryDirectory())}/lmstream.db"
        else:
            url = stack.enter_context(Postgres(durable=True)).create_database()
        with Store(url) as store:
            store.upgrade()
        yield url


def cpu_seconds() -> float:
    """Of this process and all that it has started."""
    total = time.process_time()
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(child.cpu_times()[:4])
    return total


def timed(work: Callable[..., object], *args: object) -> tuple[float, float]:
    """Wall and CPU seconds."""
    cpu, wall = cpu_seconds(), time.perf_counter()
    work(*args)
    return time.perf_counter() - wall, cpu_seconds() - cpu


def learner_of(store: Store, options: Options) -> Learner:
    learner = Learner(store, Served(store), options, lease_seconds=3600)
    learner.hold()
    return learner


def import_and_fold(store: Store, learner: Learner, events: list[Feedback]) -> None:
    """What `lmstream learn` does between reading a file and building a model."""
    store.import_feedback(events)
    learner.learn(characters=BULK_FOLD_CHARACTERS)


def bulk(databases: list[str]) -> str:
    from benchmarks.peers import count_with_river

    texts, labels = corpora.load("20news", "train")
    pairs = enumerate(zip(texts, labels, strict=True))
    events = [Feedback(f"d{n}", tuple(y), text=x) for n, (x, y) in pairs]
    with empty_database("sqlite") as url, Store(url) as store:  # loads the compiled code
        import_and_fold(store, learner_of(store, Options()), events[:10])
    count_with_river(texts[:10], labels[:10], 1)
    rows = []
    for order in (1, 2):
        times = {"River, in memory": timed(count_with_river, texts, labels, order)}
        for kind in databases:
            with empty_database(kind) as url, Store(url) as store:
                learner = learner_of(store, Options(order=order))
                times[kind] = timed(import_and_fold, store, learner, events)
                assert store.status().examples == len(events)
        peer = times["River, in memory"][0]
        rows += [
            (
                order,
                name,
                f"{wall:.1f}",
                f"{cpu:.1f}",
                f"{len(events) / wall:,.0f}",
                f"{peer / wall:.2f}x",
            )
            for name, (wall, cpu) in times.items()
        ]
    return table(("order", "system", "wall s", "CPU s", "documents/s", "against River"), rows)


def generated(numbers: range, classes: int) -> list[Feedback]:
    """Words follow Zipf's law without end, so the vocabulary keeps growing as in real text."""
    random = np.random.default_rng(numbers.start)
    events = []
    for number in numbers:
        label, ranks = random.integers(classes), random.zipf(1.3, WORDS_PER_TEXT).tolist()
        words = (f"w{rank}" if n % 10 else f"c{label}w{rank}" for n, rank in enumerate(ranks))
        events.append(Feedback(f"d{number}", (f"class {label}",), text=" ".join(words)))
    return events


def fold(databases: list[str]) -> str:
    rows = []
    for kind in databases:
        with empty_database(kind) as url, Store(url) as store:
            learner, size = learner_of(store, Options()), 0
            for times in (1, 10):
                more = range(size, size := 10_000 * times)
                filling, _ = timed(import_and_fold, store, learner, generated(more, 100 * times))
                costs = []
                for number in range(CORRECTIONS):
                    correction = Feedback(f"d{more[number]}", (f"class {number + 1}", "class 0"))
                    store.write(Batch(feedback=[Labelled(correction)]))
                    costs.append(timed(learner.learn)[0])
                with store.generations.snapshot() as snapshot:
                    held = snapshot.rows()
                    reading, _ = timed(snapshot.counts)
                figures = (size, len(store.labels.classes()), held, round(len(more) / filling))
                median = f"{1000 * statistics.median(costs):.0f}"
                rows.append((kind, *(f"{x:,}" for x in figures), median, f"{reading:.1f}"))
    header = ("database", "examples", "classes", "rows of counts", "imported/s")
    return table((*header, "one correction, median ms", "reading all, once a lease, s"), rows)


def scored_batch(start: int, text: str) -> Batch:
    """Ids come in no order, as URLs do."""
    batch, hashed = Batch(), content_hash(text)
    for number in range(start, start + BATCH):
        id = f"https://example.org/{content_hash(str(number))[:16]}"
        chances = {f"class {(number + n) % 20}": 0.01 for n in range(5)}
        label = next(iter(chances))
        chances[label] = 0.5 + number % 47 / 100
        result = Result(id, [label], chances, "model", None, 1, hashed)
        position = Position("documents", number % 3, number, 0)
        batch.documents.append(Scored(Document(id, text, hashed, id), result, position))
    return batch


def insert(databases: list[str], results: int) -> str:
    text, step, rows, expiries = "a short page " * 15, results // 10, [], []
    for kind in databases:
        with empty_database(kind) as url, Store(url) as store:
            for tenth in range(10):
                wall = own = 0.0
                for start in range(tenth * step, (tenth + 1) * step, BATCH):
                    batch = scored_batch(start, text)
                    wall, own = wall - time.perf_counter(), own - time.process_time()
                    store.write(batch)
                    wall, own = wall + time.perf_counter(), own + time.process_time()
                if tenth in (0, 1, 4, 9):
                    held = (tenth + 1) * step
                    figures = (held, step / wall, step / own, stored_bytes(store) / held)
                    rows.append((kind, *(f"{x:,.0f}" for x in figures)))
            expiries.append(f"{expiry_rate(store):,.0f} a second on {kind}")
    header = ("database", "results", "a second, in the last step", "a CPU second of ours")
    inserts = table((*header, "stored bytes each"), rows)
    return f"{inserts}\n\nRetention then removed their texts at {' and '.join(expiries)}."


def stored_bytes(store: Store) -> int:
    query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    if store.database.postgres:
        query = "SELECT pg_database_size(current_database())"
    with store.database.read() as connection:
        return connection.exec_driver_sql(query).scalar_one()


def expiry_rate(store: Store, seconds: float = 10) -> float:
    started = time.perf_counter()
    gone = store.expire(text_days=0, stop=lambda: time.perf_counter() > started + seconds)
    return gone["texts"] / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", choices=("bulk", "fold", "insert"))
    parser.add_argument("--database", choices=DATABASES, help="only this one")
    parser.add_argument("--results", type=int, default=10_000_000, help="where insert ends")
    arguments = parser.parse_args()
    logs.configure(sys.stderr, "warning", "text")
    databases = [arguments.database] if arguments.database else list(DATABASES)
    works = {"bulk": bulk, "fold": fold, "insert": partial(insert, results=arguments.results)}
    print(works[arguments.work](databases))


if __name__ == "__main__":
    main()
