import subprocess
import sys

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from lmstream.sklearn import Classifier
from tests.library.conftest import documents


def test_it_works_in_a_pipeline_under_cross_validation():
    texts, labels = documents(150)
    pipeline = make_pipeline(FunctionTransformer(np.char.upper), Classifier(order=1))
    assert cross_val_score(pipeline, texts, labels, cv=3).mean() > 0.9


def test_its_options_can_be_searched_and_labels_keep_their_type():
    texts, labels = documents(90, noise=0)
    numbers = [10 if label == "sport" else 2 for label in labels]
    search = GridSearchCV(Classifier(), {"refine": [True, False]}, cv=2).fit(texts, numbers)
    assert search.predict(["goal team", "bank rate"]).tolist() == [10, 2]
    assert search.predict_proba(["zzqx"]).tolist() == [[0.5, 0.5]]


def test_it_takes_a_matrix_of_labels():
    texts = ["goal match", "bank rate", "goal match bank rate"] * 30
    matrix = np.array([[1, 0, 0], [0, 0, 1], [1, 0, 1]] * 30)
    assert np.array_equal(Classifier().fit(texts, matrix).predict(texts[:3]), matrix[:3])


def test_a_misspelt_option_is_refused():
    with pytest.raises(TypeError, match="ordre"):
        Classifier(ordre=2)


def test_the_library_does_not_import_scikit_learn():
    code = "import sys, lmstream; lmstream.train(['a'], ['x']); sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
