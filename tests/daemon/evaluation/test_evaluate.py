import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from benchmarks import corpora
from lmstreamd.cli import main

ROWS = [
    f"{words} n{n},{label}"
    for n in range(10)
    for words, label in (("goal match team", "sport"), ("bank stock rate", "finance"))
]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("train.csv").write_text("\n".join(["text,label", *ROWS]))
    Path("test.csv").write_text("text,label\ngoal,Sport\nbank,finance\nteam,finance\nrate,finance")


def evaluate(*arguments, status=0):
    result = CliRunner().invoke(main, ["evaluate", *arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def summary(*arguments):
    return json.loads(evaluate("--json", *arguments).stdout)


FILES = "--train", "train.csv", "--test", "test.csv"


def test_json_holds_the_figures_and_nothing_is_written():
    figures = summary(*FILES)
    # sport: 1 right of 2 given and 1 true. finance: 2 right of 2 given and 3 true.
    assert figures["micro_f1"] == 3 / 4
    assert figures["macro_f1"] == pytest.approx((2 / 3 + 4 / 5) / 2)
    assert figures["confused"] == [{"label": "finance", "taken_for": "sport", "documents": 1}]
    assert sorted(path.name for path in Path().iterdir()) == ["test.csv", "train.csv"]


def test_without_a_test_file_it_cross_validates():
    assert "4-fold cross-validation" in evaluate("--train", "train.csv", "--folds", "4").stdout


def test_flags_override_the_settings():
    Path("lmstream.toml").write_text("[model]\norder = 1\nrefine = false")
    figures = summary(*FILES, "--order", "3", "--decision", "pcut")
    assert figures["configuration"] == {"order": 3, "refine": False, "decision": "pcut"}


def test_two_configurations_are_compared_in_every_output():
    arguments = *FILES, "--baseline", "rocchio", "--against", ""
    assert summary(*arguments)["against"]["configuration"] == {}
    printed = evaluate(*arguments, "--report", "report.html").stdout
    assert "Micro sign test" in printed
    assert "Micro sign test" in Path("report.html").read_text()


def test_a_label_cannot_control_the_terminal():
    Path("test.csv").write_text("text,label\ngoal,\x1b[2Jowned")
    printed = evaluate(*FILES).stdout
    assert "owned" in printed
    assert "\x1b" not in printed


def test_a_bad_line_is_named_and_sets_the_status():
    Path("more.jsonl").write_text('{"text": "goal", "labels": ["sport"]}\n{oops\n')
    result = evaluate("--json", *FILES, "--test", "more.jsonl", status=1)
    assert "more.jsonl:2" in result.stderr
    assert json.loads(result.stdout)["documents"] == 5


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--folds", "3"], 2, "takes no --test"),
        (["--against", "--oder 1"], 2, "--oder"),
        (["--against", "'open"], 2, "quotation"),
        (["--report", "nowhere/report.html"], 2, "no folder nowhere"),
        (["--baseline", "rocchio", "--mu", "5"], 1, "no mu"),
        (["--decision", "pcut", "--top-k", "2"], 1, "top_k needs decision rcut"),
    ],
)
def test_a_wrong_flag_is_named(arguments, status, cause):
    assert cause in evaluate(*FILES, *arguments, status=status).stderr


@pytest.fixture
def reuters():
    if not corpora.path("reuters", "train").exists():
        pytest.skip("set LMSTREAM_CORPORA to a folder that holds the Reuters corpus")
    return [f"--{split}={corpora.path('reuters', split)}" for split in ("train", "test")]


def test_the_default_model_beats_a_linear_svm_on_reuters(reuters):
    figures = summary(*reuters)
    assert figures["micro_f1"] >= 0.895
    assert figures["macro_f1"] >= 0.620
    assert figures["calibration_error"] <= 0.03


@pytest.mark.parametrize(
    ("flags", "published"),
    [
        ("jelinek-mercer --collection-weight 0.31 --decision rcut", 0.7837),
        ("dirichlet --mu 9500 --decision rcut", 0.7807),
        ("absolute --delta 0.83 --decision rcut", 0.7881),
        ("two-stage --collection-weight 0.86 --mu 6000 --decision rcut", 0.8038),
        ("scaled-jelinek-mercer --collection-weight 0.95 --decision rcut", 0.7985),
        ("scaled-two-stage --collection-weight 0.9 --mu 3500 --decision rcut", 0.8103),
        ("scaled-two-stage --collection-weight 0.9 --mu 3500 --decision scut", 0.8169),
    ],
)
def test_bai_and_nies_rows_are_reproduced(reuters, flags, published):
    figures = summary(*reuters, "--no-refine", "--order", "1", "--smoothing", *flags.split())
    assert figures["micro_f1"] == pytest.approx(published, abs=0.012)
