"""The library at one and ten times the examples, the classes and the size of a page."""

from functools import partial

import numpy as np

import lmstream
from benchmarks.record import table
from benchmarks.speed.timing import alone, timed

_WORDS_PER_DOCUMENT = 200
_TOPICAL_SHARE = 0.15
# With no largest rank, Zipf's law gives Heaps' law: the vocabulary grows as size ** (1 / 1.3).
_ZIPF = 1.3
_PLATEAU = 3


def generate(documents: int, classes: int, seed: int = 0) -> tuple[list[str], list[str]]:
    """Texts whose vocabulary keeps growing. Some words of each follow its class's ranking."""
    rng = np.random.default_rng(seed)
    texts, labels = [], []
    for label in rng.integers(classes, size=documents):
        ranks = rng.pareto(_ZIPF - 1, _WORDS_PER_DOCUMENT).clip(max=1e9) * _PLATEAU
        topical = rng.random(_WORDS_PER_DOCUMENT) < _TOPICAL_SHARE
        words = ranks.astype(np.int64) + topical * (100 + 37 * label)
        texts.append(" ".join(f"{word:x}"[::-1] for word in words.tolist()))
        labels.append(f"class {label}")
    return texts, labels


def _measure(documents: int, classes: int) -> list[str]:
    lmstream.train(*generate(200, 3))
    texts, labels = generate(documents, classes)
    probes, truth = generate(5000, classes, seed=1)
    learner, models = lmstream.Learner(), []
    learner.learn(texts, labels)
    first = timed(learner.build)
    learner.learn(probes[:1], truth[:1])
    again = timed(lambda: models.append(learner.build()))
    (model,) = models
    rate = len(probes) / timed(partial(model.classify, probes), 3).cpu
    right = np.mean([r.labels == [t] for r, t in zip(model.classify(probes), truth, strict=True)])
    return [
        f"{documents:,}",
        f"{classes:,}",
        f"{len(learner.counts.terms.keys):,}",
        f"{first.cpu:.1f}",
        f"{again.cpu:.1f}",
        f"{len(model.to_bytes()) / 1e6:.0f}",
        f"{rate:,.0f}",
        f"{right:.3f}",
    ]


def _long_texts() -> str:
    model = lmstream.train(*generate(10_000, 100))
    endless = " ".join(generate(20_000, 100, seed=1)[0])
    rates = [
        f"{size / timed(partial(model.classify, [endless[:size]]), 5).cpu / 1e6:,.0f}"
        for size in (10**5, 10**6, 10**7)
    ]
    return "One text of 0.1, 1 and 10 MB is classified at {}, {} and {} MB/s.".format(*rates)


def main() -> None:
    header = ["examples", "classes", "n-grams", "first build, CPU s", "rebuild, CPU s", "model MB"]
    header += ["documents per CPU second", "accuracy", "peak MB"]
    sizes = [(10_000, 100), (100_000, 100), (10_000, 1000), (100_000, 1000)]
    measured = [alone(_measure, *size) for size in sizes]
    print(table(header, ([*row, f"{peak:,.0f}"] for row, peak in measured)))
    print(f"\n{_long_texts()}")


if __name__ == "__main__":
    main()
