"""The learner's copy of the counts and examples, so that a rebuild need not read them from SQL."""

from collections import deque
from datetime import datetime
from typing import NamedTuple

from lmstream.building import sample
from lmstream.counts import Counts
from lmstream.labels import Example
from lmstreamd.store import Store
from lmstreamd.store.examples import Standing
from lmstreamd.store.state import State


class Change(NamedTuple):
    """What one fold did."""

    revision: int
    delta: Counts
    examples: dict[str, Standing | None]
    feedback_since: datetime | None


class Mirror:
    """The folding thread calls `record` and `expect`. All else belongs to the rebuilding thread."""

    def __init__(self, store: Store, state: State) -> None:
        # An empty store needs no reading, which spares a first import the way back out of SQL.
        self.revision = -1 if state.examples else state.revision
        self.counts = Counts.empty()
        self.feedback_since: datetime | None = None
        self._store = store
        self._standing: dict[str, Standing] = {}
        self._texts: dict[int, str] = {}
        self._journal: deque[Change] = deque()
        self._expected = 0

    def record(self, change: Change) -> None:
        self._journal.append(change)

    def expect(self, revision: int) -> None:
        """The store is at this revision. A commit whose answer was lost leaves no record."""
        self._expected = revision

    def refresh(self) -> None:
        """Catch up with the folds, from SQL only at first or after a missed one."""
        expected = self._expected
        if self.revision < 0:
            self._read()
        deltas = []
        while self._journal:
            change = self._journal.popleft()
            expected = max(expected, change.revision)
            self.feedback_since = self.feedback_since or change.feedback_since
            if change.revision == self.revision + 1:
                self.revision += 1
                deltas.append(change.delta)
                self._replace(change.examples)
        if deltas:
            # If the sum fails, the counts are behind the examples and all must be read again.
            revision, self.revision = self.revision, -1
            self.counts = Counts.total([self.counts, *deltas])
            self.revision = revision
        if self.revision < expected:
            self._read()

    def examples(self) -> list[Example] | None:
        """Those that a build reads, oldest first. None if one has been erased since `refresh`."""
        ordered = sorted(self._standing.items(), key=lambda item: item[1].event)
        chosen = sample([id for id, _ in ordered], [each.labels for _, each in ordered])
        ordered = [ordered[number] for number in chosen]
        events = {each.event for _, each in ordered}
        self._texts = {event: text for event, text in self._texts.items() if event in events}
        self._texts |= self._store.examples.texts(events.difference(self._texts))
        if len(self._texts) < len(events):
            return None
        return [Example(id, self._texts[each.event], each.labels) for id, each in ordered]

    def _replace(self, examples: dict[str, Standing | None]) -> None:
        for id, example in examples.items():
            if example:
                self._standing[id] = example
            else:
                del self._standing[id]

    def _read(self) -> None:
        with self._store.generations.snapshot() as snapshot:
            self.counts, self._standing = snapshot.counts(), snapshot.standing()
            self.revision = snapshot.state.revision
