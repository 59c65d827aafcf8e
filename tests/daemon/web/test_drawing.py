import pytest

from lmstream.explanation import Evidence
from lmstreamd.web.console import charts
from lmstreamd.web.console.charts import Series
from lmstreamd.web.console.reading import mark
from lmstreamd.web.console.rendering import compact


@pytest.mark.parametrize(("largest", "top"), [(0, 2), (3, 4), (10, 10), (11, 20), (8001, 10_000)])
def test_an_axis_ends_on_a_round_number(largest, top):
    assert charts.round_top(largest) == top


def test_a_line_has_a_point_only_where_something_was_measured():
    chart = charts.lines([Series("lag", [0, 4, None, 2], "c0")], "abcd", compact)

    assert chart.paths[0][1] == "M0.5 100.00L1.5 0.00L3.5 50.00h0"
    assert chart.value_ticks == ["4", "2", "0"]


def test_columns_stack():
    chart = charts.columns([Series("a", [1], "c0"), Series("b", [3], "c1")], "t", compact)

    assert [path for _, path in chart.paths] == [
        "M0.08 100.00V75.00h0.84V100.00z",
        "M0.08 75.00V0.00h0.84V75.00z",
    ]


def test_marks_keep_the_text_and_the_weightier_ngram_shows():
    evidence = [
        Evidence("goal", 1.0, [(7, 11), (90, 94)]),
        Evidence("late goal", 0.1, [(2, 11)]),
        Evidence("a", -0.2, [(0, 1)]),
    ]

    assert mark("a late goal!", evidence) == [
        ("a", "against"),
        (" ", ""),
        ("late ", "weak"),
        ("goal", "strong"),
        ("!", ""),
    ]
