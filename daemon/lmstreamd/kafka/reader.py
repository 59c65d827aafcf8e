"""Reading documents and feedback as one member of the consumer group."""

import contextlib
from typing import Any, Literal

import structlog
from kafka import ConsumerRebalanceListener, KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError

from lmstreamd.intake import Record
from lmstreamd.kafka.clients import KafkaUnavailableError, connect, translated
from lmstreamd.kafka.topics import require_topics
from lmstreamd.settings import Kafka
from lmstreamd.store.batch import Position

_WAIT_MS = 500
_TIMEOUT_MS = 5000
log = structlog.get_logger()


class Reader:
    """Hands out one batch at a time, which the caller must then `commit` or `rewind`.

    For one thread only. It connects on first use, and every method may raise
    KafkaUnavailableError. After an empty batch, poll again at once: kafka-python throws away a
    group join that completes between two polls.
    """

    def __init__(self, settings: Kafka) -> None:
        self._settings = settings
        self._kinds: dict[str, Literal["document", "feedback"]] = {
            settings.documents_topic: "document",
            settings.feedback_topic: "feedback",
        }
        self._consumer: Any = None
        self._batch: dict[TopicPartition, list[Any]] = {}

    def poll(self) -> list[Record]:
        """The next batch; empty if nothing came within half a second."""
        consumer = self._connected()
        try:
            self._batch = consumer.poll(_WAIT_MS)
        except Exception as error:
            # Codecs raise errors of their own, and after one the next poll would spin for ever.
            self.close()
            raise KafkaUnavailableError(f"Reading from Kafka failed: {error!r}") from error
        return [
            (
                self._kinds[topic],
                Position(topic, at, r.offset, r.timestamp),
                r.key,
                r.value,
                r.headers,
            )
            for (topic, at), records in self._batch.items()
            for r in records
        ]

    def commit(self) -> None:
        """Tell the group that the batch is done."""
        offsets = {
            partition: OffsetAndMetadata(records[-1].offset + 1, "", -1)
            for partition, records in self._batch.items()
        }
        with translated():
            self._consumer.commit(offsets, _TIMEOUT_MS)
        self._batch = {}

    def rewind(self) -> None:
        """Have the batch delivered again. It is still ours: partitions move only in `poll`."""
        for partition, records in self._batch.items():
            self._consumer.seek(partition, records[0].offset)
        self._batch = {}

    def lag(self) -> dict[str, int]:
        """How many records wait in this member's partitions of each topic. Asks the brokers."""
        lag = dict.fromkeys(self._kinds, 0)
        consumer = self._connected()
        with translated():
            ends = consumer.end_offsets(list(consumer.assignment()), _TIMEOUT_MS)
            for partition, end in ends.items():
                position = consumer.position(partition, timeout_ms=100)
                lag[partition.topic] += 0 if position is None else max(0, end - position)
        return lag

    def _connected(self) -> Any:
        if self._consumer is None:
            require_topics(self._settings)
            self._consumer = connect(KafkaConsumer, self._settings)
            self._consumer.subscribe(list(self._kinds), listener=_Listener(self._consumer))
        return self._consumer

    def close(self) -> None:
        """Leave the group, so that the others need not wait for the session to time out."""
        consumer, self._consumer, self._batch = self._consumer, None, {}
        if consumer is not None:
            with contextlib.suppress(KafkaError):
                consumer.close(autocommit=False, timeout_ms=2000)


class _Listener(ConsumerRebalanceListener):  # type: ignore[misc]
    """There is nothing to commit here, as no batch is open while `poll` runs."""

    def __init__(self, consumer: Any) -> None:
        self._coordinator = consumer._coordinator

    def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        # kafka-python 3.0.13 forgets a rejoin that a change of topics began, if `poll` times out
        # halfway through it. The member would then never read again.
        self._coordinator.request_rejoin()

    def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        log.info("partitions assigned", partitions=sorted(f"{t}-{p}" for t, p in assigned))
