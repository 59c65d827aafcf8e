"""The terms that best tell each class from the rest, for people to look at."""

import numpy as np

from lmstream.counts import Counts

TERMS_PER_CLASS = 30


def telling_terms(counts: Counts) -> dict[str, list[int]]:
    """Term keys, best first: by their share of the class's documents, times its log ratio."""
    cells = counts.cells
    rows = np.flatnonzero((cells.documents > 1) | (counts.class_documents < 5)[cells.classes])
    terms, classes, inside = cells.terms[rows], cells.classes[rows], cells.documents[rows]
    sizes = counts.class_documents[classes]
    share = inside / sizes
    share_outside = (counts.terms.documents[terms] - inside + 0.5) / (counts.documents - sizes + 1)
    scores = share * np.log(share / share_outside)
    # NumPy sorts 16-bit integers in linear time.
    order = np.argsort(classes.astype(np.int16), stable=True)
    ends = np.cumsum(np.bincount(classes, minlength=len(counts.classes)))
    found = {}
    for name, own in zip(counts.classes, np.split(order, ends), strict=False):
        best = own[np.argsort(-scores[own])[:TERMS_PER_CLASS]]
        found[name] = counts.terms.keys[terms[best[scores[best] > 0]]].tolist()
    return found
