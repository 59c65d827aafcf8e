"""What `lmstream doctor` checks."""

from collections.abc import Iterator
from contextlib import closing
from typing import Literal, NamedTuple

from lmstreamd.kafka.clients import KafkaUnavailableError, check_options
from lmstreamd.kafka.topics import count_partitions
from lmstreamd.learning.served import Served
from lmstreamd.settings import Settings
from lmstreamd.store import Store
from lmstreamd.store.errors import SchemaError, UnavailableError

_KAFKA_REMEDIES = {
    "certificate verify": "Set kafka.ssl_cafile to the broker's authority, and use its own name.",
    "certificate": "The broker wants another kafka.ssl_certfile and kafka.ssl_keyfile.",
    "sasl": "Check kafka.sasl_mechanism, kafka.sasl_username and kafka.sasl_password.",
    "authorization": "Allow this user to describe, read and write the topics, and read the group.",
    # A broker that refuses a client may hang up before its reason has been read.
    "disconnected": (
        "Check kafka.security_protocol, then kafka.sasl_username and kafka.sasl_password, "
        "or kafka.ssl_certfile."
    ),
    "": "Check that the broker runs, and kafka.bootstrap_servers and kafka.security_protocol.",
}


class Finding(NamedTuple):
    verdict: Literal["ok", "note", "FAIL"]
    subject: str
    fact: str
    remedy: str = ""


def check_up(settings: Settings) -> Iterator[Finding]:
    check_options(settings.kafka)
    yield Finding("ok", "settings", "valid")
    with closing(Store(settings.database_url.get_secret_value())) as store:
        try:
            yield from _check_store(store)
        except UnavailableError as error:
            remedy = "Check that the server runs, and the host, user and password in database_url."
            yield Finding("FAIL", "database", str(error), remedy)
        except SchemaError as error:
            yield Finding("FAIL", "schema", str(error))
    yield from _check_kafka(settings)


def _check_store(store: Store) -> Iterator[Finding]:
    store.check()
    yield Finding("ok", "database", store.database.name)
    yield Finding("ok", "schema", "up to date")
    status, served = store.status(), Served(store)
    served.swap()
    if status.model_version is None:
        yield Finding("note", "model", "none yet", "Send feedback, or run `lmstream learn FILE`.")
    elif served.current and served.current.number >= status.model_version:
        yield Finding("ok", "model", f"version {status.model_version}")
    else:
        remedy = "Upgrade lmstream, or run `lmstream models rollback`."
        yield Finding("FAIL", "model", f"version {status.model_version} does not load", remedy)
    if status.pinned:
        yield Finding(
            "note", "model", "pinned, so it does not learn", "Run `lmstream models unpin`."
        )
    if status.build_error:
        yield Finding("note", "learner", f"its last build failed: {status.build_error}")
    if status.pending_feedback and not status.learner:
        fact = f"none runs, and {status.pending_feedback:,} feedback events wait"
        yield Finding("note", "learner", fact, "Run `lmstream run` with the role all or learner.")
    if status.dead_letters:
        fact = f"{status.dead_letters:,} refused records"
        yield Finding("note", "dead letters", fact, "See `lmstream dead-letters list`.")


def _check_kafka(settings: Settings) -> Iterator[Finding]:
    kafka = settings.kafka
    if not kafka.bootstrap_servers:
        yield Finding("ok", "broker", "none configured, so input comes over HTTP alone")
        return
    try:
        partitions = count_partitions(kafka)
    except KafkaUnavailableError as error:
        remedy = next(text for sign, text in _KAFKA_REMEDIES.items() if sign in str(error).lower())
        yield Finding("FAIL", "broker", str(error), remedy)
        return
    yield Finding("ok", "broker", f"{kafka.bootstrap_servers} ({kafka.security_protocol})")
    for name, count in partitions.items():
        if not count:
            yield Finding("FAIL", name, "no such topic", "Run `lmstream topics create`.")
        elif name == kafka.documents_topic and count < settings.workers:
            fact = f"{count} partitions for {settings.workers} workers"
            yield Finding("note", name, fact, "Add partitions, or some workers will idle.")
        else:
            yield Finding("ok", name, f"{count} partitions")
