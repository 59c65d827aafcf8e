import doctest

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lmstream
from lmstream import Example, Learner, Options, building, folds, learner
from lmstream.building import Builder, sample
from lmstream.counts import count
from lmstream.errors import TrainingError
from lmstream.margin import prior
from lmstream.quality import Confusion, calibration_error, indicator
from tests.library.conftest import corpus, documents

THREE = ("sport", "finance", "space")


def labels_of(model, texts):
    return [result.labels for result in model.classify(texts)]


@pytest.mark.parametrize("module", [lmstream, learner])
def test_the_examples_in_docstrings_run(module):
    failed, tried = doctest.testmod(module, extraglobs={"train": lmstream.train})
    assert (failed, tried > 0) == (0, True)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from("123"),
            st.none() | st.sampled_from(["a b", "b c b", ""]),
            st.sets(st.sampled_from("xy")),
            st.booleans(),
        )
    )
)
def test_any_history_leaves_the_counts_of_what_stands(history):
    learning, standing = Learner(), {}
    for id, text, labels, look in history:
        if text is None:
            learning.unlearn([id])
            standing.pop(id, None)
        else:
            learning.learn([text], [labels], [id])
            standing[id] = Example(id, text, tuple(sorted(labels)))
        if look:
            assert learning.counts.documents == len(standing)
    assert learning.counts == count(standing.values(), Options().tokenizer)


def test_withdrawn_text_leaves_no_weight():
    texts, labels = documents(200)
    learning = Learner(cost=2, blend=0.1, collection_weight=0.5, mu=100)
    learning.learn(texts, labels)
    before = learning.build()
    ids = learning.learn(["secret goal goal", "goal keeper secret"], ["finance", "finance"])
    assert labels_of(learning.build(), ["secret"]) == [["finance"]]

    learning.unlearn(ids)
    after = learning.build()

    assert after.classify(["secret"])[0].reason == "unknown_words"
    assert np.array_equal(after.scorer.keys, before.scorer.keys)
    probes = ["goal goal", "goal keeper", *texts[:20]]
    np.testing.assert_allclose(after.scores(probes), before.scores(probes), atol=0.05)


def test_a_new_class_comes_and_goes_without_taking_unknown_words():
    learning = Learner()
    learning.learn(*documents(200, noise=0))
    learning.build()
    ids = learning.learn(["rocket orbit"], ["space"])
    strange = "goal match team " + " ".join(f"zq{n}" for n in range(10))
    assert labels_of(learning.build(), ["rocket orbit", strange]) == [["space"], ["sport"]]
    learning.unlearn(ids)
    assert learning.build().classes == ("finance", "sport")


def test_the_class_size_factor_changes_the_default_models_scores(monkeypatch):
    texts, labels = documents(200, ("sport",) * 8 + ("finance", "space"))
    fixed = {"collection_weight": 0.9, "mu": 100, "cost": 2, "blend": 0.1}
    scaled = lmstream.train(texts, labels, **fixed).scores(texts)
    plain_blend = lmstream.train(texts, labels, smoothing="two-stage", **fixed).scores(texts)
    monkeypatch.setattr(prior, "scaling_factors", lambda sizes, total: np.ones_like(sizes))
    plain_prior = lmstream.train(texts, labels, **fixed).scores(texts)
    assert np.abs(scaled - plain_blend).max() > 0.02
    assert np.abs(scaled - plain_prior).max() > 0.02


def test_spellings_of_a_label_are_one_class():
    model = lmstream.train(["goal", "match", "bank"], ["Sport", " sport ", ["Geld", "GELD"]])
    assert model.classes == ("Geld", "Sport")


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        ([], [], "nothing to learn"),
        (["a"], [[]], "nothing to learn"),
        (["a", "b"], ["x"], "2 texts but 1 labels"),
        (["a"], [3], "text 0 has the label 3"),
        (["a"], [" "], "not blank"),
    ],
)
def test_examples_that_cannot_make_a_model_are_refused(texts, labels, message):
    with pytest.raises(TrainingError, match=message):
        lmstream.train(texts, labels)


@pytest.mark.parametrize("refine", [True, False])
@pytest.mark.parametrize("size", [1, 120])
def test_a_single_class_and_empty_texts_make_a_model(refine, size):
    model = lmstream.train(*documents(size, ("sport",)), refine=refine)
    assert labels_of(model, ["goal match team striker league coach keeper season"]) == [["sport"]]
    blank = lmstream.train(["", "?"] * size, ["a", "b"] * size, refine=refine)
    assert blank.classify(["word"])[0].reason == "unknown_words"


def with_pairs(count):
    texts, labels = documents(count, THREE, noise=0)
    both = [f"{a} {b}" for a, b in zip(texts[0::3], texts[1::3], strict=False)]
    return texts + both, labels + [["sport", "finance"]] * len(both)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [2, 1]),
        ({"multi_label": False}, [1, 1]),
        ({"decision": "rcut"}, [1, 1]),
        ({"decision": "rcut", "top_k": 2}, [2, 2]),
        ({"decision": "scut", "refine": False, "order": 1}, [2, 1]),
    ],
)
def test_the_number_of_labels_follows_the_data_unless_set(options, expected):
    model = lmstream.train(*with_pairs(300), **options)
    chosen = labels_of(model, ["goal match team bank stock rate", "goal match team coach"])
    assert list(map(len, chosen)) == expected
    assert set(chosen[0]) <= {"sport", "finance"}


def test_one_chosen_label_is_not_evidence_against_another():
    model = lmstream.train(*with_pairs(300))
    text = "goal match team bank stock rate"
    for label, word in [("sport", "goal"), ("finance", "bank")]:
        evidence = {each.ngram: each.contribution for each in model.explain(text, label, 100)}
        assert evidence[word] > 2 * -min(evidence.values())


def test_more_than_five_chosen_classes_all_have_probabilities():
    names = [f"c{number}" for number in range(40)]
    texts = [*names, " ".join(names[:7])] * 5
    model = lmstream.train(texts, [text.split() for text in texts])
    (result,) = model.classify([texts[-1]])
    assert sorted(result.labels) == sorted(result.probabilities) == names[:7]


@pytest.mark.parametrize("size", [12, 300])
@pytest.mark.parametrize("topics", [THREE, ("sport", "space")])
def test_examples_with_no_label_teach_none_of_these(size, topics):
    texts, labels = documents(size, topics, noise=0)
    model = lmstream.train(texts, [[] if label == "space" else label for label in labels])
    other, sport = model.classify(["rocket orbit launch moon probe", "goal match team coach"])
    assert (other.labels, other.reason, sport.labels) == ([], "low_confidence", ["sport"])


def test_target_precision_is_kept_by_abstaining():
    model = lmstream.train(*documents(3000, THREE, noise=0.6), target_precision=0.95)
    texts, labels = documents(3000, THREE, seed=1, noise=0.6)
    results = model.classify(texts)
    right = [r.labels == [label] for r, label in zip(results, labels, strict=True) if r.labels]
    assert np.mean(right) >= 0.94
    assert 0.2 < len(right) / len(texts) < 0.9
    assert {result.reason for result in results} == {None, "low_confidence"}


def test_probabilities_are_calibrated():
    model = lmstream.train(*documents(3000, THREE, noise=0.6))
    texts, labels = documents(5000, THREE, seed=1, noise=0.6)
    probabilities = model.probabilities(texts)
    right = np.array(model.classes)[probabilities.argmax(axis=1)] == labels
    assert right.mean() < 0.9
    assert calibration_error(probabilities.max(axis=1), right) < 0.03


def test_the_report_keeps_what_was_set_and_says_what_was_chosen():
    report = lmstream.train(*documents(200), mu=7, cost=0.3).report
    assert (report["parameters"]["mu"], report["parameters"]["cost"]) == (7, 0.3)
    assert {"collection_weight", "blend"} <= set(report["parameters"])
    assert report["quality"]["micro_f1"] > 0.9
    assert report["classes"]["sport"]["recall"] > 0.9


def test_without_refinement_the_method_is_chosen_too():
    # Only word order tells these classes apart, which heavy Dirichlet smoothing cannot use.
    rng = np.random.default_rng(0)
    steps = {"up": 1, "down": -1}
    labels = ["up", "down"] * 100
    texts = [
        " ".join(f"w{(start + steps[label] * n) % 30}" for n in range(3))
        for label, start in zip(labels, rng.integers(0, 30, 200), strict=True)
    ]
    chosen = lmstream.train(texts, labels, refine=False).report
    fixed = lmstream.train(texts, labels, refine=False, smoothing="dirichlet", mu=1e5).report
    assert chosen["quality"]["micro_f1"] > 0.95 > fixed["quality"]["micro_f1"]


def examples_of(texts, labels):
    return [Example(str(n), *pair) for n, pair in enumerate(zip(texts, zip(labels), strict=True))]


def test_tuning_is_repeated_after_a_change_of_a_tenth():
    examples, options = examples_of(*documents(230)), Options()

    def build(builder, size, **arguments):
        return builder.build(
            count(examples[:size], options.tokenizer), examples[:size], **arguments
        )

    builder = Builder(options)
    first = build(builder, 200)
    assert build(builder, 210).report["tuned_on"] == 200
    assert build(Builder(options, first), 210).report["tuned_on"] == 200
    assert build(Builder(options, first), 210, retune=True).report["tuned_on"] == 210
    assert build(builder, 230).report["tuned_on"] == 230


def test_a_wrong_label_is_doubted_until_it_is_mended():
    examples = examples_of(*documents(200, noise=0))
    wrong = Example("wrong", "goal match team striker coach", ("finance",))
    builder = Builder(Options())
    for extra, doubted in [(wrong, True), (wrong._replace(labels=("sport",)), False)]:
        builder.build(count([*examples, extra], Options().tokenizer), [*examples, extra])
        assert (("wrong", "sport") in [(d.id, d.predicted) for d in builder.doubts]) == doubted


def test_a_sample_keeps_the_newest_and_the_small_classes(monkeypatch):
    monkeypatch.setattr(building, "MOST_EXAMPLES", 20)
    labels = [("small",)] * 3 + [("big",)] * 100
    chosen = sample([str(n) for n in range(103)], labels)
    assert chosen == [0, 1, 2, *range(86, 103)]

    model = lmstream.train(*documents(100, noise=0))
    assert model.report["examples"] == 100
    assert labels_of(model, ["goal match team coach"]) == [["sport"]]


def test_equal_texts_share_a_fold_and_classes_are_spread():
    texts = [str(number) for number in range(50)] * 2
    assigned = folds.assign(texts, [["a"], ["b"]] * 50, 5)
    assert np.array_equal(assigned[:50], assigned[50:])
    assert np.bincount(assigned[0:50:2]).tolist() == [5] * 5


def test_a_new_class_takes_little_of_the_other_traffic():
    texts, labels = corpus("20news", "train")
    new = [n for n, names in enumerate(labels) if names == ["sci.space"]]
    old = sorted(set(range(len(texts))) - set(new))
    learning = Learner()
    learning.learn([texts[n] for n in old[::2]], [labels[n] for n in old[::2]])
    for first, end in [(0, 1), (1, 5)]:
        learning.learn([texts[n] for n in new[first:end]], ["sci.space"] * (end - first))
        model = learning.build()
        assert labels_of(model, [texts[new[0]]]) == [["sci.space"]]
        taken = labels_of(model, [texts[n] for n in old[1::2]]).count(["sci.space"])
        assert taken < 0.005 * len(old[1::2])


def test_the_default_model_beats_the_papers_svm_on_reuters():
    model = lmstream.train(*corpus("reuters", "train"))
    texts, labels = corpus("reuters", "test")
    truth, chosen = (indicator(each, model.classes) for each in (labels, labels_of(model, texts)))
    assert Confusion.of(truth, chosen).micro_f1 > 0.86


@pytest.mark.parametrize("age", [0, 1])
def test_a_correction_takes_hold_against_older_examples_like_it(age):
    learner = lmstream.Learner(cost=0.5, blend=0)
    learner.learn([f"goal match team club n{n}" for n in range(100)], ["sport"] * 100)
    learner.learn([f"bank stock rate shares m{n}" for n in range(100)], ["finance"] * 100)
    page = "goal match team club shares"
    assert learner.build().classify([page])[0].labels == ["sport"]
    learner.learn([page, *["bank rate"] * age], ["finance"] * (1 + age))
    assert learner.build().classify([page])[0].labels == ["finance"]
