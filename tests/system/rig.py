"""Real `lmstream` processes on one database and their own topics. Tests and benchmarks share it."""

import json
import os
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

import confluent_kafka
import httpx
import sqlalchemy
from confluent_kafka import TopicPartition
from prometheus_client.parser import text_string_to_metric_families

ROOT = Path(__file__).parents[2]
PROGRAM = (sys.executable, "-m", "lmstreamd")


def eventually(condition, seconds=90):
    """Wait until `condition()` is true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {seconds} s: {condition}")
        time.sleep(0.1)
    return value


class Replica:
    """One `lmstream run`."""

    def __init__(self, command, environment, log: Path):
        self.log = log
        with log.open("w") as output:
            self.process = subprocess.Popen(
                command, env=environment, cwd=log.parent, stdout=output, stderr=output
            )

    def events(self, name):
        lines = self.log.read_text().split("\n")[:-1]
        events = (json.loads(line) for line in lines if line.startswith("{"))
        return [event for event in events if event["event"] == name]

    def wait_for(self, name):
        def logged():
            ended = self.process.poll() is not None
            events = self.events(name)
            assert events or not ended, self.log.read_text()
            return events

        return eventually(logged)[-1]

    @property
    def url(self):
        return self.wait_for("listening")["url"]

    def get(self, path):
        return httpx.get(self.url + path, timeout=30, trust_env=False)

    def post(self, path, body):
        url = self.url + path
        answer = httpx.post(url, json=body, timeout=30, trust_env=False)
        return answer.raise_for_status().json()

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics").text)
            for sample in family.samples
            if sample.name == f"lmstream_{name}" and labels.items() <= sample.labels.items()
        )

    def stop(self):
        """SIGTERM. Gives the exit status."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Rig:
    """Settings are given as in the environment, without the prefix: `kafka__group_id="x"`."""

    def __init__(self, folder: Path, database_url, broker=None, partitions=3, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.database_url, self.broker = folder, database_url, broker
        self.replicas = []
        self.group = f"lmstream-{uuid.uuid4().hex[:8]}"
        self.topics = {
            kind: f"{self.group}.{kind}" for kind in ("documents", "feedback", "results")
        }
        self.settings = {"database_url": database_url, "http__port": 0}
        self._engine = sqlalchemy.create_engine(
            database_url.replace("postgresql://", "postgresql+psycopg://"), pool_pre_ping=True
        )
        if broker:
            if partitions:
                broker.create_topics(*self.topics.values(), partitions=partitions)
            self.settings |= {f"kafka__{kind}_topic": name for kind, name in self.topics.items()}
            self.settings |= {
                "kafka__bootstrap_servers": broker.address,
                "kafka__group_id": self.group,
                "kafka__consumer__session_timeout_ms": 6000,
                "kafka__consumer__heartbeat_interval_ms": 500,
            }
            self._client = {"bootstrap.servers": broker.address, "log_level": 0}
            self._client["reconnect.backoff.max.ms"] = 500
            self.producer = self.new_producer()
            self._observer = confluent_kafka.Consumer(self._client | {"group.id": self.group})
        self.settings |= settings

    def new_producer(self, **options):
        safe = {"enable.idempotence": True, "message.max.bytes": 20 * 2**20}
        return confluent_kafka.Producer(self._client | safe | options)

    def environment(self, **settings):
        ours = {
            f"LMSTREAM_{name.upper()}": str(x) for name, x in (self.settings | settings).items()
        }
        # Saboteurs and peers are modules of this tree, but run in the rig's folder.
        ours["PYTHONPATH"] = os.pathsep.join((str(ROOT), str(ROOT / "daemon")))
        return {n: x for n, x in os.environ.items() if not n.startswith("LMSTREAM_")} | ours

    def launch(self, *arguments, program=PROGRAM, environment=(), **settings):
        log = self.folder / f"replica-{len(self.replicas)}.log"
        variables = self.environment(**settings) | dict(environment)
        self.replicas.append(Replica([*program, "run", *arguments], variables, log))
        return self.replicas[-1]

    def start(self, *arguments, **options):
        """Launch a replica and wait until it is ready."""
        replica = self.launch(*arguments, **options)
        replica.wait_for("ready")
        return replica

    def command(self, *arguments, check=True, **settings):
        done = subprocess.run(
            [*PROGRAM, *map(str, arguments)],
            env=self.environment(**settings),
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def send(self, kind, *values, **options):
        """Produce JSON objects, keyed by their id, or raw values; then wait for the broker."""
        for value in values:
            keyed = {"key": value.get("id")} if isinstance(value, dict) else {}
            body = json.dumps(value) if isinstance(value, dict) else value
            self.producer.produce(self.topics[kind], body, **keyed | options)
        assert self.producer.flush(90) == 0

    def _partitions(self, kind):
        topic = self.topics[kind]
        found = self._observer.list_topics(topic, timeout=30).topics[topic]
        return [TopicPartition(topic, number) for number in found.partitions]

    def lag(self):
        """How many records the group has not committed."""
        partitions = self._partitions("documents") + self._partitions("feedback")
        return sum(
            self._observer.get_watermark_offsets(at, timeout=30)[1] - max(at.offset, 0)
            for at in self._observer.committed(partitions, timeout=30)
        )

    def drain(self, seconds=90):
        def drained():
            try:
                return self.lag() == 0
            except confluent_kafka.KafkaException:  # the broker has only just restarted
                return False

        assert self.producer.flush(seconds) == 0
        eventually(drained, seconds)

    def published(self):
        """Everything on the results topic, as (id, result or None), in order for each id."""
        consumer = confluent_kafka.Consumer(
            self._client | {"group.id": "audit", "enable.partition.eof": True}
        )
        partitions = self._partitions("results")
        consumer.assign([TopicPartition(at.topic, at.partition, 0) for at in partitions])
        found, ended = [], set()
        while len(ended) < len(partitions):
            for message in consumer.consume(10_000, timeout=0.1):
                if not message.error():
                    found.append((message.key().decode(), json.loads(message.value() or "null")))
                elif message.error().code() == confluent_kafka.KafkaError._PARTITION_EOF:
                    ended.add(message.partition())
        consumer.close()
        return found

    def connect(self):
        return self._engine.connect()

    def rows(self, sql, **parameters):
        with self.connect() as connection:
            return [tuple(row) for row in connection.execute(sqlalchemy.text(sql), parameters)]

    def value(self, sql, **parameters):
        rows = self.rows(sql, **parameters)
        return rows[0][0] if rows else None

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for replica in self.replicas:
            replica.kill()
        if self.broker:
            self._observer.close()
        self._engine.dispose()
