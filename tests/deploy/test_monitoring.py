import json
import re

import yaml
from prometheus_client.metrics import MetricWrapperBase

from lmstreamd import metrics
from tests.deploy.files import DEPLOY, run

ALERTS = DEPLOY / "monitoring" / "alerts.yaml"
RULES = {rule["alert"]: rule for rule in yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]}
PANELS = json.loads((DEPLOY / "monitoring" / "dashboard.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]

# A value for each minute: first in good health, then not.
SERIES = {
    "up": ("1x180", "0x180"),
    'lmstream_dependency_up{dependency="kafka"}': ("1x180", "0x180"),
    'lmstream_consumer_lag_records{topic="t"}': ("900000-1000x180", "20000+100x180"),
    "lmstream_learner": ("1x180", "0x180"),
    "lmstream_pending_feedback": ("3x180", "500x180"),
    "lmstream_outbox_records": ("3x180", "5000x180"),
    'lmstream_job_failures_total{task="learn"}': ("1x180", "0+1x180"),
    "lmstream_model_version": ("7x180", "0x180"),
    "lmstream_model_load_failures_total": ("0x180", "0+1x180"),
    'lmstream_records_total{kind="document"}': ("0+100x180", "0+100x180"),
    'lmstream_records_total{kind="dead_letter"}': ("0+1x180", "0+20x180"),
    'lmstream_feedback_scored_total{sample="random",correct="true"}': ("0+9x180", "0+1x180"),
    'lmstream_feedback_scored_total{sample="random",correct="false"}': ("0+1x180", "0+1x180"),
    'lmstream_drift{signal="confidence"}': ("0.1x180", "0.5x180"),
}


def test_every_alert_is_quiet_in_good_health_and_fires_in_bad(tmp_path):
    def named(series):
        name, _, labels = series.partition("{")
        return f'{name}{{job="lmstream",{labels or "}"}'

    def case(side, firing):
        query = 'count by (alertname) (ALERTS{alertstate="firing"})'
        samples = [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in firing]
        return {
            "interval": "1m",
            "input_series": [{"series": named(k), "values": v[side]} for k, v in SERIES.items()],
            "promql_expr_test": [{"expr": query, "eval_time": "3h", "exp_samples": samples}],
        }

    tests = {"rule_files": [str(ALERTS)], "tests": [case(0, []), case(1, RULES)]}
    (tmp_path / "tests.yaml").write_text(yaml.safe_dump(tests))
    run("promtool", "check", "rules", ALERTS)
    run("promtool", "test", "rules", tmp_path / "tests.yaml")


def test_the_dashboards_queries_are_promql(tmp_path):
    rules = [
        {"record": f"panel:{number}", "expr": query.replace("$__rate_interval", "1m")}
        for number, query in enumerate(QUERIES)
    ]
    file = tmp_path / "rules.yaml"
    file.write_text(yaml.safe_dump({"groups": [{"name": "dashboard", "rules": rules}]}))
    assert f"{len(QUERIES)} rules found" in run("promtool", "check", "rules", file)


def test_queries_use_only_metrics_and_labels_that_the_daemon_has():
    suffixes = {"counter": ["_total"], "gauge": [""], "histogram": ["_bucket", "_sum", "_count"]}
    exported = {
        family.name + suffix: set(metric._labelnames)
        for metric in vars(metrics).values()
        if isinstance(metric, MetricWrapperBase)
        for family in metric.describe()
        for suffix in suffixes[family.type]
    }
    for query in [*QUERIES, *(rule["expr"] for rule in RULES.values())]:
        names = set(re.findall(r"lmstream_\w+", query))
        assert names <= exported.keys(), query
        grouped = re.findall(r"\w+", " ".join(re.findall(r"by \(([^)]*)\)", query)))
        labels = {*grouped, *re.findall(r'(\w+)="', query)} - {"job", "le"}
        assert all(labels <= exported[name] for name in names), query
