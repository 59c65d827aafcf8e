"""Documents a second, by the wall clock and by the worker's CPU time."""

import contextlib
import sys
import time
from pathlib import Path

import psutil

from benchmarks.stream.stage import Message, Stage, fasttext_model
from lmstreamd.formats.records import Decoder

HTML = [("content-type", b"text/html")]


def lmstream(stage: Stage, messages: list[Message], headers=None, **settings) -> dict:
    with stage.rig(**settings) as rig:
        return measure(stage, rig, rig.start("--role", "worker"), messages, headers=headers)


def peer(stage: Stage, name: str, messages: list[Message]) -> dict:
    from benchmarks.stream.peers import TABLE

    program = (sys.executable, "-m", "benchmarks.stream.peers", name, str(fasttext_model()))
    with stage.rig() as rig:
        with rig.connect() as connection, connection.begin():
            connection.exec_driver_sql(TABLE)
        worker = rig.launch(program=program)
        return measure(stage, rig, worker, messages, "peer_results")


def extraction_alone(messages: list[Message]) -> dict:
    decoder, wall, cpu = Decoder(), time.perf_counter(), time.thread_time()
    for key, value in messages:
        decoder.document(value, key.encode(), HTML)
    return {
        "per_second": len(messages) / (time.perf_counter() - wall),
        "per_cpu_second": len(messages) / (time.thread_time() - cpu),
    }


def measure(
    stage: Stage, rig, worker, messages: list[Message], table="results", headers=None
) -> dict:
    """The first twentieth warms the worker up. The clock stops when all offsets are committed."""

    def work_through(some):
        for key, value in some:
            while len(rig.producer) > 500:
                rig.producer.poll(0.005)
            rig.producer.produce(rig.topics["documents"], value, key, headers=headers)
        rig.drain(600)

    warm, rows = len(messages) // 20, rig.value(f"SELECT count(*) FROM {table}")
    work_through(messages[:warm])
    pids = (worker.process.pid, stage.postgres.process.pid, stage.broker.pid)
    started, before = time.perf_counter(), [cpu_seconds(pid) for pid in pids]
    work_through(messages[warm:])
    wall = time.perf_counter() - started
    cpu, database, broker = (cpu_seconds(pid) - at for pid, at in zip(pids, before, strict=True))
    assert rig.value(f"SELECT count(*) FROM {table} WHERE label IS NOT NULL") > 0.9 * len(messages)
    assert rig.value(f"SELECT count(*) FROM {table}") == rows + len(messages)
    count = len(messages) - warm
    stored = "documents" if table == "results" else table
    return {
        "per_second": count / wall,
        "per_cpu_second": count / cpu,
        "peak_megabytes": peak_megabytes(worker.process.pid),
        "postgres_cpu_microseconds": 1e6 * database / count,
        "broker_cpu_microseconds": 1e6 * broker / count,
        "stored_bytes": rig.value(f"SELECT pg_total_relation_size('{stored}')") / len(messages),
    }


def cpu_seconds(pid: int) -> float:
    """Of a process and its children, living or ended."""
    parent, total = psutil.Process(pid), 0.0
    for process in (parent, *parent.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
