"""Folding the ledger into the counts, and counting afresh when the tokenizer changes."""

import time
from collections.abc import Callable, Sequence

import numpy as np
import structlog

from lmstream.counts import Counts, count, spell
from lmstream.labels import Example
from lmstream.text.tokenizer import Tokenizer
from lmstreamd.learning import votes
from lmstreamd.learning.mirror import Change, Mirror
from lmstreamd.learning.served import Served
from lmstreamd.store import Store
from lmstreamd.store.errors import FencedError
from lmstreamd.store.folding import Backlog, Fold, Judgement
from lmstreamd.store.state import Lease, State

Progress = Callable[[str, float | None], None]
log = structlog.get_logger()


class Folder:
    """Lasts as long as one lease. One thread at a time may use it."""

    def __init__(
        self, store: Store, lease: Lease, tokenizer: Tokenizer, mirror: Mirror, served: Served
    ) -> None:
        self.behind_since: float | None = None
        """When folds began to leave work for the next, on the monotonic clock."""
        self._store = store
        self._lease = lease
        self._tokenizer = tokenizer
        self._mirror = mirror
        self._served = served
        self._tidy = False

    def prepare(self, progress: Progress) -> bool:
        """Make the counts match the tokenizer. Says whether that took a recount."""
        state = self._store.state()
        outdated = state.fingerprint != self._tokenizer.fingerprint
        if outdated:
            self._recount(state, progress)
            state = self._store.state()
        self._mirror.expect(state.revision)
        if outdated or not self._tidy:
            self._store.generations.drop_others(self._lease)
            self._tidy = True
        return outdated

    def fold(self, characters: int) -> tuple[Backlog, Fold] | None:
        """Fold the oldest pending work, about this much text of it. None if there is none."""
        backlog = self._store.folding.backlog(self._lease, characters)
        if backlog is None:
            self.behind_since = None
            return None
        if backlog.full:
            self.behind_since = self.behind_since or time.monotonic()
        fold = votes.plan(backlog)
        come = {id: new for id, new in fold.examples.items() if new}
        gone = {id: backlog.examples[id] for id in fold.examples if id in backlog.examples}
        events = {each.event for each in (*come.values(), *gone.values())}
        texts = self._store.examples.texts(events)
        if len(texts) < len(events):
            raise FencedError("a text expired under the learner")
        added, removed = (
            [Example(id, texts[each.event], each.labels) for id, each in side.items()]
            for side in (come, gone)
        )
        self._judge(backlog, fold, [each for each in added if each.id not in gone])
        delta, spellings = difference(added, removed, self._tokenizer)
        self._store.folding.commit(self._lease, backlog, fold, delta, spellings)
        if fold.calls_for_model:
            history = (event for id in fold.examples for event in backlog.histories[id])
            since = min((x.received_at for x in history if x.seq in fold.outcomes), default=None)
            self._mirror.record(Change(backlog.state.revision + 1, delta, fold.examples, since))
        if not backlog.full:
            self.behind_since = None
        return backlog, fold

    def _judge(self, backlog: Backlog, fold: Fold, unlearnt: list[Example]) -> None:
        """Live accuracy. A document that is already an example would flatter the model."""
        version = self._served.current
        events = {id: each.event for id, each in fold.examples.items() if each}
        fresh = [each for each in unlearnt if events[each.id] in fold.outcomes]
        if not version or not fresh:
            return
        results = version.model.classify([example.text for example in fresh])
        for example, result in zip(fresh, results, strict=True):
            correct = set(votes.canonical(result.labels, backlog, fold)) == set(example.labels)
            judgement = Judgement(result.labels, correct, example.id in backlog.sampled)
            fold.judgements[events[example.id]] = judgement

    def _recount(self, state: State, progress: Progress) -> None:
        """The old generation stays whole, and its model served, until one switch at the end."""
        generations = self._store.generations
        generations.drop_others(self._lease)
        done = 0
        with generations.snapshot() as snapshot:
            for page in snapshot.pages():
                progress("recounting", done / state.examples)
                part, spellings = difference(page, [], self._tokenizer)
                generations.extend(self._lease, state.generation + 1, part, spellings)
                done += len(page)
        generations.switch(self._lease, state, self._tokenizer.fingerprint, done)
        log.info("recounted", examples=done, tokenizer=self._tokenizer.fingerprint)


def difference(
    added: Sequence[Example], removed: Sequence[Example], tokenizer: Tokenizer
) -> tuple[Counts, list[str]]:
    """The change in counts, with the text of each of its terms that may be new to the store."""
    gained = count(added, tokenizer)
    spellings = spell(gained, [example.text for example in added], tokenizer)
    if not removed:
        return gained, spellings
    delta = gained - count(removed, tokenizer)
    _, into, out_of = np.intersect1d(
        delta.terms.keys, gained.terms.keys, assume_unique=True, return_indices=True
    )
    texts = np.full(len(delta.terms.keys), "", object)
    texts[into] = np.array(spellings, object)[out_of]
    return delta, texts.tolist()
