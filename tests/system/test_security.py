"""TLS, mutual TLS and SASL, against a real broker."""

import shutil
import subprocess
from pathlib import Path

import pytest
from confluent_kafka.admin import ScramCredentialInfo, ScramMechanism, UserScramCredentialUpsertion

from lmstreamd.checkup import check_up
from lmstreamd.settings import Settings
from tests.servers import kafka, missing
from tests.system.rig import Rig
from tests.system.samples import count, documents

PASSWORD = "correct-horse-battery"
LOGIN = {"sasl_username": "reader", "sasl_password": PASSWORD}
TRUST = {"ssl_cafile": "broker.crt"}
IDENTITY = {"ssl_certfile": "client.crt", "ssl_keyfile": "client.key", "ssl_password": PASSWORD}
LISTENERS = {"TLS": "SSL", "MUTUAL": "SSL", "SASL": "SASL_PLAINTEXT", "BOTH": "SASL_SSL"}


def make_certificate(folder, name, *key_options):
    subject = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", f"{name}.key", "-out", f"{name}.crt"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", *key_options]
    command = ["openssl", "req", "-x509", "-days", "2", *key, *subject, *files]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    if not shutil.which("openssl"):
        missing("TLS tests need openssl: apt install openssl")
    folder = tmp_path_factory.mktemp("certificates")
    make_certificate(folder, "broker", "-nodes")
    make_certificate(folder, "client", "-passout", f"pass:{PASSWORD}")
    parts = [(folder / name).read_text() for name in ("broker.key", "broker.crt")]
    (folder / "broker.pem").write_text("".join(parts))
    return folder


@pytest.fixture(scope="module")
def secure(certificates):
    if problem := kafka.missing():
        missing(problem)
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": certificates / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificates / "client.crt",
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
    }
    modules = "org.apache.kafka.common.security"
    scram = f"{modules}.scram.ScramLoginModule required;"
    plain = f'{modules}.plain.PlainLoginModule required user_reader="{PASSWORD}";'
    for listener in ("sasl", "both"):
        for mechanism, module in {
            "plain": plain,
            "scram-sha-256": scram,
            "scram-sha-512": scram,
        }.items():
            properties[f"listener.name.{listener}.{mechanism}.sasl.jaas.config"] = module
    with kafka.Broker(certificates / "kafka", None, LISTENERS, properties) as broker:
        admin = broker.admin()
        for mechanism in (ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512):
            info = ScramCredentialInfo(mechanism, 4096)
            user = UserScramCredentialUpsertion("reader", info, PASSWORD.encode())
            admin.alter_user_scram_credentials([user])["reader"].result()
        broker.create_topics("lmstream.documents", "lmstream.feedback", "lmstream.results")
        yield broker


@pytest.fixture
def connection(secure, certificates):
    def settings(listener, options):
        files = {name: certificates / x for name, x in options.items() if name.endswith("file")}
        address = f"127.0.0.1:{secure.ports[listener]}"
        return (
            {"bootstrap_servers": address, "security_protocol": LISTENERS[listener]}
            | options
            | files
        )

    return settings


@pytest.mark.parametrize(
    ("listener", "options"),
    [
        ("TLS", TRUST),
        ("MUTUAL", TRUST | IDENTITY),
        ("SASL", LOGIN | {"sasl_mechanism": "SCRAM-SHA-256"}),
        ("BOTH", TRUST | LOGIN | {"sasl_mechanism": "SCRAM-SHA-512"}),
        ("BOTH", TRUST | LOGIN),
    ],
    ids=["tls", "mutual-tls", "scram-256", "scram-512-tls", "plain-tls"],
)
def test_records_flow_and_no_secret_is_logged(
    tmp_path, sqlite_url, secure, connection, listener, options
):
    settings = {f"kafka__{name}": x for name, x in connection(listener, options).items()}
    for name in [name for name in settings if name.endswith("password")]:
        settings[f"{name}_file"] = tmp_path / name
        Path(tmp_path, name).write_text(settings.pop(name) + "\n")
    with Rig(tmp_path, sqlite_url, secure, log__level="debug", **settings) as rig:
        replica = rig.launch()
        rig.send("documents", *documents(5))
        rig.drain()
        assert count(rig) == len(rig.published()) == 5
        assert PASSWORD not in replica.log.read_text()


@pytest.mark.parametrize(
    ("listener", "options", "remedy"),
    [
        ("TLS", {}, "kafka.ssl_cafile"),
        ("MUTUAL", TRUST, "kafka.ssl_certfile"),
        ("SASL", LOGIN | {"sasl_password": "wrong-horse"}, "kafka.sasl_password"),
        ("TLS", {"security_protocol": "PLAINTEXT"}, "kafka.security_protocol"),
    ],
    ids=["untrusted", "no-certificate", "wrong-password", "no-tls"],
)
def test_doctor_says_why_the_broker_refuses(sqlite_url, connection, listener, options, remedy):
    section = connection(listener, options) | {"client": {"bootstrap_timeout_ms": 2000}}
    *_, finding = check_up(Settings(database_url=sqlite_url, kafka=section))
    assert (finding.verdict, finding.subject) == ("FAIL", "broker")
    assert remedy in finding.remedy, finding
    assert "horse" not in finding.fact
