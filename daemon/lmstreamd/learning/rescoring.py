"""Scoring stored documents again: those that came before any model, or all on request."""

from lmstreamd import messages
from lmstreamd.learning.served import Served
from lmstreamd.store import Store


def rescore(store: Store, served: Served) -> int:
    """Do one batch. Gives 0 once nothing is left, or while there is no model.

    Progress is kept in the store, so any process may carry on after an interruption.
    """
    version = served.current
    work = store.documents.to_rescore(version.number) if version else None
    if version is None or work is None:
        return 0
    documents = list(work.documents.values())
    results = messages.classify(documents, version.model, version.number)
    store.documents.write_rescored(work, results)
    return max(len(results), 1)
