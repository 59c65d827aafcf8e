"""The loop that takes records from Kafka to SQL."""

import time
from collections.abc import Collection

import structlog

from lmstreamd import metrics
from lmstreamd.intake import Record
from lmstreamd.kafka.clients import KafkaUnavailableError
from lmstreamd.kafka.reader import Reader
from lmstreamd.kafka.writer import Writer
from lmstreamd.service import Service
from lmstreamd.store.errors import StoreError

_LAG_SECONDS = 5
_FIRST_RETRY_SECONDS = 0.1
_LONGEST_RETRY_SECONDS = 3
log = structlog.get_logger()


class Worker:
    """Holds one batch at a time, so a slow database slows the reading and fills no queue."""

    def __init__(self, service: Service, writer: Writer) -> None:
        self.lag: dict[str, int] = {}
        self._intake = service.intake
        self._health = service.health
        self._reader = Reader(service.settings.kafka)
        self._writer = writer
        self._lag_due = 0.0
        self._documents = service.store.documents
        self._uncommitted: Collection[str] = ()

    def run(self) -> None:
        """Work until the daemon stops; the batch in hand is finished first. Outages never raise."""
        pause = 0.0
        try:
            while not self._health.stopping.wait(pause):
                self._health.beat("worker")
                longer = min(max(2 * pause, _FIRST_RETRY_SECONDS), _LONGEST_RETRY_SECONDS)
                pause = 0 if self._step() else longer
        finally:
            self._reader.close()

    def _step(self) -> bool:
        """False after an outage. The batch is then fetched again, which keeps us in the group."""
        try:
            self._measure_lag()
            self._publish_again()
            if records := self._reader.poll():
                self._process(records)
            return True
        except StoreError as error:
            self._health.down("database", error)
        except KafkaUnavailableError as error:
            self._health.down("kafka", error)
        self._reader.rewind()
        return False

    def _process(self, records: list[Record]) -> None:
        """SQL, then the results topic, then the offsets: a crash anywhere only causes a replay."""
        current, refused = self._intake.records(records)
        self._uncommitted = current.keys()
        with metrics.stage_seconds.labels("produce").time():
            self._writer.write(current)
        self._reader.commit()
        self._uncommitted = ()
        self._health.up("kafka")
        if refused:
            log.warning("dead letters", count=len(refused), first_reason=refused[0].reason)

    def _publish_again(self) -> None:
        """If a commit failed we may have been frozen, then published over newer results."""
        if self._uncommitted:
            with self._health.waiting():
                current = self._documents.current(self._uncommitted)
            self._writer.write(current)
            self._uncommitted = ()

    def _measure_lag(self) -> None:
        if time.monotonic() < self._lag_due:
            return
        # Set first: a partition that is offline must not keep the others from being read.
        self._lag_due = time.monotonic() + 2 * _LAG_SECONDS
        self.lag = self._reader.lag()
        self._lag_due = time.monotonic() + _LAG_SECONDS
        self._health.up("kafka")
        for topic, waiting in self.lag.items():
            metrics.consumer_lag.labels(topic).set(waiting)
