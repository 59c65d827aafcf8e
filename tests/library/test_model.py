import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import lmstream
from lmstream import LmstreamError, Model
from lmstream.errors import ModelFileError
from tests.library.conftest import documents


def test_a_result_has_labels_and_falling_probabilities(model):
    (result,) = model.classify(["The striker scored a GOAL for the team"])
    assert (result.labels, result.reason) == (["sport"], None)
    assert list(result.probabilities) == ["sport", "finance"]
    assert sum(result.probabilities.values()) == pytest.approx(1, abs=1e-5)
    assert result.unknown_share == 2 / 8


@pytest.mark.parametrize(
    ("text", "reason"),
    [("", "empty"), ("  ", "empty"), ("?!", "empty"), ("zzqx wwvy", "unknown_words")],
)
def test_with_nothing_to_go_on_there_is_a_reason_and_no_label(model, text, reason):
    (result,) = model.classify([text])
    assert (result.labels, result.probabilities, result.reason) == ([], {}, reason)


def test_one_word_repeated_keeps_probabilities_in_range(model):
    (result,) = model.classify(["goal " * 100_000])
    assert result.labels == ["sport"]
    assert all(math.isfinite(p) and 0 <= p <= 1 for p in result.probabilities.values())


def test_results_do_not_depend_on_batch_or_thread(model):
    texts = documents(3000, seed=3)[0]
    with ThreadPoolExecutor(4) as pool:
        parts = pool.map(model.classify, ([text] for text in texts))
    assert [result for (result,) in parts] == model.classify(iter(texts))
    assert model.classify([]) == []


@pytest.mark.parametrize(("texts", "message"), [("goal", "not one string"), ([None], "text 0 is")])
def test_what_is_not_a_list_of_texts_is_refused(model, texts, message):
    with pytest.raises(TypeError, match=message):
        model.classify(texts)


@pytest.mark.parametrize("options", [{}, {"refine": False, "order": 3}, {"decision": "scut"}])
def test_a_saved_model_gives_the_same_results(tmp_path, options):
    model = lmstream.train(*documents(150, ("sport", "finance", "space")), **options)
    model.save(tmp_path / "model")
    loaded = Model.load(tmp_path / "model")
    texts = documents(50, seed=1)[0]
    assert loaded.classify(texts) == model.classify(texts)
    assert (loaded.classes, loaded.options, loaded.report) == (
        model.classes,
        model.options,
        model.report,
    )
    assert pickle.loads(pickle.dumps(model)).classify(texts) == model.classify(texts)
    assert [each.name for each in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "not an lmstream model"),
        (lambda data: data[:-1], "corrupt or cut short"),
        (lambda data: data[:-70] + bytes([data[-70] ^ 1]) + data[-69:], "checksum"),
        (lambda data: data[:8] + b"\x63" + data[9:], "format 99, newer"),
    ],
)
def test_a_damaged_model_is_refused_with_the_cause(model, damage, message):
    with pytest.raises(ModelFileError, match=message):
        Model.from_bytes(damage(model.to_bytes()))


@pytest.mark.parametrize(
    ("field", "value", "message"), [("classes", 2, "do not fit"), ("weights", np.nan, "not finite")]
)
def test_a_model_with_a_true_checksum_and_wrong_contents_is_refused(model, field, value, message):
    language = model.scorer.language
    language = language._replace(**{field: np.full_like(getattr(language, field), value)})
    data = replace(model, scorer=replace(model.scorer, language=language)).to_bytes()
    with pytest.raises(ModelFileError, match=message):
        Model.from_bytes(data)


def test_an_explanation_names_the_deciding_words_and_where_they_stand(model):
    text = "A Goal, a goal! Then a bank."
    evidence = model.explain(text)
    assert evidence[0].ngram == "goal"
    assert [text[start:end] for start, end in evidence[0].spans] == ["Goal", "goal"]
    assert evidence[0].contribution > 0 > {e.ngram: e.contribution for e in evidence}["bank"]
    assert model.explain(text, "Finance", limit=2)[0].ngram == "bank"
    assert model.explain("zzqx") == []
    with pytest.raises(LmstreamError, match="no class 'art'"):
        model.explain(text, "art")


@pytest.mark.parametrize("options", [{"blend": 0.2}, {"refine": False, "smoothing": "witten-bell"}])
def test_contributions_add_up_to_the_lead_less_a_constant(options):
    model = lmstream.train(*documents(200), **options)
    texts = documents(6, seed=5)[0]
    leads = model.scores(texts) @ [-1, 1]
    sums = [sum(e.contribution for e in model.explain(text, "sport", 1000)) for text in texts]
    assert np.ptp(leads) > 0.5
    assert np.ptp(leads - sums) < 1e-4


def test_chinese_words_are_explained_in_place():
    model = lmstream.train(["球队赢得比赛", "银行提高利率"], ["体育", "财经"], unit="word")
    (evidence,) = model.explain("今天的比赛")
    assert (evidence.ngram, evidence.spans) == ("比赛", [(3, 5)])
