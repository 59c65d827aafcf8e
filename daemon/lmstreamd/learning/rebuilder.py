"""Building a model from the mirror, checking it and publishing it."""

import time
from collections.abc import Sequence

import numpy as np
import structlog

from lmstream.building import Builder, Doubt
from lmstream.errors import ModelFileError, TrainingError
from lmstream.labels import Example
from lmstream.model import Model
from lmstream.options import Options
from lmstreamd.learning.folder import Progress
from lmstreamd.learning.mirror import Mirror
from lmstreamd.learning.pacing import Pace
from lmstreamd.learning.served import Served
from lmstreamd.learning.telling import telling_terms
from lmstreamd.store import Store
from lmstreamd.store.errors import StoreError
from lmstreamd.store.models import Build
from lmstreamd.store.state import Lease

RETUNE_SECONDS = 24 * 3600
RETRY_SECONDS = 300
_TRIAL_EXAMPLES = 50

log = structlog.get_logger()


class Rebuilder:
    """Lasts as long as one lease. One thread at a time may use it."""

    def __init__(
        self, store: Store, lease: Lease, options: Options, mirror: Mirror, served: Served
    ) -> None:
        self._store = store
        self._lease = lease
        self._options = options
        self._mirror = mirror
        self._served = served
        self._builder: Builder | None = None
        self._pace = Pace()
        self._retune_at = float("inf")
        self._retry_at = 0.0

    def rebuild(self, progress: Progress, *, paced: bool) -> int | None:
        """Publish a version if one is called for, and give its number."""
        started, cpu = time.monotonic(), time.thread_time()
        state = self._store.state()
        if state.fingerprint != self._options.tokenizer.fingerprint:
            return None
        if paced and not self._pace.allows(started):
            return None
        # Halfway through a rename, a class would be served under both of its names.
        if self._store.folding.is_refolding():
            return None
        retune = started >= self._retune_at
        retry = state.build_error is not None and started >= self._retry_at
        # A daemon reads the counts before it needs them, so that no correction waits for that.
        if paced or retune or retry or state.revision > state.built_revision:
            self._mirror.refresh()
        revision = self._mirror.revision
        if not (retune or retry or revision > state.built_revision):
            return None
        size = 0
        self._retune_at = min(self._retune_at, started + RETUNE_SECONDS)
        try:
            version, size = self._build_and_publish(retune, progress)
        except StoreError:
            raise
        except Exception as error:
            log.exception("rebuild failed, so the old model goes on serving")
            self._builder, self._retry_at = None, started + RETRY_SECONDS
            self._store.models.record_failure(self._lease, revision, repr(error))
            version = None
        finally:
            self._pace.charge(started, time.thread_time() - cpu, size)
        if retune:
            self._retune_at = float("inf")
        if version:
            seconds = round(time.monotonic() - started, 2)
            log.info("model published", version=version, bytes=size, seconds=seconds)
        return version

    def _build_and_publish(self, retune: bool, progress: Progress) -> tuple[int | None, int]:
        mirror, models = self._mirror, self._store.models
        if not mirror.counts.classes:
            models.withdraw(self._lease, mirror.revision)
            mirror.feedback_since = None
            self._served.swap()
            return None, 0
        if (examples := mirror.examples()) is None:
            return None, 0
        builder = self._builder = self._builder or self._new_builder()
        model = builder.build(mirror.counts, examples, retune, progress)
        data = model.to_bytes()
        model = validated(data, mirror.counts.classes, examples[-_TRIAL_EXAMPLES:])
        build = Build(
            data,
            model.report,
            mirror.revision,
            mirror.feedback_since,
            [doubt._asdict() for doubt in builder.doubts],
            telling_terms(mirror.counts),
        )
        if version := models.publish(self._lease, build):
            mirror.feedback_since = None
            self._served.swap({version: model})
        return version, len(data)

    def _new_builder(self) -> Builder:
        """The last model built here lends its tuning and its doubts."""
        last = self._store.models.last_built()
        current = self._served.current
        if last is None:
            return Builder(self._options)
        try:
            at_hand = current.model if current and current.number == last else None
            builder = Builder(self._options, at_hand or self._store.models.load(last))
        except ModelFileError:
            return Builder(self._options)
        builder.doubts = [
            Doubt(x["id"], tuple(x["labels"]), x["predicted"], x["probability"])
            for x in self._store.models.doubts(last)
        ]
        return builder


def validated(data: bytes, classes: Sequence[str], trials: Sequence[Example]) -> Model:
    """The model as other processes will load it, if it gives sound answers."""
    model = Model.from_bytes(data)
    if model.classes != tuple(classes):
        raise TrainingError("the new model's classes are not those of the counts")
    probabilities = model.probabilities([example.text for example in trials])
    if not np.all((probabilities >= 0) & (probabilities <= 1)):
        raise TrainingError("the new model gives probabilities that are not between 0 and 1")
    return model
