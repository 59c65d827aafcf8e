"""The peers' workers: `python -m benchmarks.stream.peers quix|loop MODEL run`.

Both read their addresses from lmstream's own variables, and store what lmstream stores of a
document: the columns of `results`, the five likeliest classes, the text and its hash.
"""

import os
import sys
from datetime import UTC, datetime
from hashlib import sha256
from urllib.parse import urlsplit

import fasttext
import msgspec

from benchmarks.peer_tokens import tokens

PREFIX = "__label__"
COLUMNS = {
    "id": "text PRIMARY KEY",
    "url": "text",
    "title": "text",
    "label": "text",
    "probability": "float8",
    "source": "text",
    "predicted_label": "text",
    "reason": "text",
    "model_version": "integer",
    "classified_at": "timestamptz",
    "metadata": "text",
    "probabilities": "text",
    "content_hash": "text",
    "text": "text COMPRESSION lz4",
}
TABLE = f"CREATE TABLE peer_results ({', '.join(map(' '.join, COLUMNS.items()))})"
BATCH = 5000


def setting(name: str) -> str:
    return os.environ[f"LMSTREAM_{name}"]


def rows(model, documents: list[dict]) -> list[tuple]:
    now, made = datetime.now(UTC), []
    answers = model.predict([tokens(document["text"]) for document in documents], k=5)
    for document, names, scores in zip(documents, *answers, strict=True):
        labels, scores = [name[len(PREFIX) :] for name in names], scores.tolist()
        likeliest = msgspec.json.encode(dict(zip(labels, scores, strict=True))).decode()
        text, get = document["text"], document.get
        head = (document["id"], get("url"), get("title"), labels[0], scores[0], "model", labels[0])
        digest = sha256(text.encode()).hexdigest()[:32]
        made.append((*head, None, 1, now, get("metadata"), likeliest, digest, text))
    return made


def quix(model) -> None:
    """Quix Streams with its own PostgreSQL sink."""
    from quixstreams import Application
    from quixstreams.sinks.community.postgresql import PostgreSQLSink

    url = urlsplit(setting("DATABASE_URL"))
    sink = PostgreSQLSink(
        *(url.hostname, url.port, url.path[1:], url.username, "", "peer_results"),
        schema_auto_update=False,
        primary_key_columns=["id"],
        upsert_on_primary_key=True,
        include_metadata=False,
    )
    app = Application(
        broker_address=setting("KAFKA__BOOTSTRAP_SERVERS"),
        consumer_group=setting("KAFKA__GROUP_ID"),
        auto_offset_reset="earliest",
        commit_every=BATCH,
        commit_interval=1,
        loglevel="WARNING",
    )
    frame = app.dataframe(app.topic(setting("KAFKA__DOCUMENTS_TOPIC")))
    frame.apply(lambda value: dict(zip(COLUMNS, rows(model, [value])[0], strict=True))).sink(sink)
    app.run()


def loop(model) -> None:
    """confluent-kafka batches, fastText on whole batches, COPY and one upsert, then offsets."""
    import confluent_kafka
    import psycopg

    consumer = confluent_kafka.Consumer(
        {
            "bootstrap.servers": setting("KAFKA__BOOTSTRAP_SERVERS"),
            "group.id": setting("KAFKA__GROUP_ID"),
            "auto.offset.reset": "earliest",
            "enable.auto.commit": False,
            "fetch.queue.backoff.ms": 10,
        }
    )
    consumer.subscribe([setting("KAFKA__DOCUMENTS_TOPIC")])
    connection = psycopg.connect(setting("DATABASE_URL"))
    connection.execute("CREATE TEMP TABLE arrived (LIKE peer_results) ON COMMIT DELETE ROWS")
    changes = ", ".join(f"{name} = excluded.{name}" for name in list(COLUMNS)[1:])
    upsert = f"INSERT INTO peer_results TABLE arrived ON CONFLICT (id) DO UPDATE SET {changes}"
    while True:
        if not (messages := consumer.consume(BATCH, timeout=0.1)):
            continue
        documents = [msgspec.json.decode(message.value()) for message in messages]
        with connection.cursor().copy("COPY arrived FROM STDIN") as copy:
            for row in {row[0]: row for row in rows(model, documents)}.values():
                copy.write_row(row)
        connection.execute(upsert)
        connection.commit()
        consumer.commit(asynchronous=False)


if __name__ == "__main__":
    {"quix": quix, "loop": loop}[sys.argv[1]](fasttext.load_model(sys.argv[2]))
