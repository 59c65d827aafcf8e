"""Turns the kept answers into the tables and the figure of docs/accuracy.md."""

from itertools import takewhile

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from benchmarks import corpora, record
from benchmarks.accuracy.measure import OURS, SHARES, SYSTEMS, key, load
from benchmarks.record import share
from lmstream.evaluation import Answer, Evaluation, compare
from lmstream.evaluation.wording import chance

PAGE = "accuracy.md"
Curve = list[Evaluation]


def publish() -> None:
    curves = {(name, system): _curve(name, system) for name in corpora.NAMES for system in SYSTEMS}
    rows = [
        [system, *(_cell(curves[name, system]) for name in corpora.NAMES)] for system in SYSTEMS
    ]
    record.publish(PAGE, "peers", record.table(["micro / macro F1", *corpora.NAMES], rows))
    header = ["corpus", "micro precision", "micro recall", "calibration error"]
    header += ["best peer", "p, micro sign test", "p, macro t-test"]
    rows = [_details(name, curves) for name in corpora.NAMES if curves[name, OURS]]
    record.publish(PAGE, "details", record.table(header, rows))
    _draw(curves)


def _curve(corpus: str, system: str) -> Curve:
    """From the whole training set down, as far as it has been measured."""
    kept = takewhile(bool, (record.recall(key(corpus, system, part)) for part in SHARES))
    _, truth = load(corpus, "test")
    return [
        Evaluation(
            truth,
            list(map(Answer, each["labels"], each.get("top", [None] * len(truth)))),
            details={"examples": each["examples"]},
        )
        for each in kept
    ]


def _cell(curve: Curve) -> str:
    if not curve:
        return "not measured"
    return f"{share(curve[0].confusion.micro_f1)} / {share(curve[0].confusion.macro_f1)}"


def _details(corpus: str, curves: dict[tuple[str, str], Curve]) -> list[str]:
    whole = {system: curves[corpus, system][0] for system in SYSTEMS if curves[corpus, system]}
    ours = whole.pop(OURS)
    summary = ours.summary()
    row = [share(summary[k]) for k in ("micro_precision", "micro_recall", "calibration_error")]
    if not whole:
        return [corpus, *row]
    best = max(whole, key=lambda system: whole[system].confusion.micro_f1)
    tests = compare(ours, whole[best])
    p_values = [chance(tests[name]["p_value"]) for name in ("micro_sign_test", "macro_t_test")]
    return [corpus, *row, best, *p_values]


def _draw(curves: dict[tuple[str, str], Curve]) -> None:
    figure = Figure(figsize=(11, 6), layout="constrained")
    grid = figure.subplots(2, len(corpora.NAMES), sharex="col")
    lines = {}
    for axes_row, measure in zip(grid, ("micro", "macro"), strict=True):
        axes_row[0].set_ylabel(f"{measure} F1")
        for axes, corpus in zip(axes_row, corpora.NAMES, strict=True):
            for number, system in enumerate(SYSTEMS):
                curve = curves[corpus, system]
                (lines[system],) = axes.semilogx(
                    [each.details["examples"] for each in curve],
                    [getattr(each.confusion, f"{measure}_f1") for each in curve],
                    f"C{number}.-",
                    linewidth=2.5 if system == OURS else 1,
                )
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
            axes.xaxis.set_major_formatter("{x:,.0f}")
            axes.minorticks_off()
            axes.grid(alpha=0.3)
    for top, bottom, corpus in zip(*grid, corpora.NAMES, strict=True):
        top.set_title(corpus)
        bottom.set_xlabel("training documents")
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=7, frameon=False)
    record.save_figure(figure, "learning-curves")
