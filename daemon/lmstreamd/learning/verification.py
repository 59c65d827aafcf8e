"""Checking the first promise: the stored counts equal a fresh count of the labels that stand."""

from msgspec import Struct

from lmstream.counts import Counts, count
from lmstream.options import Options
from lmstreamd.learning.folder import Progress
from lmstreamd.store import Store
from lmstreamd.store.errors import StoreError
from lmstreamd.store.generations import RECOUNT, Snapshot


class Verification(Struct, frozen=True):
    examples: int
    terms: int
    differences: list[str]


def verify(store: Store, progress: Progress = lambda stage, fraction: None) -> Verification:
    with store.generations.snapshot() as snapshot:
        state = snapshot.state
        tokenizer = Options(**state.options or {}).tokenizer
        if state.fingerprint not in (None, RECOUNT, tokenizer.fingerprint):
            raise StoreError(
                f"the counts were made with the tokenizer [{state.fingerprint}] and await a "
                f"recount with [{tokenizer.fingerprint}]: verify once the learner has done that"
            )
        fresh = Counts.empty()
        for page in snapshot.pages():
            progress("counting", fresh.documents / max(state.examples, 1))
            fresh += count(page, tokenizer)
        progress("comparing", None)
        return Verification(fresh.documents, len(fresh.terms.keys), _differences(snapshot, fresh))


def _differences(snapshot: Snapshot, fresh: Counts) -> list[str]:
    try:
        stored = snapshot.counts()
    except ValueError as error:
        return [str(error)]
    excess = stored - fresh
    wrong_terms = (excess.terms.occurrences != 0) | (excess.terms.documents != 0)
    tokens = dict(zip(fresh.classes, fresh.class_tokens.tolist(), strict=True))
    found = {
        "examples too many or too few": abs(excess.documents),
        "classes with a wrong number of documents": (excess.class_documents != 0).sum(),
        "classes with a wrong number of tokens": sum(
            each.tokens != tokens.get(each.name) for each in snapshot.classes()
        ),
        "wrong counts of a term in the collection": wrong_terms.sum(),
        "wrong counts of a term in a class": len(excess.cells.terms),
        "rows of zeros or of no class": (
            snapshot.rows() - len(stored.terms.keys) - len(stored.cells.terms)
        ),
    }
    differences = [f"{what}: {number}" for what, number in found.items() if number]
    return differences or ([] if stored == fresh else ["n-grams with a wrong context or suffix"])
