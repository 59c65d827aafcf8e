"""The model that this process serves."""

from __future__ import annotations

import threading
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

import structlog

from lmstream.errors import ModelFileError
from lmstreamd import messages
from lmstreamd.store.errors import NotFoundError

if TYPE_CHECKING:
    import lmstream
    from lmstreamd.store import Store

log = structlog.get_logger()


class Version(NamedTuple):
    number: int
    model: lmstream.Model
    created_at: datetime
    feedback_since: datetime | None
    """When the oldest feedback arrived that no earlier version had learnt."""


class Served:
    """Read `current` once per batch, and one whole model scores it. Readers never wait."""

    def __init__(
        self,
        store: Store,
        on_swap: Callable[[Version | None, Version | None], object] | None = None,
        on_failure: Callable[[], object] | None = None,
    ) -> None:
        """`on_swap` is given the new version and the one that it replaced."""
        self.current: Version | None = None
        self._store = store
        self._on_swap = on_swap
        self._on_failure = on_failure
        self._unloadable: set[int] = set()
        self._swapping = threading.Lock()

    def classify(
        self, documents: list[messages.Document], explain: bool = False
    ) -> list[messages.Result]:
        version = self.current
        model, number = (version.model, version.number) if version else (None, None)
        return messages.classify(documents, model, number, explain=explain)

    def swap(self, at_hand: dict[int, lmstream.Model] | None = None) -> bool:
        """Serve the store's current version, and say whether that changed anything.

        A version that does not load leaves the old one serving. A process that has none yet takes
        the newest earlier version that loads.
        """
        with self._swapping:
            wanted, previous = self._store.models.current(), self.current
            if wanted == (previous.number if previous else None):
                return False
            version = None
            if wanted is not None:
                version = self._load(wanted, at_hand or {})
                if version is None and previous is None:
                    version = self._fallback(wanted)
                if version is None:
                    return False
            self.current = version
        log.info("model swapped", version=version and version.number)
        if self._on_swap:
            self._on_swap(version, previous)
        return True

    def _fallback(self, wanted: int) -> Version | None:
        earlier = (info.version for info in self._store.models.history() if info.version < wanted)
        return next(filter(None, (self._load(number, {}) for number in earlier)), None)

    def _load(self, number: int, at_hand: dict[int, lmstream.Model]) -> Version | None:
        if number in self._unloadable:
            return None
        try:
            info = self._store.models.info(number)
            model = at_hand.get(number) or self._store.models.load(number)
        except NotFoundError:  # replaced and dropped this very moment
            return None
        except ModelFileError as error:
            self._unloadable.add(number)
            log.error("model cannot be loaded, so is not served", version=number, cause=str(error))
            if self._on_failure:
                self._on_failure()
            return None
        # The first call loads compiled code, which no document should have to wait for.
        model.classify(["warm up"])
        return Version(number, model, info.created_at, info.feedback_since)
