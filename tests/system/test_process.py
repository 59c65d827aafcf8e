"""One process, as an operator and systemd see it."""

import json
import socket

from tests.system.rig import Rig, eventually
from tests.system.samples import SPACE, SPORT, examples, label, train, wait_until_served


def test_http_alone_runs_the_whole_loop_and_logs_json(http_rig):
    replica = http_rig.start()
    replica.post("/v1/feedback", examples())
    wait_until_served(replica, SPORT, "sport")
    replica.post("/v1/documents", {"id": "d", "text": SPORT})
    assert label(http_rig, "d") == "sport"
    assert replica.metric("results_total", label="sport") == 2
    assert replica.metric("model_version") == http_rig.value("SELECT max(version) FROM models")
    assert replica.stop() == 0
    lines = [json.loads(line) for line in replica.log.read_text().splitlines()]
    assert {line["level"] for line in lines} == {"info"}
    assert lines[-1]["event"] == "stopped"


def test_retention_runs_at_start_and_a_corrupt_model_is_reported(http_rig):
    rig = http_rig
    train(rig)
    first = rig.start()
    first.post("/v1/documents", {"id": "d", "text": SPORT})
    first.post("/v1/feedback", {"id": "s", "text": SPACE, "labels": ["space"]})
    wait_until_served(first, SPACE, "space")
    assert first.stop() == 0
    with rig.connect() as connection, connection.begin():
        connection.exec_driver_sql("UPDATE model_parts SET bytes = x'00' WHERE version = 2")
    assert "version 2 does not load" in rig.command("doctor", check=False).stdout

    second = rig.start(retention__results_days=1e-6)
    assert (second.metric("model_version"), second.metric("model_load_failures_total")) == (1, 1)
    second.wait_for("expired")
    assert label(rig, "d") is None


def test_systemd_hears_ready_watchdog_and_stopping(http_rig):
    name = f"{http_rig.group}-notify"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("\0" + name)
        systemd.settimeout(60)
        replica = http_rig.launch(environment={"NOTIFY_SOCKET": f"@{name}"})
        assert [systemd.recv(64), systemd.recv(64)] == [b"READY=1", b"WATCHDOG=1"]
        assert replica.stop() == 0
        eventually(lambda: systemd.recv(64) == b"STOPPING=1")


def test_what_cannot_work_stops_start_up_with_its_name(http_rig):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        faults = {
            "http.port": {"http__port": taken.getsockname()[1]},
            "LMSTREAM_DATABSE_URL": {"databse_url": "sqlite:///other.db"},
            "kafka.consumer.fetch_maximum": {"kafka__consumer__fetch_maximum": 1},
        }
        for name, settings in faults.items():
            done = http_rig.command("run", check=False, **settings)
            assert (done.returncode, name in done.stderr) == (1, True), done.stderr
            assert "Traceback" not in done.stderr


def test_doctor_names_each_fault_and_its_remedy(tmp_path, postgres, broker):
    with Rig(tmp_path, postgres.create_database(), broker, partitions=0) as rig:
        done = rig.command("doctor", check=False)
        assert done.returncode == 1
        assert "lmstream db upgrade" in done.stdout
        assert done.stdout.count("lmstream topics create") == 3

        rig.command("db", "upgrade")
        waiting = rig.start()
        assert "lmstream topics create" in waiting.wait_for("outage, will retry")["cause"]
        assert rig.command("topics", "create", "--partitions", 2).stdout.count("created") == 3
        assert rig.command("topics", "create").stdout.count("already exists") == 3
        assert len(waiting.wait_for("partitions assigned")["partitions"]) == 4
        assert rig.command("doctor").stdout.count("2 partitions") == 3
