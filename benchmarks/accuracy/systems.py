"""The systems that are compared. Each trains on what it is given and answers the test texts."""

from collections.abc import Callable, Sequence
from functools import cache

from benchmarks import peers
from benchmarks.peers import Labels

System = Callable[[Sequence[str], Labels, Sequence[str]], list[list[str]]]

# fastText needs dozens of epochs, which its time does not allow on very long documents.
FASTTEXT_TOKENS = 1000

_tokens = cache(peers.tokens)


def _best_of(candidates: Callable[[], list[peers.Peer]]) -> System:
    def answer(texts: Sequence[str], labels: Labels, test: Sequence[str]) -> list[list[str]]:
        peer = peers.best_of(candidates(), list(map(_tokens, texts)), labels)
        return peer.predict_tokens(list(map(_tokens, test)))

    return answer


def _fasttext(autotune: bool) -> System:
    def opening(texts: Sequence[str]) -> list[str]:
        return [" ".join(_tokens(text).split()[:FASTTEXT_TOKENS]) for text in texts]

    def answer(texts: Sequence[str], labels: Labels, test: Sequence[str]) -> list[list[str]]:
        seconds = max(20, len(texts) // 50) if autotune else 0
        peer = peers.FastText(autotune=seconds).fit_tokens(opening(texts), labels)
        return peer.predict_tokens(opening(test))

    return answer


PEERS: dict[str, System] = {
    "LinearSVC": _best_of(
        lambda: [peers.LinearSvm(1, 1), peers.LinearSvm(2, 1), peers.LinearSvm(2, 10)]
    ),
    "ComplementNB": _best_of(
        lambda: [
            peers.ComplementBayes(1, 0.3),
            peers.ComplementBayes(1, 0.03),
            peers.ComplementBayes(2, 0.03),
        ]
    ),
    "fastText-autotuned": _fasttext(autotune=True),
    "fastText": _fasttext(autotune=False),
    "VowpalWabbit": _best_of(lambda: [peers.VowpalWabbit(1), peers.VowpalWabbit(2)]),
    "River": _best_of(lambda: [peers.River(0.1), peers.River(0.01)]),
}
