"""The daemon's parts, wired together. It starts no thread and needs no Kafka."""

from collections.abc import Callable
from typing import Self

from lmstreamd import metrics, monitor
from lmstreamd.formats.records import Decoder
from lmstreamd.health import Health
from lmstreamd.intake import Intake
from lmstreamd.learning.learner import Learner
from lmstreamd.learning.served import Served
from lmstreamd.settings import Settings
from lmstreamd.store import Store


class Service:
    """Making one connects to nothing; `open` also checks the schema and loads the model."""

    def __init__(self, settings: Settings, on_change: Callable[[], None] | None = None) -> None:
        """`on_change` is called whenever the learner has changed the counts."""
        self.settings = settings
        self.health = Health(settings.stuck_seconds)
        self.store = Store(settings.database_url.get_secret_value())
        self.decoder = Decoder(settings.fields)
        self.served = Served(
            self.store, on_swap=monitor.swapped, on_failure=metrics.model_load_failures.inc
        )
        self.intake = Intake(self.store, self.served, self.decoder, self.health)
        self.learner = Learner(
            self.store,
            self.served,
            settings.model,
            lease_seconds=settings.learning.lease_seconds,
            wait_hours=settings.learning.feedback_wait_hours,
            on_change=on_change,
            on_judged=monitor.judged,
        )

    @classmethod
    def open(cls, settings: Settings) -> Self:
        service = cls(settings)
        service.connect()
        return service

    def connect(self) -> None:
        self.store.check()
        self.served.swap()

    def close(self) -> None:
        self.store.close()
