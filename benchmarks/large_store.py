"""Fills a store as a month of service would, through the store's own write path."""

from datetime import UTC, datetime, timedelta
from unittest.mock import patch

from msgspec.structs import replace

from benchmarks import corpora
from lmstreamd import messages
from lmstreamd.messages import Document, Feedback, content_hash
from lmstreamd.service import Service
from lmstreamd.store.activity import Traffic, minute_of
from lmstreamd.store.batch import Batch, DeadLetter, Position, Scored

BATCH = 2000
DAYS = 30
CORRECTIONS = 2000
DEAD_LETTERS = 10_000
_CHARACTERS = 400


def fill(service: Service, results: int) -> None:
    """Learn Reuters, then store the openings of its test documents under ever new ids."""
    texts, labels = corpora.load("reuters", "train")
    examples = enumerate(zip(texts, labels, strict=True))
    service.intake.feedback([Feedback(f"train-{n}", tuple(y), text=x) for n, (x, y) in examples])
    service.learner.catch_up()
    texts, labels = corpora.load("reuters", "test")
    _store_results(service, [text[:_CHARACTERS] for text in texts], results)
    corrected = range(results // 2, results // 2 + min(CORRECTIONS, results // 10))
    service.intake.feedback([Feedback(id_of(n), tuple(labels[n % len(labels)])) for n in corrected])
    service.learner.catch_up()
    now = int(datetime.now(UTC).timestamp() * 1000)
    letters = [
        DeadLetter("document", Position("documents", 0, n, now), "it is not JSON", None, b"failed")
        for n in range(DEAD_LETTERS)
    ]
    service.store.write(Batch(dead_letters=letters))
    _fill_rollup(service)


def id_of(number: int) -> str:
    return f"https://news.example/{content_hash(str(number))[:12]}"


def _store_results(service: Service, texts: list[str], count: int) -> None:
    documents = [Document("", text, content_hash(text)) for text in texts]
    scored, unscored = service.intake.classify(documents), messages.classify(documents, None, None)
    end = datetime.now(UTC)
    for start in range(0, count, BATCH):
        # The oldest tenth has no label, so a filter for those must get past all the rest.
        results = unscored if start < count // 10 else scored
        batch = Batch()
        for number in range(start, min(start + BATCH, count)):
            id, which = id_of(number), number % len(texts)
            document = replace(documents[which], id=id, url=id)
            batch.documents.append(Scored(document, replace(results[which], id=id)))
        arrival = end - timedelta(days=DAYS) * max(1 - (start + BATCH) / count, 0)
        with patch("lmstreamd.store.now", return_value=arrival):
            service.store.write(batch)


def _fill_rollup(service: Service) -> None:
    """The most that the charts can have to read: every class in every minute or hour."""
    now = minute_of(datetime.now(UTC))
    first_hour = (now // 60 - 24 * DAYS) * 60
    traffic = Traffic()
    for info in service.store.labels.classes():
        for minute in {*range(first_hour, now, 60), *range(now - 24 * 60, now)}:
            traffic.add(minute, info.name, 1, 1.0)
    service.store.database.write(traffic.write)
