"""Opening kafka-python's clients with our settings, and naming the cause when that fails."""

import contextlib
import logging
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaConfigurationError, KafkaError
from kafka.net.compat import KafkaNetClient

from lmstream.errors import LmstreamError
from lmstreamd.settings import Kafka, SettingsError

_COMMON = {
    "client_id": "lmstream",
    "bootstrap_timeout_ms": 5000,
    "request_timeout_ms": 10_000,
    "reconnect_backoff_max_ms": 2000,
    "metadata_max_age_ms": 10_000,
    "metrics_enabled": False,
    "allow_auto_create_topics": False,
}
_DEFAULTS: dict[Any, dict[str, Any]] = {
    KafkaAdminClient: {},
    KafkaConsumer: {
        "auto_offset_reset": "earliest",
        "isolation_level": "read_committed",
        "session_timeout_ms": 20_000,
        "fetch_max_wait_ms": 200,
        "fetch_max_bytes": 8 * 2**20,
        "max_partition_fetch_bytes": 4 * 2**20,
    },
    # One request in flight keeps the order. Idempotence would add only failure states: results
    # are sent at least once anyway. Nothing waits out the linger, as every batch is flushed.
    KafkaProducer: {
        "acks": "all",
        "enable_idempotence": False,
        "max_in_flight_requests_per_connection": 1,
        "batch_size": 2**18,
        "linger_ms": 1000,
        "max_block_ms": 5000,
        "delivery_timeout_ms": 12_000,
    },
}


class KafkaUnavailableError(LmstreamError):
    """Kafka cannot be used just now. No record is at fault, so the work should be tried again."""


@contextlib.contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except (KafkaError, OSError) as error:
        raise KafkaUnavailableError(f"Kafka failed: {error}") from error


def check_options(settings: Kafka) -> None:
    """Refuse a pass-through option that is unknown, or that would break a guarantee."""
    consumer, producer = KafkaConsumer.DEFAULT_CONFIG, KafkaProducer.DEFAULT_CONFIG
    sections = {"client": consumer.keys() & producer, "consumer": consumer, "producer": producer}
    for section, known in sections.items():
        for name, value in _typed(getattr(settings, section)).items():
            if name not in known:
                raise SettingsError(
                    f"Unknown setting kafka.{section}.{name}: kafka-python has no such option."
                )
            if (name, value) in (("enable_auto_commit", True), ("acks", 0)):
                raise SettingsError(f"kafka.{section}.{name} = {value} could lose records.")


def _typed(options: Mapping[str, Any]) -> dict[str, Any]:
    """The environment holds only text, but kafka-python wants real numbers and booleans."""
    typed = dict(options)
    for name, value in options.items():
        if isinstance(value, str) and not name.endswith(("_id", "name", "password", "_rack")):
            with contextlib.suppress(msgspec.ValidationError):
                typed[name] = msgspec.convert(value, int | float | bool, strict=False)
    return typed


def _options(kind: Any, settings: Kafka) -> dict[str, Any]:
    shared = {
        **_COMMON,
        "bootstrap_servers": [at.strip() for at in (settings.bootstrap_servers or "").split(",")],
        "security_protocol": settings.security_protocol,
        "sasl_mechanism": settings.sasl_mechanism,
        "sasl_plain_username": settings.sasl_username,
        "sasl_plain_password": settings.sasl_password and settings.sasl_password.get_secret_value(),
        "ssl_cafile": settings.ssl_cafile,
        "ssl_certfile": settings.ssl_certfile,
        "ssl_keyfile": settings.ssl_keyfile,
        "ssl_password": settings.ssl_password and settings.ssl_password.get_secret_value(),
        **_typed(settings.client),
    }
    options = {name: value for name, value in shared.items() if name in kind.DEFAULT_CONFIG}
    options |= _DEFAULTS[kind]
    if kind is KafkaConsumer:
        options |= {"group_id": settings.group_id, "max_poll_records": settings.batch_records}
        return options | _typed(settings.consumer) | {"enable_auto_commit": False}
    return options | _typed(settings.producer) if kind is KafkaProducer else options


def connect(kind: Any, settings: Kafka) -> Any:
    """Open a KafkaConsumer, KafkaProducer or KafkaAdminClient."""
    with contextlib.ExitStack() as on_failure, _Complaints() as complaints:
        # A constructor that fails would leave its I/O thread and sockets behind.
        def network(**options: Any) -> Any:
            client = KafkaNetClient(**options)
            on_failure.callback(client.close)
            return client

        try:
            client = kind(**_options(kind, settings), kafka_client=network)
        except (KafkaConfigurationError, TypeError, ValueError) as error:
            raise SettingsError(f"Wrong settings in [kafka]: {error}") from None
        except (KafkaError, OSError) as error:
            raise KafkaUnavailableError(
                f"Cannot connect to Kafka at {settings.bootstrap_servers}: "
                f"{complaints.first or error}"
            ) from error
        on_failure.pop_all()
        return client


class _Complaints(logging.Handler):
    """kafka-python raises a bare timeout; the cause, such as a bad certificate, is only logged."""

    first: BaseException | None = None

    def emit(self, record: logging.LogRecord) -> None:
        for argument in record.args or ():
            if isinstance(argument, BaseException):
                self.first = self.first or argument

    def __enter__(self) -> "_Complaints":
        logging.getLogger("kafka.net.manager").addHandler(self)
        return self

    def __exit__(self, *exception: object) -> None:
        logging.getLogger("kafka.net.manager").removeHandler(self)
