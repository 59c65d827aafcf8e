"""Writing to the results topic."""

import contextlib
import threading
import time
from typing import Any

import msgspec
from kafka import KafkaProducer
from kafka.errors import KafkaError

from lmstreamd.kafka.clients import KafkaUnavailableError, connect, translated
from lmstreamd.kafka.partitions import choose_partitions
from lmstreamd.settings import Kafka
from lmstreamd.store.batch import Current


class Writer:
    """Thread-safe. It connects on first use, and afresh after a failure."""

    def __init__(self, settings: Kafka) -> None:
        self._settings = settings
        self._producer: Any = None
        self._lock = threading.Lock()

    def write(self, current: Current) -> None:
        """Send results and tombstones, keyed by id, and return once the brokers hold them all.

        Raises KafkaUnavailableError, in which case any of them may have arrived.
        """
        topic = self._settings.results_topic
        if not (topic and current):
            return
        with self._lock:
            self._producer = self._producer or connect(KafkaProducer, self._settings)
            try:
                with translated():
                    self._deliver(topic, current)
            except KafkaUnavailableError:
                self.close()
                raise

    def _deliver(self, topic: str, current: Current) -> None:
        producer, encode = self._producer, msgspec.json.Encoder().encode
        keys, now = [id.encode() for id in current], int(1000 * time.time())
        partitions = choose_partitions(keys, len(producer.partitions_for(topic)))
        try:
            deliveries = [
                producer.send(topic, result and encode(result), key, None, partition, now)
                for result, key, partition in zip(current.values(), keys, partitions, strict=True)
            ]
        except ValueError as error:  # the topic was deleted or re-created just now
            raise KafkaUnavailableError(f"Kafka failed: {error}") from error
        producer.flush(producer.config["delivery_timeout_ms"] / 1000 + 5)
        for delivery in deliveries:
            if not delivery.succeeded():
                delivery.get(timeout=5)

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            with contextlib.suppress(KafkaError):
                producer.close(timeout=15)
