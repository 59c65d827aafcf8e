"""What an estimator is given, and what it answers.

Every estimator has the form P(w | h, c) = own(h w, c) + backoff(h, c) * lower(w), where `lower`
is the class's model with one token less of context or, for unigrams, the collection's model.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from lmstream.compiled import Floats, Ints


@dataclass(frozen=True)
class Level:
    """The n-grams of one length. A history is a context as one class has seen it."""

    # Per n-gram and class that has seen it:
    counts: Floats
    histories: Ints
    # Per history:
    totals: Floats  # tokens that followed it
    types: Floats  # distinct tokens that followed it
    classes: Ints
    scaling: Floats  # the class-size factor of its class

    vocabulary_size: Floats | float
    model_order: int

    def count_of_counts(self, count: int) -> Floats:
        """Per class: n_r, the number of n-grams that it has seen exactly `count` times."""
        seen = self.classes[self.histories[self.counts == count]]
        return np.bincount(seen, minlength=self.classes.max(initial=0) + 1).astype(np.float64)


class Estimate(NamedTuple):
    own: Floats  # per n-gram and class
    backoff: Floats  # per history; above 0


@dataclass(frozen=True)
class Estimator:
    estimate: Callable[..., Estimate]
    # Per parameter, the values that tuning tries. The first serves where there is too little data.
    grid: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    # `lower` is the uniform distribution, whatever the context.
    uniform: bool = False
    # Below the highest order, count the distinct tokens before an n-gram instead.
    continuation: bool = False


def within_reason(share: Floats) -> Floats:
    """A discount of 0 makes unseen n-grams impossible, and one of 1 forgets what was seen."""
    return np.clip(share, 0.01, 0.99)
