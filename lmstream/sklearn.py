"""lmstream as a scikit-learn estimator. Only this module needs scikit-learn."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from lmstream.compiled import Floats
from lmstream.learner import train
from lmstream.options import Options
from lmstream.quality import indicator


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes raw texts, with one label each or a 0/1 matrix of labels. Parameters are Options.

    With one label each, `predict` always gives the likeliest class, as scikit-learn expects.
    The fitted `model_` can abstain and explain. It names classes by their index in `classes_`.
    """

    def __init__(self, **options: Any) -> None:
        if unknown := set(options) - set(self._get_param_names()):
            raise TypeError(f"there is no option {min(unknown)!r}")
        for option in fields(Options):
            setattr(self, option.name, options.get(option.name, option.default))

    @classmethod
    def _get_param_names(cls) -> list[str]:
        return sorted(option.name for option in fields(Options))

    def fit(self, X: Iterable[str], y: Any) -> Self:
        y = y.toarray() if hasattr(y, "toarray") else np.asarray(y)
        check_classification_targets(y)
        self.multilabel_ = y.ndim == 2 and y.shape[1] > 1
        if self.multilabel_:
            self.classes_ = np.arange(y.shape[1])
            labels = [[str(number) for number in np.flatnonzero(row)] for row in y]
        else:
            self.classes_, numbers = np.unique(y.ravel(), return_inverse=True)
            labels = [[str(number)] for number in numbers]
        self.model_ = train(X, labels, **self.get_params())
        return self

    def predict(self, X: Iterable[str]) -> NDArray[Any]:
        check_is_fitted(self)
        if not self.multilabel_:
            return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])
        labels = [result.labels for result in self.model_.classify(X)]
        return indicator(labels, [str(number) for number in self.classes_]).astype(np.int64)

    def predict_proba(self, X: Iterable[str]) -> Floats:
        """A text with no known word gets each class's share of the training examples."""
        check_is_fitted(self)
        model = self.model_
        known = model.probabilities(X)
        sizes = [model.report["classes"][name]["documents"] for name in model.classes]
        known[~known.any(axis=1)] = np.divide(sizes, model.report["examples"])
        probabilities = np.zeros((len(known), len(self.classes_)))
        probabilities[:, list(map(int, model.classes))] = known
        if not self.multilabel_:
            probabilities /= probabilities.sum(axis=1, keepdims=True)
        return probabilities

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        tags.classifier_tags.multi_label = True
        return tags
