"""Each manifest's own command and settings, on a read-only install, as a user who is not root."""

import json
import shlex
import socket

import pytest
from confluent_kafka import Producer

from tests.deploy import files
from tests.deploy.sandbox import USER, Sandbox, eventually
from tests.servers import kafka, missing

FEEDBACK = [
    {"id": "a", "text": "goal match team", "labels": ["sport"]},
    {"id": "b", "text": "bank stock rate", "labels": ["finance"]},
]


@pytest.fixture
def sandbox(public_folder, install, request):
    return Sandbox(public_folder / request.node.name, install)


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    if problem := kafka.missing():
        missing(problem)
    with kafka.Broker(tmp_path_factory.mktemp("kafka")) as running:
        yield running


def pairs(lines):
    return dict(word.split("=", 1) for line in lines for word in shlex.split(line))


class Image:
    """The Dockerfile's last stage."""

    def __init__(self):
        stage = files.dockerfile()[-1]
        assert stage["USER"] == [f"{USER}:{USER}"]
        self.entrypoint, self.arguments = (json.loads(stage[k][0]) for k in ("ENTRYPOINT", "CMD"))
        self.environment, (self.directory,) = pairs(stage["ENV"]), stage["WORKDIR"]
        (setup,) = stage["RUN"]
        self.owned = setup.partition("install -d -o lmstream")[2].split()

    def launch(self, arguments, environment):
        return [*self.entrypoint, *arguments], self.environment | environment, self.directory


def assert_learns(client):
    assert client.post("/v1/feedback", json=FEEDBACK).status_code == 202
    eventually(lambda: client.post("/v1/classify", json={"text": "goal"}).json()["labels"])
    assert client.post("/v1/documents", json={"text": "bank"}).json()["labels"] == ["finance"]
    assert client.get("/").is_success
    assert client.get("/static/console.css").is_success


def assert_reads_kafka(client, broker, id):
    producer = Producer({"bootstrap.servers": broker.address})
    producer.produce("lmstream.documents", json.dumps({"id": id, "text": "goal"}))
    assert producer.flush(60) == 0
    eventually(lambda: client.get(f"/v1/documents/{id}").is_success)


def test_the_systemd_unit(sandbox):
    unit = files.unit()
    assert (unit["Type"], unit["ProtectSystem"], unit["PrivateTmp"]) == (
        ["notify"],
        ["strict"],
        ["yes"],
    )
    sandbox.allow_writing("/tmp")
    sandbox.allow_writing(f"/var/lib/{unit['StateDirectory'][0]}")
    sandbox.allow_writing(f"/var/cache/{unit['CacheDirectory'][0]}")
    sandbox.write("/etc/lmstream/lmstream.toml", files.UNIT.with_suffix(".toml").read_text())
    address = sandbox.path("/tmp/notify")
    environment = pairs(unit["Environment"]) | {"NOTIFY_SOCKET": str(address)}
    before, main = (
        (shlex.split(unit[key][0]), environment, unit["WorkingDirectory"][0])
        for key in ("ExecStartPre", "ExecStart")
    )
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(address))
        systemd.settimeout(int(unit["WatchdogSec"][0]))
        address.chmod(0o777)
        sandbox.finish(*before)
        with sandbox.serving(*main) as client:
            assert [systemd.recv(64), systemd.recv(64)] == [b"READY=1", b"WATCHDOG=1"]
            assert_learns(client)


def test_the_image_alone(sandbox):
    image = Image()
    for folder in image.owned:
        sandbox.allow_writing(folder)
    token = "a-token-for-the-test"
    launch = image.launch(image.arguments, {"LMSTREAM_HTTP__TOKEN": token})
    with sandbox.serving(*launch, token=token) as client:
        assert_learns(client)


def test_the_compose_file(sandbox, postgres, broker):
    services = files.compose()["services"]
    daemon = services["lmstream"]
    for folder in [*daemon["tmpfs"], *(volume["target"] for volume in daemon["volumes"])]:
        sandbox.allow_writing(folder)
    servers = {
        "LMSTREAM_DATABASE_URL": postgres.create_database(),
        "LMSTREAM_KAFKA__BOOTSTRAP_SERVERS": broker.address,
    }

    def launch(service):
        assert servers.keys() <= service["environment"].keys()
        return Image().launch(service["command"], service["environment"] | servers)

    for name in daemon["depends_on"]:
        sandbox.finish(*launch(services[name]))
    token = daemon["environment"]["LMSTREAM_HTTP__TOKEN"]
    with sandbox.serving(*launch(daemon), token=token) as client:
        assert_learns(client)
        assert_reads_kafka(client, broker, "from-compose")


def test_the_kubernetes_manifests(sandbox, postgres, broker):
    resources = files.manifests()
    job, pod = (resources[kind]["spec"]["template"]["spec"] for kind in ("Job", "Deployment"))
    (container,) = pod["containers"]
    assert job["volumes"] == pod["volumes"]
    assert job["containers"][0]["volumeMounts"] == container["volumeMounts"]
    secret = {"database-url": postgres.create_database(), "token": "a-token-for-the-test"}
    contents = {"configMap": resources["ConfigMap"]["data"], "secret": secret}
    volumes = {volume.pop("name"): next(iter(volume)) for volume in pod["volumes"]}
    for mount in container["volumeMounts"]:
        kind = volumes[mount["name"]]
        if kind == "emptyDir":
            sandbox.allow_writing(mount["mountPath"])
        for name, text in contents.get(kind, {}).items():
            sandbox.write(
                f"{mount['mountPath']}/{name}", text.replace("kafka:9092", broker.address)
            )

    def launch(container):
        environment = {variable["name"]: variable["value"] for variable in container["env"]}
        return Image().launch(container["args"], environment)

    command, *setting = launch(container)
    sandbox.finish(*launch(job["containers"][0]))
    sandbox.finish([command[0], "topics", "create"], *setting)
    with sandbox.serving(command, *setting, token=secret["token"]) as client:
        assert_learns(client)
        assert_reads_kafka(client, broker, "from-kubernetes")
        client.headers.clear()
        assert client.get("/v1/status").status_code == 401
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            assert client.get(container[probe]["httpGet"]["path"]).is_success
