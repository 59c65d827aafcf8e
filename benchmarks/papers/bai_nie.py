"""Bai and Nie's tables 1 to 5, their figure 1 and their significance tests, on Reuters."""

import re
from collections import Counter
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from benchmarks import corpora, record
from lmstream import Options
from lmstream.evaluation import Answer, Configuration, Corpus, Evaluation, compare, evaluate
from lmstream.evaluation.wording import chance

PAGE = "papers.md"


class Row(NamedTuple):
    """`published` is recall, precision and F1 (micro), macro F1, and the error rate."""

    name: str
    options: dict[str, Any]
    published: tuple[float, float, float, float, float]


_NB = {"smoothing": "laplace"}
_JM = {"smoothing": "jelinek-mercer", "collection_weight": 0.31}
_DIRICHLET = {"smoothing": "dirichlet", "mu": 9500}
_ABSOLUTE = {"smoothing": "absolute", "delta": 0.83}
_TS = {"smoothing": "two-stage", "collection_weight": 0.86, "mu": 6000}
_SJM = {"smoothing": "scaled-jelinek-mercer", "collection_weight": 0.95}
_STS = {"smoothing": "scaled-two-stage", "collection_weight": 0.9, "mu": 3500}
_2K, _SCUT = {"max_features": 2000}, {"decision": "scut"}

NB = Row("Naive Bayes", _NB, (0.6990, 0.8668, 0.7739, 0.1838, 0.00563))
NB_2K = Row("Naive Bayes, 2,000 features", _NB | _2K, (0.7145, 0.8861, 0.7911, 0.3594, 0.00520))
NB_STOPPED = NB._replace(name="Naive Bayes, stop list", options=_NB | {"text": "stop-list"})
NB_SCUT = Row(
    "Naive Bayes, 2,000 features, Scut",
    _NB | _2K | _SCUT,
    (0.7254, 0.8885, 0.7987, 0.3675, 0.00504),
)
JM = Row("Jelinek-Mercer", _JM, (0.7078, 0.8778, 0.7837, 0.4659, 0.00538))
DIRICHLET = Row("Dirichlet", _DIRICHLET, (0.7051, 0.8745, 0.7807, 0.3986, 0.00546))
ABSOLUTE = Row("Absolute", _ABSOLUTE, (0.7118, 0.8827, 0.7881, 0.4839, 0.00527))
TS = Row("Two-stage", _TS, (0.7260, 0.9003, 0.8038, 0.4214, 0.00488))
TS_SCUT = Row("Two-stage, Scut", _TS | _SCUT, (0.7567, 0.8688, 0.8089, 0.4469, 0.00493))
SJM = Row("Scaled Jelinek-Mercer", _SJM, (0.7212, 0.8943, 0.7985, 0.5085, 0.00502))
STS = Row("Scaled two-stage", _STS, (0.7318, 0.9076, 0.8103, 0.4347, 0.00472))
SJM_SCUT = Row(
    "Scaled Jelinek-Mercer, Scut", _SJM | _SCUT, (0.7684, 0.8560, 0.8099, 0.5265, 0.00497)
)
STS_SCUT = Row("Scaled two-stage, Scut", _STS | _SCUT, (0.7631, 0.8788, 0.8169, 0.4470, 0.00471))

TABLES = {
    1: [NB, NB_STOPPED, NB_2K, NB_SCUT],
    2: [JM, DIRICHLET, ABSOLUTE, TS],
    3: [TS, TS_SCUT],
    4: [JM, SJM, TS, STS],
    5: [SJM_SCUT, STS_SCUT],
}
COMPARISONS = [
    *((row, NB, "<0.001") for row in TABLES[2]),
    (SJM, JM, "0.0628"),
    (STS, TS, "0.3291"),
    (STS_SCUT, NB_SCUT, "0.0016"),
]
FEATURES = (500, 1000, 2000, 4000, 8000, 16000)
_MEASURES = {
    "micro_recall": "micro recall",
    "micro_precision": "micro precision",
    "micro_f1": "micro F1",
    "macro_f1": "macro F1",
    "error_rate": "error",
}


@cache
def _reuters(split: str) -> Corpus:
    return Corpus(*corpora.load("reuters", split))


def _without_stop_words(corpus: Corpus) -> Corpus:
    words = (re.findall("[a-z]+", text.lower()) for text in corpus.texts)
    kept = [" ".join(word for word in some if word not in ENGLISH_STOP_WORDS) for some in words]
    return Corpus(kept, corpus.labels)


def measure(options: dict[str, Any]) -> Evaluation:
    """The same as `lmstream evaluate --no-refine --order 1 --decision rcut` with these options."""
    chosen = {"refine": False, "order": 1, "decision": "rcut"} | options
    train, test = _reuters("train"), _reuters("test")
    if chosen.pop("text", None) == "stop-list":
        train, test = _without_stop_words(train), _without_stop_words(test)
    return evaluate(train, test, Configuration(Options(**chosen)))


def run(again: bool) -> None:
    trained = Counter(chain(*_reuters("train").labels))
    done: set[str] = set()

    def outcome(options: dict[str, Any]) -> Evaluation:
        key = "papers/reuters/" + "-".join(map(str, options.values()))
        fresh = again and key not in done
        done.add(key)
        labels = record.remember(key, lambda: measure(options).predicted, again=fresh)
        return Evaluation(_reuters("test").labels, [Answer(some) for some in labels], trained)

    for number, rows in TABLES.items():
        lines = [[row.name, *_beside(outcome(row.options), row)] for row in rows]
        header = ["ours (published)", *_MEASURES.values()]
        record.publish(PAGE, f"bai-nie-table-{number}", record.table(header, lines))

    lines = []
    for first, second, published in COMPARISONS:
        tests = compare(outcome(first.options), outcome(second.options))
        p_values = [chance(test["p_value"]) for test in tests.values()]
        lines.append([first.name, second.name, published, *p_values])
    header = ["", "against", "published", "micro sign", "macro sign", "macro t", "macro rank t"]
    record.publish(PAGE, "bai-nie-significance", record.table(header, lines))

    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    for row in [*TABLES[2], NB]:
        settings = [*(row.options | {"max_features": size} for size in FEATURES), row.options]
        scores = [outcome(options).confusion.micro_f1 for options in settings]
        axes.plot([*(f"{size:,}" for size in FEATURES), "all"], scores, "o-", label=row.name)
    axes.set(xlabel="features kept, by information gain", ylabel="micro F1")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    record.save_figure(figure, "bai-nie-figure-1")


def _beside(evaluation: Evaluation, row: Row) -> list[str]:
    cells = []
    for name, published in zip(_MEASURES, row.published, strict=True):
        digits = 5 if name == "error_rate" else 4
        ours = getattr(evaluation.confusion, name)
        cells.append(f"{record.share(ours, digits)} ({record.share(published, digits)})")
    return cells
