"""Every probability here is read off the compiled scoring path that serves documents."""

from itertools import product
from typing import get_args

import nltk.lm
import numpy as np
import pytest
from nltk.util import everygrams
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import mutual_info_score
from sklearn.naive_bayes import MultinomialNB

import lmstream
from lmstream import Example, Options
from lmstream.counts import count, spell
from lmstream.language.estimation import Method
from lmstream.language.leave_one_out import LeaveOneOut
from lmstream.language.selection import information_gain
from lmstream.options import PARAMETERS, Smoothing
from lmstream.smoothing import ESTIMATORS
from lmstream.text.tokens import tokenize
from lmstream.training import Training
from lmstream.tuning.methods import candidates
from tests.library.conftest import documents

METHODS = get_args(Smoothing)


def training_of(texts, labels, **options):
    options = Options(refine=False, **options)
    examples = [
        Example(str(number), text, (label,) if label else ())
        for number, (text, label) in enumerate(zip(texts, labels, strict=True))
    ]
    return Training(count(examples, options.tokenizer), examples, options)


class Models:
    def __init__(self, texts, labels, smoothing, order=1, **parameters):
        training = training_of(texts, labels, order=order, class_prior="uniform")
        defaults = candidates(smoothing, training.options)[0].parameters
        self.scorer = training.language_scorer(
            training.trellis, Method(smoothing, defaults | parameters)
        )
        keys, background = training.trellis.keys, training.trellis.background(smoothing)
        self.background = dict(zip(keys.tolist(), background, strict=False))

    def probability(self, word, context=""):
        """P(word | context) for each class."""
        (scored,) = self.scorer.score([f"{context} {word}", context])
        longer, shorter = scored.scores.astype(float) * scored.known[:, None]
        return np.exp(longer - shorter) * self.below(word)

    def below(self, word):
        return self.background[tokenize([word], "auto").keys[0]]


def test_every_method_is_registered_with_its_parameters():
    assert set(ESTIMATORS) == set(METHODS)
    for name, estimator in ESTIMATORS.items():
        assert set(estimator.grid) <= set(PARAMETERS.get(name, ()))


TEXTS = ["a b a c a b a a b c", "b c d b c a b", "c d d a", "e a", "", "f a"]
LABELS = ["x", "x", "y", "y", "empty", None]


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize("smoothing", METHODS)
@pytest.mark.parametrize("labels", [LABELS, ["only"] * len(TEXTS)], ids=["several", "single"])
def test_probabilities_sum_to_one_in_seen_and_unseen_contexts(labels, smoothing, order):
    models = Models(TEXTS, labels, smoothing, order)
    for context in ["", "a", "a b", "b a c", "d a", "e e e", "f", "a unknown", "unknown a"]:
        probabilities = np.array([models.probability(word, context) for word in "abcdef"])
        assert (probabilities > 0).all()
        np.testing.assert_allclose(probabilities.sum(axis=0), 1, rtol=2e-5)


# Class x has a a a b c: |x| = 5, 3 types, n1 = 2, n2 = 0. Class y has b b d.
# The collection has 8 tokens and 4 types: P(a|C) = 3/8, P(d|C) = 1/8. I_x = 1 - 5/8 = 3/8.
TINY = ["a a a b c", "b b d"], ["x", "y"]


@pytest.mark.parametrize(
    ("smoothing", "parameters", "seen", "unseen"),
    [
        ("laplace", {}, (3 + 1) / (5 + 4), 1 / (5 + 4)),
        ("lidstone", {"pseudocount": 1 / 2}, (3 + 1 / 2) / (5 + 2), (1 / 2) / (5 + 2)),
        ("jelinek-mercer", {"collection_weight": 1 / 4}, 3 / 4 * 3 / 5 + 1 / 4 * 3 / 8, 1 / 32),
        ("dirichlet", {"mu": 8}, (3 + 3) / (5 + 8), 1 / (5 + 8)),
        ("absolute", {"delta": 1 / 2}, (5 / 2 + 3 / 2 * 3 / 8) / 5, (3 / 2 * 1 / 8) / 5),
        ("kneser-ney", {"delta": 1 / 2}, (5 / 2 + 3 / 2 * 3 / 8) / 5, (3 / 2 * 1 / 8) / 5),
        ("two-stage", {"collection_weight": 1 / 2, "mu": 8}, 3 / 13 + 3 / 16, 1 / 26 + 1 / 16),
        # lambda I = 2/3 * 3/8 = 1/4
        ("scaled-jelinek-mercer", {"collection_weight": 2 / 3}, 9 / 20 + 3 / 32, 1 / 32),
        (
            "scaled-two-stage",
            {"collection_weight": 2 / 3, "mu": 8},
            3 / 4 * 6 / 13 + 3 / 32,
            3 / 4 * 1 / 13 + 1 / 32,
        ),
        ("linear", {}, 3 / 5 * 3 / 5 + 2 / 5 * 3 / 8, 2 / 5 * 1 / 8),
        ("witten-bell", {}, (3 + 3 * 3 / 8) / (5 + 3), (3 * 1 / 8) / (5 + 3)),
        # n2 = n4 = 0, so no count is discounted and one unseen token is assumed.
        ("good-turing", {}, (3 + 3 / 8) / 6, (1 / 8) / 6),
    ],
)
def test_unigrams_match_fractions(smoothing, parameters, seen, unseen):
    models = Models(*TINY, smoothing, **parameters)
    assert [models.probability(word)[0] for word in "ad"] == pytest.approx([seen, unseen], 1e-5)


def test_estimated_discounts_match_fractions():
    # x has n1 = 4 and n2 = 1 in 6 tokens of 5 types; P(a|C) = 2/8 and P(b|C) = 1/8.
    corpus = ["a a b c d e", "f f"], ["x", "y"]
    # d = 4 / (4 + 2) = 2/3
    absolute = (2 - 2 / 3 + 2 / 3 * 5 * 2 / 8) / 6
    # 1* = 2 * 1/4 = 1/2, so the four singletons give up 2; 2* = 0 is not used.
    turing = (1 / 2 + 2 * 1 / 8) / 6
    assert Models(*corpus, "absolute").probability("a")[0] == pytest.approx(absolute, 1e-5)
    assert Models(*corpus, "good-turing").probability("b")[0] == pytest.approx(turing, 1e-5)


def test_a_negative_good_turing_discount_is_not_applied():
    # n1 = 1 and n2 = 2 give 1* = 4, which is more than was seen.
    models = Models(["a b b c c", "d"], ["x", "y"], "good-turing")
    assert models.probability("a")[0] == pytest.approx((1 + 1 / 6) / 6, 1e-5)


def test_bigrams_match_fractions():
    # In x, "a" is followed by a twice and b once. P1(b) is the unigram estimate.
    unigram = 3 / 4 * (1 + 8 * 3 / 8) / 13 + 1 / 4 * 3 / 8
    scaled = Models(*TINY, "scaled-two-stage", 2, collection_weight=2 / 3, mu=8)
    expected = 3 / 4 * (1 + 8 * unigram) / (3 + 8) + 1 / 4 * unigram
    assert scaled.probability("b", "a")[0] == pytest.approx(expected, 1e-5)
    assert scaled.probability("b", "d")[0] == pytest.approx(unigram, 1e-5)
    assert scaled.probability("b", "a unknown")[0] == pytest.approx(unigram, 1e-5)

    laplace = Models(*TINY, "laplace", 2)
    assert laplace.probability("b", "a")[0] == pytest.approx((1 + 1) / (3 + 4), 1e-5)
    assert laplace.probability("b", "d")[0] == pytest.approx(1 / 4, 1e-5)


@pytest.mark.parametrize(
    ("options", "alpha"),
    [({"smoothing": "laplace"}, 1), ({"smoothing": "lidstone", "pseudocount": 0.3}, 0.3)],
)
def test_additive_unigrams_are_scikit_learns_naive_bayes(options, alpha):
    texts, labels = documents(70, ("sport", "sport", "finance", "space"))
    probes = documents(20, seed=1)[0]
    words = CountVectorizer(token_pattern=r"\w+").fit(texts)
    bayes = MultinomialNB(alpha=alpha).fit(words.transform(texts), labels)
    expected = bayes.predict_joint_log_proba(words.transform(probes))

    scores = 14 * lmstream.train(texts, labels, refine=False, order=1, **options).scores(probes)

    np.testing.assert_allclose(scores - scores[:, :1], expected - expected[:, :1], atol=1e-4)


@pytest.mark.parametrize(
    ("smoothing", "parameters", "theirs"),
    [
        ("laplace", {}, nltk.lm.Laplace),
        ("lidstone", {"pseudocount": 0.2}, lambda n: nltk.lm.Lidstone(0.2, n)),
        ("witten-bell", {}, nltk.lm.WittenBellInterpolated),
        ("absolute", {"delta": 0.6}, lambda n: nltk.lm.AbsoluteDiscountingInterpolated(n, 0.6)),
        ("kneser-ney", {"delta": 0.6}, lambda n: nltk.lm.KneserNeyInterpolated(n, 0.6)),
    ],
)
@pytest.mark.parametrize("order", [2, 3])
def test_conditional_models_agree_with_nltk(smoothing, parameters, theirs, order):
    texts = TEXTS[:4]
    reference = theirs(order)
    # NLTK sees the start of a document only through padding, and adds one word for unknowns.
    start = ["<s>"] if smoothing == "kneser-ney" else []
    reference.fit(
        [everygrams([*start, *text.split()], max_len=order) for text in texts], [*"abcd", *start]
    )
    ours = Models(texts, ["only"] * len(texts), smoothing, order, **parameters)
    if "delta" in parameters:
        # NLTK does not discount unigrams: what it has there is what lies below ours.
        background = list(map(ours.below, "abcde"))
        assert background == pytest.approx(list(map(reference.score, "abcde")))
        unigrams = {w: ours.probability(w)[0] for w in "abcd"} | {"<UNK>": ours.probability("e")[0]}
        reference.estimator.unigram_score = unigrams.get
    for *context, word in product("abcde", repeat=order):
        expected = reference.score(word, context)
        assert ours.probability(word, " ".join(context))[0] == pytest.approx(expected, 1e-4)


@pytest.mark.parametrize(
    "method",
    [
        Method("scaled-two-stage", {"collection_weight": 0.6, "mu": 5.0}),
        Method("jelinek-mercer", {"collection_weight": 0.3}),
        Method("lidstone", {"pseudocount": 0.2}),
    ],
)
def test_leave_one_out_equals_training_without_the_document(method):
    texts, labels = documents(9, ("sport", "finance", "space"))
    texts[0] += " rare rare"
    training = training_of(texts, labels, order=1)

    scores = LeaveOneOut(training.counts, texts, training.truth, "auto").scores(method, "empirical")

    for left, text in enumerate(texts):
        rest = training_of(*(each[:left] + each[left + 1 :] for each in (texts, labels)), order=1)
        expected = rest.language_scorer(rest.trellis, method).scores([text])[0]
        np.testing.assert_allclose(scores[left], expected, atol=1e-5)


def test_information_gain_is_scikit_learns_mutual_information():
    texts, labels = documents(60, ("sport", "finance", "space"))
    counts = training_of(texts, labels, order=1).counts
    words = spell(counts, texts, Options(order=1).tokenizer)
    expected = [mutual_info_score(labels, [w in text.split() for text in texts]) for w in words]
    np.testing.assert_allclose(information_gain(counts), expected, atol=1e-12)


@pytest.mark.parametrize("refine", [True, False])
def test_words_beyond_max_features_are_unknown(refine):
    model = lmstream.train(*documents(200, noise=0), max_features=16, refine=refine)
    results = model.classify(["the goal", "today said the people"])
    assert [(each.labels, each.reason) for each in results] == [
        (["sport"], None),
        ([], "unknown_words"),
    ]


@pytest.mark.parametrize("smoothing", METHODS)
@pytest.mark.parametrize("unit", ["auto", "char", "word"])
def test_every_method_classifies_with_every_unit(smoothing, unit):
    texts = ["球队赢得比赛", "球员在比赛中进球", "银行提高利率", "股票市场和银行"]
    options = {"smoothing": smoothing, "unit": unit, "order": 3, "refine": False}
    model = lmstream.train(texts, ["体育", "体育", "财经", "财经"], **options)
    assert [each.labels for each in model.classify(["比赛", "银行的利率"])] == [["体育"], ["财经"]]
