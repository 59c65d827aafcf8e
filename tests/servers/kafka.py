"""A real Apache Kafka broker on loopback, in KRaft mode, from Apache's jars on Maven Central.

`python -m tests.servers.kafka` runs one on port 9092 until Ctrl-C.
"""

import argparse
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from confluent_kafka.admin import AdminClient, NewTopic

VERSION = "4.1.1"
JARS = Path(
    os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "lmstream", f"kafka-{VERSION}"
)
JAVA = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
CLUSTER_ID = "bG1zdHJlYW0tY2x1c3Rlcg"
POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>lmstream</groupId><artifactId>broker</artifactId><version>1</version><dependencies>
<dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
<version>{VERSION}</version></dependency>
<dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId>
<version>1.7.36</version></dependency></dependencies></project>"""


def missing() -> str | None:
    """What to install, if a broker cannot run here."""
    if shutil.which("java") and (JARS.exists() or shutil.which("mvn")):
        return None
    return "Kafka needs Java 17 or newer and Maven: apt install default-jre-headless maven"


def fetch() -> None:
    if JARS.exists():
        return
    JARS.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=JARS.parent) as folder:
        Path(folder, "pom.xml").write_text(POM)
        goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=jars"]
        subprocess.run(["mvn", "--quiet", "--batch-mode", *goal], cwd=folder, check=True)
        Path(folder, "jars").rename(JARS)


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


class Broker:
    """One node that is both broker and controller. Its data survives `stop` and `start`.

    `listeners` maps further listeners' names to their protocols; `properties` configures them.
    """

    def __init__(self, folder: Path, port=None, listeners=None, properties=None):
        protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
        self.ports = dict(zip(protocols, free_ports(len(protocols)), strict=True))
        self.ports["PLAINTEXT"] = port or self.ports["PLAINTEXT"]
        self.address = f"127.0.0.1:{self.ports['PLAINTEXT']}"
        self._log = folder / "kafka.log"
        self._config = folder / "server.properties"
        self._process = None
        config = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@127.0.0.1:{self.ports['CONTROLLER']}",
            "controller.listener.names": "CONTROLLER",
            "listeners": ",".join(f"{name}://127.0.0.1:{at}" for name, at in self.ports.items()),
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "log.dirs": folder / "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 4000,
            "message.max.bytes": 20 * 2**20,
            "log.cleaner.dedupe.buffer.size": 8 * 2**20,
            **(properties or {}),
        }
        folder.mkdir(parents=True, exist_ok=True)
        self._config.write_text("".join(f"{name}={value}\n" for name, value in config.items()))
        fetch()
        if self._java("kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c").wait():
            raise RuntimeError(f"Kafka could not format its storage:\n{self._log.read_text()}")

    def _java(self, *arguments):
        with self._log.open("a") as log:
            command = [*JAVA, "-cp", f"{JARS}/*", *arguments, self._config]
            return subprocess.Popen(command, stdout=log, stderr=log)

    def start(self) -> None:
        starts = self._log.read_text().count("Kafka Server started")
        self._process = self._java("kafka.Kafka")
        deadline = time.monotonic() + 180
        while self._log.read_text().count("Kafka Server started") == starts:
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"Kafka did not start:\n{self._log.read_text()[-4000:]}")
            time.sleep(0.1)

    @property
    def pid(self) -> int:
        return self._process.pid

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def admin(self) -> AdminClient:
        return AdminClient({"bootstrap.servers": self.address, "log_level": 0})

    def create_topics(self, *names: str, partitions: int = 3) -> None:
        admin = self.admin()
        for creation in admin.create_topics([NewTopic(n, partitions, 1) for n in names]).values():
            creation.result()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--fetch", action="store_true", help="only download the jars")
    arguments = parser.parse_args()
    if problem := missing():
        raise SystemExit(problem)
    fetch()
    if arguments.fetch:
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        tempfile.TemporaryDirectory() as folder,
        Broker(Path(folder), arguments.port) as broker,
    ):
        broker.create_topics("lmstream.documents", "lmstream.feedback", "lmstream.results")
        print(f"Kafka {VERSION} is listening on {broker.address}, with lmstream's three topics.")
        print("Ctrl-C stops it and deletes its data.", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
