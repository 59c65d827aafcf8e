"""The one process at a time that learns: its lease, and the jobs that the lease allows."""

import dataclasses
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any, NamedTuple

import structlog

from lmstream.errors import OptionsError, TrainingError
from lmstream.options import Options
from lmstreamd.learning.folder import Folder, Progress
from lmstreamd.learning.mirror import Mirror
from lmstreamd.learning.rebuilder import Rebuilder
from lmstreamd.learning.served import Served
from lmstreamd.store import Store
from lmstreamd.store.columns import now
from lmstreamd.store.errors import FencedError, UnavailableError
from lmstreamd.store.state import LEASE_LOST, Lease, State

# A larger fold writes fewer rows in all, but on SQLite it keeps workers waiting for longer.
SQLITE_FOLD_CHARACTERS = 1_000_000
POSTGRES_FOLD_CHARACTERS = 4_000_000
BULK_FOLD_CHARACTERS = 24_000_000
# While a backlog is being folded, a model would be out of date before it was built.
_PATIENCE_SECONDS = 60
_POLL_SECONDS = 0.1

log = structlog.get_logger()


class _Term(NamedTuple):
    """All that is dropped when the lease is lost."""

    lease: Lease
    folder: Folder
    rebuilder: Rebuilder


class Learner:
    """`hold`, `learn` and `rebuild` are periodic jobs. None of them waits for another."""

    def __init__(
        self,
        store: Store,
        served: Served,
        options: Options | None,
        *,
        lease_seconds: float = 15,
        wait_hours: float | None = 24,
        on_change: Callable[[], object] | None = None,
        on_judged: Callable[[bool, bool], object] | None = None,
    ) -> None:
        """With no `options` it keeps to those that the store was last given.

        `on_change` is called when a rebuild has become due. `on_judged` is told whether the served
        model had a newly labelled document right, and whether that was drawn at random.
        """
        self._store = store
        self._served = served
        self._options = options
        self._started = time.time()
        self._lease_seconds = lease_seconds
        self._wait_hours = wait_hours
        self._on_change = on_change or (lambda: None)
        self._on_judged = on_judged or (lambda correct, sampled: None)
        self._term: _Term | None = None
        self._declined = False
        self._holding, self._folding, self._building = (threading.Lock() for _ in range(3))

    @property
    def leading(self) -> bool:
        return self._term is not None

    def hold(self) -> bool:
        """Renew the lease, or take it if it is free."""
        with self._holding:
            if self._term:
                try:
                    self._store.leases.renew(self._term.lease)
                except FencedError:
                    self._term = None
                    log.warning("lease lost")
            if not self._term:
                self._term = self._take()
            return self.leading

    def release(self) -> None:
        """Hand the lease on at once. A fold or a build under way is abandoned."""
        with self._holding:
            term, self._term = self._term, None
            if term:
                self._store.leases.release(term.lease)

    def learn(self, progress: Progress | None = None, characters: int | None = None) -> int:
        """Fold until nothing is pending. Gives the number of events settled."""
        postgres = self._store.database.postgres
        characters = characters or (
            POSTGRES_FOLD_CHARACTERS if postgres else SQLITE_FOLD_CHARACTERS
        )
        settled = 0
        # A fenced fold has changed nothing. The next turn plans it again, if the lease still holds.
        with self._folding, suppress(FencedError):
            if not (term := self._term):
                return 0
            report = self._reporter(term, progress)
            if term.folder.prepare(report):
                self._on_change()
            if self._wait_hours is not None:
                self._store.folding.expire_waiting(now() - timedelta(hours=self._wait_hours))
            while self._term is term and (folded := term.folder.fold(characters)):
                backlog, fold = folded
                settled += len(fold.outcomes) + len(backlog.deletions)
                for judgement in fold.judgements.values():
                    self._on_judged(judgement.correct, judgement.sampled)
                if fold.calls_for_model:
                    self._on_change()
                report("learning", None)
        return settled

    def rebuild(self, progress: Progress | None = None, *, paced: bool = True) -> int | None:
        """Build and publish a model if one is due. Gives its version."""
        with self._building, suppress(FencedError):
            if not (term := self._term):
                return None
            behind = term.folder.behind_since
            if not (paced and behind and time.monotonic() < behind + _PATIENCE_SECONDS):
                return term.rebuilder.rebuild(self._reporter(term, progress), paced=paced)
        return None

    def catch_up(self, progress: Progress | None = None) -> int | None:
        """Return once all feedback so far is in a published model, and give the served version.

        It does the work itself if the lease is free, and otherwise waits for the holder.
        """
        report = progress or (lambda stage, fraction: None)
        folding = self._store.folding
        marks = folding.marks()
        total = folding.outstanding(marks)

        def report_folding(stage: str = "learning", fraction: float | None = None) -> None:
            if progress and fraction is None and total:
                fraction = 1 - folding.outstanding(marks) / total
            report(stage, fraction)

        revision = None
        with self._standing_by():
            while True:
                if self.hold():
                    report_folding()
                    self.learn(report_folding, BULK_FOLD_CHARACTERS)
                    self.rebuild(report, paced=False)
                if revision is None and not folding.outstanding(marks):
                    revision = self._store.state().revision
                state = self._store.state()
                if revision is None:
                    report_folding("waiting for the learner")
                elif state.built_revision < revision:
                    report("waiting for the rebuild", None)
                else:
                    break
                time.sleep(_POLL_SECONDS)
        if state.build_error:
            raise TrainingError(f"no model could be built: {state.build_error}")
        self._served.swap()
        return state.current_version

    @contextmanager
    def _standing_by(self) -> Iterator[None]:
        """Keep renewing a lease, and afterwards give it up unless it was held before."""
        was_leading, done = self.leading, threading.Event()

        def renew() -> None:
            while not done.wait(self._lease_seconds / 5):
                with suppress(UnavailableError):
                    self.hold()

        renewer = threading.Thread(target=renew, name="lease")
        renewer.start()
        try:
            yield
        finally:
            done.set()
            renewer.join()
            if not was_leading:
                self.release()

    def _reporter(self, term: _Term, progress: Progress | None) -> Progress:
        def report(stage: str, fraction: float | None) -> None:
            if self._term is not term:
                raise FencedError(LEASE_LOST)
            if progress:
                progress(stage, fraction)

        return report

    def _take(self) -> _Term | None:
        name = f"{socket.gethostname()}:{os.getpid()}"
        lease = self._store.leases.take(name, self._lease_seconds, self._terms)
        if lease is None:
            return None
        store, served, state = self._store, self._served, self._store.state()
        options, mirror = _stored_options(state) or Options(), Mirror(store, state)
        log.info("lease taken", epoch=lease.epoch)
        if self._options not in (None, options):
            log.warning("using the model options of a process that started later")
        folder = Folder(store, lease, options.tokenizer, mirror, served)
        return _Term(lease, folder, Rebuilder(store, lease, options, mirror, served))

    def _terms(self, state: State) -> dict[str, Any] | None:
        """The options of the process that started last hold for all, so two never take turns.

        An older process follows them. If its release cannot, it leaves the lease to others.
        """
        stored = _stored_options(state)
        if self._started >= state.options_since:
            chosen = self._options or stored or Options()
            fingerprint = chosen.tokenizer.fingerprint
            if not self._options and fingerprint == state.options_fingerprint:
                return {}
            changed = state.fingerprint and (stored, state.fingerprint) != (chosen, fingerprint)
            return {
                "options": dataclasses.asdict(chosen),
                "options_fingerprint": fingerprint,
                "options_since": self._started,
                "fingerprint": state.fingerprint or fingerprint,
                "revision": state.revision + bool(changed),
            }
        if stored and stored.tokenizer.fingerprint == state.options_fingerprint:
            return {}
        if not self._declined:
            log.warning("not learning: a process of another release has taken over the counts")
        self._declined = True
        return None


def _stored_options(state: State) -> Options | None:
    """None if there are none yet, or if they come from a release with other options."""
    try:
        return Options(**state.options) if state.options else None
    except (TypeError, OptionsError):
        return None
