import re
from pathlib import Path

from prometheus_client.metrics import MetricWrapperBase

from lmstreamd import metrics


def test_the_manual_lists_every_metric():
    page = (Path(__file__).parents[3] / "docs" / "monitoring.md").read_text()
    rows = page.partition("## Metrics")[2].partition("\n## ")[0]
    listed = re.findall(r"`(\w+?)(?:_total)?`", " ".join(re.findall(r"^\|(.*?)\|", rows, re.M)))
    declared = [x for x in vars(metrics).values() if isinstance(x, MetricWrapperBase)]
    assert {f"lmstream_{name}" for name in listed} == {x.describe()[0].name for x in declared}
