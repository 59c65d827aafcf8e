"""`python -m benchmarks.stream [news] [pages] [learning]` prints its figures as Markdown tables.

The figures are also kept as `stream-PART` under .cache/benchmarks.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.record import remember, table
from benchmarks.stream import latency, throughput
from benchmarks.stream.stage import Stage, news, pages
from lmstreamd import logs
from tests.servers.kafka import Broker
from tests.servers.postgres import Postgres

NO_TOPIC = {"kafka__results_topic": ""}
RATES = {
    "per_cpu_second": "documents per CPU second",
    "per_second": "per second",
    "peak_megabytes": "peak MB",
    "postgres_cpu_microseconds": "PostgreSQL CPU µs each",
    "broker_cpu_microseconds": "broker CPU µs each",
    "stored_bytes": "stored bytes each",
}


def measure_news(stage: Stage, scale: int) -> dict:
    messages = news(scale)
    return {
        "lmstream, to SQL alone like the peers": throughput.lmstream(stage, messages, **NO_TOPIC),
        "lmstream, also to the results topic": throughput.lmstream(stage, messages),
        "hand-tuned loop + fastText": throughput.peer(stage, "loop", messages),
        "Quix Streams + fastText": throughput.peer(stage, "quix", messages),
    }


def measure_pages(stage: Stage, scale: int) -> dict:
    messages = pages(2 * scale)
    return {
        "lmstream": throughput.lmstream(stage, messages, throughput.HTML),
        "decoding and extracting alone": throughput.extraction_alone(messages),
    }


def measure_learning(stage: Stage, scale: int) -> dict:
    return latency.while_learning(stage, news(3 * scale), seconds=5 * scale)


def rates(title: str, systems: dict) -> str:
    ours = [found["per_cpu_second"] for name, found in systems.items() if "lmstream" in name]
    rows = []
    for name, found in systems.items():
        ratios = [f"{rate / found['per_cpu_second']:.2f}x" for rate in ours]
        figures = [f"{found[key]:,.0f}" if key in found else "" for key in RATES]
        rows.append([name, *figures, "" if "lmstream" in name else ", ".join(ratios)])
    return table([title, *RATES.values(), "lmstream's rows against it, by CPU"], rows)


def waits(title: str, figures: dict) -> str:
    names = {
        "quiet": "produce to visible row",
        "rebuilding": "the same while rebuilds and swaps run",
        "swap": "longest pause in scoring during a swap",
    }
    keys = ("median_ms", "p99_ms", "longest_ms")
    rows = [
        [name, *(f"{figures[part][key]:.1f}" for key in keys), figures[part].get("models", 0)]
        for part, name in names.items()
    ]
    busy = figures["throughput"]
    return (
        f"{table([title, 'median ms', '99th percentile', 'longest', 'models'], rows)}\n\n"
        f"While it built and swapped {busy['models']} models, one process stored "
        f"{busy['per_second']:,.0f} documents a second, and peaked at "
        f"{busy['peak_megabytes']:,.0f} MB."
    )


PARTS = {
    "news": (measure_news, rates),
    "pages": (measure_pages, rates),
    "learning": (measure_learning, waits),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; default: all")
    parser.add_argument("--scale", type=int, default=10, help="passes over the test set")
    arguments = parser.parse_args()
    logs.configure(sys.stderr, "warning")
    parts = {name: PARTS[name] for name in arguments.parts or PARTS}
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(Path(folder, "kafka")) as broker,
        Postgres(durable=True) as postgres,
    ):
        stage = Stage(Path(folder), broker, postgres)
        stage.learn()
        for name, (measure, show) in parts.items():
            figures = remember(
                f"stream-{name}", partial(measure, stage, arguments.scale), again=True
            )
            print(show(name, figures), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
