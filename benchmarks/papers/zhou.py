"""Zhou et al.'s tables 1 and 2 and their figure 1, on the whole Fudan corpus."""

from functools import cache, partial

import numpy as np
from matplotlib.figure import Figure

from benchmarks import corpora, record
from lmstream import Example, Options
from lmstream.counts import count
from lmstream.evaluation import Configuration, Corpus, evaluate
from lmstream.language.estimation import Method
from lmstream.quality import Confusion, indicator
from lmstream.text.tokenizer import Unit
from lmstream.training import Training

PAGE = "papers.md"
METHODS = {
    "Laplace": Method("laplace", {}),
    "Lidstone": Method("lidstone", {"pseudocount": 0.1}),
    "Absolute": Method("absolute", {}),
    "Linear": Method("linear", {}),
    "Good-Turing": Method("good-turing", {}),
    "Witten-Bell": Method("witten-bell", {}),
    "Kneser-Ney": Method("kneser-ney", {}),  # not in the paper
}
# Per unit, a row for each order, with a figure for each of the paper's methods.
PUBLISHED: dict[Unit, list[tuple[float, ...]]] = {
    "char": [
        (0.8372, 0.8385, 0.8344, 0.8329, 0.8389, 0.8361),
        (0.8478, 0.8660, 0.8678, 0.8673, 0.8666, 0.8693),
        (0.8143, 0.8679, 0.8988, 0.8937, 0.8914, 0.9011),
        (0.7648, 0.7907, 0.8085, 0.8143, 0.8102, 0.8158),
    ],
    "word": [
        (0.8516, 0.8521, 0.8528, 0.8549, 0.8604, 0.8612),
        (0.8003, 0.8509, 0.8935, 0.8909, 0.8972, 0.8994),
        (0.7733, 0.8217, 0.8506, 0.8518, 0.8542, 0.8624),
    ],
}
PUBLISHED_BASELINES = {"Rocchio": 0.8638, "Naive Bayes": 0.8654}
_BASELINES = {
    "Rocchio": Configuration(Options(unit="word", order=1), rocchio=True),
    "Naive Bayes": Configuration(
        Options(unit="word", order=1, smoothing="laplace", refine=False, decision="rcut")
    ),
}


@cache
def fudan(split: str) -> Corpus:
    return Corpus(*corpora.load("fudan", split))


def run(again: bool) -> None:
    ours = {}
    for number, (unit, rows) in enumerate(PUBLISHED.items(), 1):
        lines = []
        for order, published in enumerate(rows, 1):
            measure = partial(_every_method, unit, order)
            scores = record.remember(f"papers/fudan/{unit}-{order}", measure, again=again)
            ours[unit, order] = scores
            cells = [record.share(scores[name]) for name in METHODS]
            for column, theirs in enumerate(published):
                cells[column] += f" ({record.share(theirs)})"
            lines.append([order, *cells])
        record.publish(PAGE, f"zhou-table-{number}", record.table(["order", *METHODS], lines))

    bars = {
        "Character trigrams": (ours["char", 3]["Witten-Bell"], PUBLISHED["char"][2][-1]),
        "Word bigrams": (ours["word", 2]["Witten-Bell"], PUBLISHED["word"][1][-1]),
    }
    for name, published_f1 in PUBLISHED_BASELINES.items():
        f1 = record.remember(f"papers/fudan/{name}", partial(_baseline, name), again=again)
        bars[name] = f1, published_f1
    _draw(bars)


def _every_method(unit: Unit, order: int) -> dict[str, float]:
    """Micro F1 of the likeliest class. One count serves all methods, and nothing is calibrated."""
    options = Options(unit=unit, order=order, refine=False, class_prior="uniform")
    examples = [Example("", text, tuple(some)) for text, some in zip(*fudan("train"), strict=True)]
    training = Training(count(examples, options.tokenizer), examples, options)
    truth = indicator(fudan("test").labels, training.counts.classes)

    def micro_f1(method: Method) -> float:
        scores = training.language_scorer(training.trellis, method).scores(fudan("test").texts)
        return Confusion.of(truth, np.eye(truth.shape[1], dtype=bool)[scores.argmax(1)]).micro_f1

    return {name: micro_f1(method) for name, method in METHODS.items()}


def _baseline(name: str) -> float:
    return evaluate(fudan("train"), fudan("test"), _BASELINES[name]).confusion.micro_f1


def _draw(bars: dict[str, tuple[float, float]]) -> None:
    figure = Figure(figsize=(7, 3.2), layout="constrained")
    axes = figure.subplots()
    for side, label in enumerate(["lmstream", "published"]):
        heights = [pair[side] for pair in bars.values()]
        drawn = axes.bar(np.arange(len(bars)) + 0.4 * side - 0.2, heights, 0.38, label=label)
        axes.bar_label(drawn, [record.share(height) for height in heights])
    axes.set(xticks=range(len(bars)), xticklabels=list(bars), ylabel="F1", ylim=(0, 1))
    figure.legend(loc="outside right center", frameon=False)
    record.save_figure(figure, "zhou-figure-1")
