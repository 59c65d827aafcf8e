import re
from dataclasses import fields
from pathlib import Path
from typing import get_args

from lmstream import Options
from lmstream.options import Smoothing

DOCS = Path(__file__).parents[2] / "docs"


def test_the_python_examples_run_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (DOCS / "library.md").read_text(), re.DOTALL)
    assert len(examples) > 5
    exec("\n".join(examples), {})


def test_every_option_and_estimator_is_described():
    page = (DOCS / "model.md").read_text()
    names = [option.name for option in fields(Options)] + list(get_args(Smoothing))
    assert [name for name in names if f"`{name}`" not in page] == []
