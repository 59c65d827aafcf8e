"""The one way into the store, for Kafka records and HTTP requests alike: decode, score, write."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from lmstreamd import messages, metrics, monitor
from lmstreamd.formats.records import Decoder, key_text
from lmstreamd.messages import Deletion, Document, Feedback, RecordError, Result
from lmstreamd.store.batch import Batch, Current, DeadLetter, Deleted, Labelled, Position, Scored
from lmstreamd.store.errors import UnstorableError

if TYPE_CHECKING:
    import lmstream
    from lmstreamd.health import Health
    from lmstreamd.learning.served import Served
    from lmstreamd.store import Store

Via = Literal["kafka", "http", "replay"]
Headers = Sequence[tuple[str, Any]]
Record = tuple[Literal["document", "feedback"], Position, bytes | None, bytes | None, Headers]
"""A Kafka record's kind, position, key, value and headers."""
Change = tuple[Document | Deletion, Position | None, str | None]
"""A document or its deletion, with the position and key of its record."""


class Intake:
    """Thread-safe. Every method but `classify` blocks on SQL and may raise UnavailableError."""

    def __init__(self, store: Store, served: Served, decoder: Decoder, health: Health) -> None:
        self._health = health
        self._store = store
        self._served = served
        self._decoder = decoder
        self._monitor = monitor.Monitor()

    def classify(self, documents: list[Document], explain: bool = False) -> list[Result]:
        """Score without storing."""
        results, answers = self._score(documents, explain)
        self._monitor.scored(answers)
        return results

    def documents(self, documents: list[Document]) -> list[Result]:
        """Score and store. Gives what now stands for each: a person's label wins."""
        current = self._write([(document, None, None) for document in documents], Batch(), "http")
        return [current.get(document.id) or _erased(document) for document in documents]

    def delete(self, id: str) -> None:
        self._write([(Deletion(id), None, None)], Batch(), "http")

    def feedback(self, events: list[Feedback]) -> None:
        self._write([], Batch(feedback=[Labelled(event) for event in events]), "http")

    def records(self, records: Sequence[Record], via: Via = "kafka") -> Taken:
        """Store every record as what it is, or else as a dead letter."""
        with metrics.stage_seconds.labels("decode").time():
            changes, batch = self._decode(records)
        try:
            return Taken(self._write(changes, batch, via), batch.dead_letters)
        except UnstorableError as error:
            if len(records) == 1:
                batch = Batch(dead_letters=[_dead_letter(records[0], error)])
                return Taken(self._write([], batch, via), batch.dead_letters)
        half = len(records) // 2
        first, second = self.records(records[:half], via), self.records(records[half:], via)
        return Taken(first.current | second.current, first.refused + second.refused)

    def replay(self, numbers: list[int] | None = None) -> tuple[int, int]:
        """Try dead letters again: these, or all. Gives how many went in and how many did not."""
        letters = self._store.dead_letters
        replayed = refused = after = 0
        while found := letters.find(numbers, after=after):
            records = [(x.kind, x.position, x.key, x.value, x.headers) for _, x in found]
            reasons = {x.position: x.reason for x in self.records(records, "replay").refused}
            accepted = [number for number, letter in found if letter.position not in reasons]
            letters.mark_replayed(accepted)
            for number, letter in found:
                if letter.position in reasons:
                    letters.set_reason(number, reasons[letter.position])
            replayed += len(accepted)
            refused += len(found) - len(accepted)
            after = found[-1][0]
        return replayed, refused

    def _decode(self, records: Sequence[Record]) -> tuple[list[Change], Batch]:
        changes: list[Change] = []
        batch = Batch()
        document, feedback = self._decoder.document, self._decoder.feedback
        for record in records:
            kind, position, key, value, headers = record
            try:
                if kind == "document":
                    changes.append((document(value, key, headers), position, key_text(key)))
                else:
                    batch.feedback.append(Labelled(feedback(value, key, headers), position))
            except RecordError as error:
                batch.dead_letters.append(_dead_letter(record, error))
        return changes, batch

    def _score(
        self, documents: list[Document], explain: bool = False
    ) -> tuple[list[Result], list[lmstream.Result]]:
        answers: list[lmstream.Result] = []
        if not documents:
            return [], answers
        version = self._served.current  # read once, so that one whole model scores the batch
        model, number = (version.model, version.number) if version else (None, None)
        with metrics.stage_seconds.labels("score").time():
            results = messages.classify(
                documents, model, number, explain=explain, observe=answers.extend
            )
        if model is None:
            metrics.abstentions.labels("no_model").inc(len(documents))
        return results, answers

    def _write(self, changes: list[Change], batch: Batch, via: Via) -> Current:
        scores, answers = self._score([item for item, _, _ in changes if type(item) is Document])
        results = iter(scores)
        batch.documents = [
            Deleted(item, position)
            if isinstance(item, Deletion)
            else Scored(item, next(results), position, key)
            for item, position, key in changes
        ]
        with metrics.stage_seconds.labels("store").time(), self._health.waiting():
            current = self._store.write(batch, via_outbox=via != "kafka")
        self._monitor.scored(answers)
        monitor.stored(batch, via)
        return current


class Taken(NamedTuple):
    current: Current
    refused: list[DeadLetter]


def _dead_letter(record: Record, error: Exception) -> DeadLetter:
    kind, position, key, value, headers = record
    return DeadLetter(kind, position, str(error), key, value, tuple(headers))


def _erased(document: Document) -> Result:
    return Result(document.id, [], {}, "model", "erased", None, document.content_hash)
