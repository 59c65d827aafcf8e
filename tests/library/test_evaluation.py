import json
from collections import Counter
from math import comb, log

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

from lmstream import Options
from lmstream.errors import OptionsError, TrainingError
from lmstream.evaluation import (
    Answer,
    Configuration,
    Corpus,
    Evaluation,
    compare,
    cross_validate,
    evaluate,
)
from lmstream.evaluation.pcut import pcut
from lmstream.evaluation.report import render
from lmstream.evaluation.rocchio import Rocchio
from lmstream.text.tokenizer import Tokenizer

TRAIN = Corpus(
    [f"{words} n{n}" for n in range(10) for words in ("goal match team", "bank stock rate")],
    [["sport"], ["finance"]] * 10,
)
ROCCHIO = Configuration(rocchio=True)


def scored(truth, predicted):
    """Each letter is a label."""
    return Evaluation([list(some) for some in truth], [Answer(list(some)) for some in predicted])


def noisy(seed, error):
    random = np.random.default_rng(seed)
    truth = np.random.default_rng(0).random((300, 8)) < 0.25
    given = truth ^ (random.random(truth.shape) < error)
    letters = np.array(list("abcdefgh"))
    return scored(*([letters[row].tolist() for row in matrix] for matrix in (truth, given)))


def test_the_figures_agree_with_scikit_learn():
    evaluation = noisy(1, 0.1)
    binarizer = MultiLabelBinarizer()
    pair = binarizer.fit_transform(evaluation.truth), binarizer.transform(evaluation.predicted)
    expected = {
        "micro_f1": metrics.f1_score(*pair, average="micro"),
        "macro_f1": metrics.f1_score(*pair, average="macro"),
        "micro_precision": metrics.precision_score(*pair, average="micro"),
        "micro_recall": metrics.recall_score(*pair, average="micro"),
        "error_rate": metrics.hamming_loss(*pair),
    }
    summary = evaluation.summary()
    assert {key: summary[key] for key in expected} == pytest.approx(expected)
    per_class = [summary["classes"][name]["f1"] for name in binarizer.classes_]
    assert per_class == pytest.approx(metrics.f1_score(*pair, average=None))


def test_calibration_counts_the_likeliest_class_even_when_it_abstains():
    answers = [Answer(["a"], ("a", 0.9)), Answer([], ("a", 0.3)), Answer([])]
    summary = Evaluation([["a"], ["b"], ["b"]], answers).summary()
    assert summary["calibration_error"] == pytest.approx((0.1 + 0.3) / 2)
    assert summary["coverage"] == pytest.approx(1 / 3)


def test_a_confusion_is_a_missed_label_beside_a_wrong_one():
    evaluation = scored(["a", "a", "ab", "ab", "c"], ["b", "b", "ac", "a", ""])
    assert evaluation.confused == Counter({("a", "b"): 2, ("b", "c"): 1})


def test_sign_tests_match_the_binomial_by_hand():
    # The first is right on all 8 documents. The second misses 5 of a, and 1 of b.
    tests = compare(scored("aaaaaabb", "aaaaaabb"), scored("aaaaaabb", [*[""] * 5, "a", "b", ""]))
    assert tests["micro_sign_test"] == {"wins": 6, "losses": 0, "p_value": 2 * comb(6, 0) / 2**6}
    assert tests["macro_sign_test"] == {"wins": 2, "losses": 0, "p_value": 2 / 2**2}


def test_t_tests_match_scipys_paired_test():
    first, second = noisy(1, 0.1), noisy(2, 0.12)
    f1 = np.array([first.confusion.f1, second.confusion.f1])
    tests = compare(first, second)
    assert tests["macro_t_test"]["p_value"] == pytest.approx(stats.ttest_rel(*f1).pvalue)
    ranks = stats.rankdata(f1).reshape(2, -1)
    assert tests["macro_rank_t_test"]["p_value"] == pytest.approx(stats.ttest_rel(*ranks).pvalue)


def test_a_system_does_not_differ_from_itself():
    tests = compare(noisy(1, 0.1), noisy(1, 0.1))
    assert list(tests.values()) == [{"wins": 0, "losses": 0, "p_value": 1}] * 4


def test_different_documents_cannot_be_compared():
    with pytest.raises(ValueError, match="same documents"):
        compare(scored("ab", "ab"), scored("ba", "ab"))


def test_pcut_gives_each_class_its_share_whatever_the_documents_scale():
    scores = np.array([[3.0, 0], [1, 0], [2, 0], [0, 1]]) + np.array([[-100], [50], [0], [7]])
    chosen = pcut(scores, np.array([0.5, 0.5]))
    assert chosen.tolist() == [[True, False], [False, True], [True, False], [False, True]]


def test_rocchio_matches_joachims_formula():
    rocchio = Rocchio(["x x y", "y z", "z"], [["a"], ["b"], ["b"]], Tokenizer(order=1))

    def unit(vector):
        return vector / np.linalg.norm(vector)

    idf = np.array([log(3), log(3 / 2), log(3 / 2)])
    first, second, third = (unit(idf * tf) for tf in ([2, 1, 0], [0, 1, 1], [0, 0, 1]))
    a, b = first, (second + third) / 2
    prototypes = np.array([unit(np.maximum(16 * p - 4 * q, 0)) for p, q in ((a, b), (b, a))])
    expected = [prototypes @ unit(idf * [1, 1, 2]), [0, 0]]
    assert rocchio.scores(["x y z z new", "new"]) == pytest.approx(np.array(expected))


@pytest.mark.parametrize(
    "configuration",
    [Configuration(), Configuration(pcut=True), ROCCHIO, Configuration(pcut=True, rocchio=True)],
    ids=["model", "pcut", "rocchio", "rocchio with pcut"],
)
def test_every_configuration_solves_an_easy_task_however_labels_are_spelt(configuration):
    test = Corpus(["a goal", "the bank"], [" SPORT", ["Finance"]])
    evaluation = evaluate(TRAIN, test, configuration)
    assert evaluation.predicted == [["sport"], ["finance"]]
    assert json.loads(json.dumps(evaluation.summary(), allow_nan=False))["micro_f1"] == 1


def test_a_class_never_trained_counts_against_the_model():
    summary = evaluate(TRAIN, Corpus([TRAIN.texts[0], "goal"], ["sport", "space"])).summary()
    assert (summary["micro_f1"], summary["seen_in_training"]) == (0.5, 1)
    assert summary["classes"]["space"]["examples"] == 0


def test_cross_validation_never_trains_on_a_copy_of_the_held_out_text():
    # Each text is one word of its own, so only its copy could give its label away.
    texts = [f"word{n}" for n in range(20)] * 2
    assert cross_validate(Corpus(texts, ["a", "b"] * 20), 4, ROCCHIO).predicted == [[]] * 40


def test_cross_validation_answers_every_document_in_its_place():
    evaluation = cross_validate(TRAIN, 5)
    assert evaluation.predicted == TRAIN.labels
    assert [fold["documents"] for fold in evaluation.summary()["folds"]] == [4] * 5


@pytest.mark.parametrize(
    ("attempt", "error", "cause"),
    [
        (lambda: Configuration(Options(mu=5), rocchio=True), OptionsError, "no mu"),
        (lambda: Configuration(Options(decision="scut"), pcut=True), OptionsError, "scut"),
        (lambda: evaluate(TRAIN, Corpus([], [])), TrainingError, "no labelled test"),
        (lambda: evaluate(TRAIN, Corpus(["a"], [])), TrainingError, "1 texts"),
        (lambda: cross_validate(TRAIN, 21), TrainingError, "21 folds of 20 texts"),
    ],
)
def test_what_cannot_be_evaluated_is_refused_by_name(attempt, error, cause):
    with pytest.raises(error, match=cause):
        attempt()


def test_the_report_stands_alone_and_keeps_labels_as_text():
    hostile = "</td><script>alert(1)</script>"
    corpus = Corpus(TRAIN.texts, [hostile, "finance"] * 10)
    evaluation = evaluate(corpus, corpus)
    page = render(evaluation, evaluation.summary())
    assert page.count("<svg") == 3
    assert "&lt;script&gt;" in page
    assert not any(part in page for part in ("<script", "src=", "href=", "url(", "nan,"))
