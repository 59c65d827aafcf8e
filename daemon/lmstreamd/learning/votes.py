"""Which label stands. It depends on a document's set of events, never on their arrival."""

from collections.abc import Iterable
from datetime import datetime

from lmstream.labels import clean, identity
from lmstreamd.store.examples import Standing
from lmstreamd.store.folding import Backlog, Event, Fold

MOST_CLASSES = 10_000

_COUNTING = ("pending", "applied", "superseded")


def plan(backlog: Backlog) -> Fold:
    """Settle the pending events, and work out the example that each document then makes."""
    fold = Fold()
    classes = set(backlog.classes)
    for id, history in backlog.histories.items():
        votes = _votes(history, backlog, fold, classes)
        old = backlog.examples.get(id)
        new = None
        if latest := max(votes, key=_order, default=None):
            _name_new_labels(latest.labels, backlog, fold)
            labels = canonical(latest.labels, backlog, fold)
            # A document that has only retired labels does not show "none of the classes".
            if labels or not latest.labels:
                new = Standing(latest.seq, labels)
        hashes = {event.seq: event.content_hash for event in history}
        if old and new and old.labels == new.labels and hashes[old.event] == hashes[new.event]:
            new = old
        if new != old:
            fold.examples[id] = new
        _mark_texts(history, {vote.content_hash for vote in votes}, fold)
    return fold


def canonical(labels: Iterable[str], backlog: Backlog, fold: Fold) -> tuple[str, ...]:
    """The distinct classes that labels stand for, in the annotator's order."""
    keys = {identity(label): clean(label) for label in labels}
    names = (backlog.aliases.get(key, fold.aliases.get(key, name)) for key, name in keys.items())
    return tuple(dict.fromkeys(name for name in names if name is not None))


def _order(event: Event) -> tuple[datetime, int, str]:
    return event.at, event.record_offset, event.digest


def _votes(history: list[Event], backlog: Backlog, fold: Fold, classes: set[str]) -> list[Event]:
    """Each annotator's latest event, unless it is a withdrawal. Gives pending ones an outcome."""
    latest: dict[str, Event] = {}
    for event in history:
        if event.outcome not in _COUNTING:
            continue
        rival = latest.get(event.annotator)
        deleted = event.annotation in backlog.deleted_annotations
        wins = not deleted and (rival is None or _order(event) > _order(rival))
        if event.outcome == "pending":
            new = set(canonical(event.labels, backlog, fold)) - classes
            if new and len(classes) + len(new) > MOST_CLASSES:
                fold.outcomes[event.seq] = "refused"
                continue
            classes |= new
            fold.outcomes[event.seq] = "applied" if wins else "superseded"
        if wins:
            latest[event.annotator] = event
    # An undo can bring back a vote so old that its text has expired. It teaches nothing.
    return [event for event in latest.values() if event.has_text and not event.retract]


def _name_new_labels(labels: Iterable[str], backlog: Backlog, fold: Fold) -> None:
    """The first spelling of a label names its class."""
    for label in labels:
        if (key := identity(label)) not in backlog.aliases:
            fold.aliases.setdefault(key, clean(label))


def _mark_texts(history: list[Event], needed: set[str | None], fold: Fold) -> None:
    for event in history:
        spare = event.content_hash not in needed
        # The hash outlives an expired text, which an old model may still have learnt.
        if event.outcome == "erased" and event.content_hash:
            fold.erased.append(event.seq)
        elif event.has_text and spare != (event.spare_since is not None):
            fold.spare[event.seq] = spare
