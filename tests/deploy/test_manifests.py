import sys
import tomllib
from importlib.metadata import version

import pytest
import yaml

from lmstreamd.daemon import GRACE_SECONDS
from lmstreamd.settings import Settings
from tests.deploy import files
from tests.deploy.files import run

DEFAULTS = Settings()


def test_systemd_accepts_the_unit_and_finds_it_hardened(tmp_path):
    copy = tmp_path / files.UNIT.name
    copy.write_text(files.UNIT.read_text().replace("/opt/lmstream/bin/lmstream", sys.executable))
    run("systemd-analyze", "verify", "--recursive-errors=no", copy)
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", copy)


@pytest.mark.parametrize("name", ["base", "autoscaled"])
def test_the_manifests_fit_the_kubernetes_schema(tmp_path, name):
    built = tmp_path / "built.yaml"
    built.write_text(yaml.safe_dump_all(files.manifests(name).values()))
    assert run("kubernetes-validate", "--strict", built).count(" passed ") == 5


@pytest.mark.parametrize("kind", ["Deployment", "Job"])
def test_pods_are_unprivileged_and_bounded(kind):
    pod = files.manifests()[kind]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert pod["securityContext"]["runAsNonRoot"]
    assert container["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }
    assert container["resources"]["limits"]["memory"]
    assert container["image"] == f"lmstream:{version('lmstream')}"


def test_the_service_and_the_budget_select_the_daemon_and_not_the_migration():
    resources = files.manifests()
    daemon, job = (
        resources[kind]["spec"]["template"]["metadata"]["labels"] for kind in ("Deployment", "Job")
    )
    assert resources["Service"]["spec"]["selector"] == daemon != job
    assert resources["PodDisruptionBudget"]["spec"]["selector"]["matchLabels"] == daemon


def test_ports_and_topics_are_the_daemons_own():
    resources = files.manifests("autoscaled")
    (container,) = resources["Deployment"]["spec"]["template"]["spec"]["containers"]
    (published,) = files.compose()["services"]["lmstream"]["ports"]
    assert container["ports"][0]["containerPort"] == published["target"] == DEFAULTS.http.port
    settings = tomllib.loads(resources["ConfigMap"]["data"]["lmstream.toml"])
    trigger = resources["ScaledObject"]["spec"]["triggers"][0]["metadata"]
    assert (trigger["bootstrapServers"], trigger["consumerGroup"], trigger["topic"]) == (
        settings["kafka"]["bootstrap_servers"],
        DEFAULTS.kafka.group_id,
        DEFAULTS.kafka.documents_topic,
    )


def test_every_supervisor_waits_out_a_graceful_stop():
    pod = files.manifests()["Deployment"]["spec"]["template"]["spec"]
    waits = [
        pod["terminationGracePeriodSeconds"],
        files.unit()["TimeoutStopSec"][0],
        files.compose()["services"]["lmstream"]["stop_grace_period"].removesuffix("s"),
    ]
    assert min(map(int, waits)) > GRACE_SECONDS


def test_compose_publishes_on_loopback_only():
    services = files.compose()["services"].values()
    assert {port["host_ip"] for each in services for port in each.get("ports", [])} == {"127.0.0.1"}
