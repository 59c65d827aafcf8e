"""The library beside its peers, on one core unless a row says otherwise."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import get_args

import numpy as np

import lmstream
from benchmarks import corpora
from benchmarks.record import table
from benchmarks.speed.timing import Timing, alone, timed
from lmstream.options import Smoothing

_TEST_CHARACTERS = 15_000_000


def _warm_up(**options: object) -> None:
    """Load the compiled code, as any process that has run once has."""
    texts = [f"w{number % 7} w{number}" for number in range(200)]
    lmstream.train(texts, [text[:2] for text in texts], **options).classify(texts)


def _test_texts(name: str) -> list[str]:
    texts = corpora.load(name, "test")[0]
    return texts[:: 1 + sum(map(len, texts)) // _TEST_CHARACTERS]


def _against_peers(name: str) -> list[str]:
    from benchmarks.peers import FastText, VowpalWabbit, tokens

    (train, labels), texts = corpora.load(name, "train"), _test_texts(name)
    model = lmstream.train(train, labels)
    # Passes change a peer's weights, not the work of predicting.
    ready = [tokens(text) for text in train]
    peers = [
        each.fit_tokens(ready, labels) for each in (FastText(epochs=2), VowpalWabbit(passes=2))
    ]
    ready = [tokens(text) for text in texts]
    ours = timed(partial(model.classify, texts), 5)
    raw = [timed(partial(peer.predict, texts), 3) for peer in peers]
    handed = [timed(partial(peer.predict_tokens, ready), 3) for peer in peers]
    return [
        name,
        f"{len(texts) / ours.wall:,.0f}",
        *(f"{len(texts) / each.cpu:,.0f}" for each in (ours, *raw, *handed)),
        *(f"**{min(each.cpu for each in group) / ours.cpu:.1f}x**" for group in (raw, handed)),
    ]


def classify() -> str:
    header = ["corpus", "lmstream, wall", "lmstream", "fastText", "Vowpal Wabbit"]
    header += ["fastText, ready tokens", "Vowpal Wabbit, ready tokens", "raw", "ready"]
    rows = [alone(_against_peers, name)[0] for name in corpora.NAMES]

    model, texts = lmstream.train(*corpora.load("20news", "train")), _test_texts("20news")
    parts = [texts[first : first + 1000] for first in range(0, len(texts), 1000)] * 6

    def on_threads(threads: int) -> float:
        with ThreadPoolExecutor(threads) as pool:
            return timed(lambda: sum(pool.map(lambda p: len(model.classify(p)), parts))).wall

    # In turns, so that a busy spell on a shared machine slows both.
    one, two = np.median([(on_threads(1), on_threads(2)) for _ in range(15)], axis=0)

    waits = []
    for text in texts:
        started = time.perf_counter()
        model.classify([text[-200:]])
        waits.append((time.perf_counter() - started) * 1e6)
    median, slow = np.percentile(waits, [50, 99])
    return (
        f"{table(header, rows)}\n\n"
        f"On 20news, two threads classify **{one / two:.2f}x** as fast as one. "
        f"One document of 200 characters takes {median:.0f} µs (99th percentile: {slow:.0f} µs)."
    )


def _count(order: int) -> Timing:
    texts, labels = corpora.load("20news", "train")
    _warm_up()

    def work() -> object:
        learner = lmstream.Learner(order=order)
        learner.learn(texts, labels)
        return learner.counts

    return timed(work, 3)


def _count_with_river(order: int) -> Timing:
    from benchmarks.peers import count_with_river

    return timed(partial(count_with_river, *corpora.load("20news", "train"), order), 2)


def _train(name: str) -> Timing:
    data = corpora.load(name, "train")
    _warm_up()
    return timed(partial(lmstream.train, *data))


def _train_fasttext(name: str) -> Timing:
    from benchmarks.peers import FastText

    return timed(partial(FastText(epochs=50).fit, *corpora.load(name, "train")))


def learn() -> str:
    jobs = [
        ("count 20news, words", _count, 1, "River", _count_with_river),
        ("count 20news, words and bigrams", _count, 2, "River", _count_with_river),
        ("train on 20news, all tuning", _train, "20news", "fastText, 50 epochs", _train_fasttext),
        *((f"train on {name}", _train, name, "", None) for name in ("reuters", "webkb4", "fudan")),
    ]

    def cells(timing: Timing, megabytes: float) -> list[str]:
        return [f"{timing.wall:.2f}", f"{timing.cpu:.2f}", f"{megabytes:,.0f}"]

    rows = []
    for title, ours, argument, peer, theirs in jobs:
        mine = alone(ours, argument)
        rows.append([title, *cells(*mine), *[""] * 5])
        if theirs:
            other = alone(theirs, argument)
            rows[-1][4:] = [peer, *cells(*other), f"**{other[0].cpu / mine[0].cpu:.1f}x**"]
    figures = ["wall s", "CPU s", "peak MB"]
    return table(["work", *figures, "peer", *figures, "ratio"], rows)


def methods() -> str:
    data, texts = corpora.load("20news", "train"), _test_texts("20news")
    _warm_up(refine=False)

    def row(title: str, **options: object) -> list[str]:
        models = []
        trained = timed(lambda: models.append(lmstream.train(*data, **options)))
        rate = len(texts) / timed(partial(models[0].classify, texts), 2).cpu
        return [
            title,
            f"{trained.cpu:.1f}",
            f"{rate:,.0f}",
            f"{len(models[0].to_bytes()) / 1e6:.0f}",
        ]

    rows = [row(name, refine=False, smoothing=name) for name in get_args(Smoothing)]
    rows += [
        row("chosen by tuning", refine=False),
        row("scaled-two-stage, order 1", refine=False, smoothing="scaled-two-stage", order=1),
    ]
    return table(["smoothing", "train, CPU s", "documents per CPU second", "model MB"], rows)


if __name__ == "__main__":
    print({"classify": classify, "learn": learn, "methods": methods}[sys.argv[1]]())
