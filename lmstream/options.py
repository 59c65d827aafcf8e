"""Model options, spelt alike as settings, flags and keyword arguments."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, get_args

from lmstream.errors import OptionsError
from lmstream.text.tokenizer import MAX_ORDER, Tokenizer, Unit

Smoothing = Literal[
    "laplace",
    "lidstone",
    "jelinek-mercer",
    "dirichlet",
    "absolute",
    "two-stage",
    "scaled-jelinek-mercer",
    "scaled-two-stage",
    "linear",
    "witten-bell",
    "good-turing",
    "kneser-ney",
]
ClassPrior = Literal["empirical", "uniform"]
Decision = Literal["auto", "rcut", "scut"]

DEFAULT_SMOOTHING: Smoothing = "scaled-two-stage"
PARAMETERS: dict[Smoothing, tuple[str, ...]] = {
    "lidstone": ("pseudocount",),
    "jelinek-mercer": ("collection_weight",),
    "dirichlet": ("mu",),
    "absolute": ("delta",),
    "two-stage": ("collection_weight", "mu"),
    "scaled-jelinek-mercer": ("collection_weight",),
    "scaled-two-stage": ("collection_weight", "mu"),
    "kneser-ney": ("delta",),
}


def _option(default: Any, meaning: str, expected: str, valid: Callable[[Any], bool]) -> Any:
    return field(default=default, metadata={"help": meaning, "expected": expected, "valid": valid})


def _one_of(default: str | None, meaning: str, choices: object) -> Any:
    names = get_args(choices)
    return _option(default, meaning, "one of " + ", ".join(names), names.__contains__)


def _flag(default: bool | None, meaning: str) -> Any:
    return _option(default, meaning, "true or false", lambda value: value in (True, False))


def _whole(default: int | None, meaning: str, most: float = math.inf) -> Any:
    expected = "a whole number from 1" + (f" to {most}" if most < math.inf else " up")
    return _option(
        default, meaning, expected, lambda n: isinstance(n, Integral) and 1 <= int(n) <= most
    )


def _number(meaning: str, expected: str, within: Callable[[Any], bool]) -> Any:
    return _option(None, meaning, expected, lambda x: isinstance(x, Real) and within(x))


def _fraction(meaning: str) -> Any:
    return _number(meaning, "a number above 0 and below 1", lambda x: 0 < x < 1)


def _positive(meaning: str) -> Any:
    return _number(meaning, "a number above 0", lambda x: 0 < x < math.inf)


@dataclass(frozen=True, kw_only=True)
class Options:
    """How a model is built. An option left as None is tuned or follows the training data."""

    unit: Unit = _one_of(
        "auto",
        "Token: char, word (Chinese is segmented), or auto: words, and characters "
        "in scripts without spaces.",
        Unit,
    )
    order: int = _whole(2, "Longest n-gram, in tokens.", MAX_ORDER)
    smoothing: Smoothing | None = _one_of(
        None, "Estimator of the class language models.", Smoothing
    )
    collection_weight: float | None = _fraction("Share of the collection model (lambda).")
    mu: float | None = _positive("Weight of the Dirichlet prior, in tokens.")
    delta: float | None = _fraction("Discount taken from each count.")
    pseudocount: float | None = _positive("Count added to every n-gram by Lidstone smoothing.")
    max_features: int | None = _whole(None, "Keep only this many tokens, by information gain.")
    class_prior: ClassPrior = _one_of(
        "empirical", "Prior of a class: its share of the examples, or equal.", ClassPrior
    )
    decision: Decision = _one_of(
        "auto",
        "How scores become labels: auto, rcut (the top k) or scut (a threshold per class).",
        Decision,
    )
    top_k: int | None = _whole(None, "Labels per document under rcut; 1 if not given.")
    multi_label: bool | None = _flag(None, "Whether a document may get several labels.")
    refine: bool = _flag(True, "Add the large-margin layer to the language models.")
    cost: float | None = _positive("The margin layer's C: the price of a training error.")
    blend: float | None = _number(
        "Weight of the language models beside the margin layer.",
        "a number from 0 to 10",
        lambda x: 0 <= x <= 10,
    )
    target_precision: float | None = _fraction(
        "Abstain where needed to keep the precision of labels at this level."
    )

    def __post_init__(self) -> None:
        for option in fields(self):
            value, rule = getattr(self, option.name), option.metadata
            if not (value is option.default or rule["valid"](value)):
                raise OptionsError(f"{option.name} must be {rule['expected']}, not {value!r}")
        self._check_smoothing()
        for name in ("cost", "blend"):
            if getattr(self, name) is not None and not self.refine:
                raise OptionsError(f"{name} belongs to refinement, but refine is off")
        if self.top_k is not None and self.decision != "rcut":
            raise OptionsError(f"top_k needs decision rcut, not {self.decision}")
        if self.multi_label is not None and self.decision != "auto":
            raise OptionsError(f"multi_label needs decision auto, not {self.decision}")

    def _check_smoothing(self) -> None:
        given = self.smoothing_parameters
        if self.smoothing is None and not self.refine:
            if not self.smoothing_candidates:
                raise OptionsError(f"no smoothing takes {' and '.join(given)} together")
            return
        smoothing = self.smoothing or DEFAULT_SMOOTHING
        for name in given:
            if name not in PARAMETERS.get(smoothing, ()):
                takers = ", ".join(each for each, names in PARAMETERS.items() if name in names)
                raise OptionsError(f"smoothing {smoothing} has no {name}; these do: {takers}")

    @property
    def smoothing_parameters(self) -> dict[str, float]:
        """Those that were given."""
        names = ("collection_weight", "mu", "delta", "pseudocount")
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    @property
    def smoothing_candidates(self) -> list[Smoothing]:
        """The methods that tuning may choose among."""
        if self.smoothing or self.refine:
            return [self.smoothing or DEFAULT_SMOOTHING]
        given = set(self.smoothing_parameters)
        return [name for name in get_args(Smoothing) if given <= set(PARAMETERS.get(name, ()))]

    @property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self.unit, self.order)
