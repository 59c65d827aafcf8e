import pytest

from lmstream import Options
from lmstream.errors import OptionsError


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": 5}, "order must be a whole number from 1 to 4, not 5"),
        ({"order": None}, "order must be"),
        ({"smoothing": "katz"}, "smoothing must be one of laplace, "),
        ({"collection_weight": 1}, "collection_weight must be a number above 0 and below 1"),
        ({"mu": float("nan")}, "mu must be a number above 0"),
        ({"smoothing": "laplace", "mu": 3}, "smoothing laplace has no mu; these do: dirichlet, "),
        ({"delta": 0.5}, "smoothing scaled-two-stage has no delta"),
        ({"refine": False, "delta": 0.5, "mu": 3}, "no smoothing takes mu and delta together"),
        ({"refine": False, "blend": 0.1}, "blend belongs to refinement"),
        ({"top_k": 2}, "top_k needs decision rcut"),
        ({"decision": "rcut", "multi_label": True}, "multi_label needs decision auto"),
    ],
)
def test_impossible_options_are_refused_by_name(options, message):
    with pytest.raises(OptionsError, match=message):
        Options(**options)


def test_a_parameter_narrows_the_methods_that_tuning_may_choose():
    assert Options(refine=False, delta=0.5).smoothing_candidates == ["absolute", "kneser-ney"]


def test_only_text_settings_change_the_fingerprint():
    options = [Options(), Options(mu=5), Options(order=3), Options(unit="word")]
    plain, smoothed, longer, segmented = (each.tokenizer.fingerprint for each in options)
    assert plain == smoothed
    assert len({plain, longer, segmented}) == 3
