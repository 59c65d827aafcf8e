"""Every setting, from `lmstream.toml` overridden by the environment."""

import dataclasses
import difflib
import json
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic_settings as sources
from pydantic import (
    Field,
    FilePath,
    PositiveInt,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from lmstream.errors import LmstreamError
from lmstream.options import Options
from lmstreamd.formats.mapping import FieldMapping
from lmstreamd.section import Section

DEFAULT_FILE = Path("lmstream.toml")
PREFIX = "LMSTREAM_"
# Not settings: our own pointers, and what Kubernetes sets for a Service named lmstream.
_OTHER_VARIABLES = re.compile(
    r"LMSTREAM_(CONFIG|CORPORA|TEST_\w+)=.*|\w+_SERVICE_(HOST|PORT\w*)=.*"
    r"|\w+_PORT_\d+_(TCP|UDP)\w*=.*|\w+_PORT=(tcp|udp)://.*"
)

Topic = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]
Duration = Annotated[float, Field(gt=0, le=100_000)]
Secret = Annotated[SecretStr, Field(min_length=1)]


class SettingsError(LmstreamError):
    """A setting is misspelt, out of range, or cannot go with another."""


class Http(Section):
    host: str = "127.0.0.1"
    """The address to listen on. Any but loopback needs a token."""
    port: int = Field(default=8460, ge=0, le=65535)
    """The port to listen on. 0 picks a free one, which the log names."""
    token: Secret | None = None
    """The token that the API and the console ask for."""
    token_file: Path | None = None
    """A file that holds the token."""
    allowed_hosts: list[str] = Field(default=[])
    """Further names that the Host header may hold, such as a proxy's."""
    allowed_origins: list[str] = Field(default=[])
    """Further origins whose pages may send requests."""
    max_body_bytes: PositiveInt = 32 * 2**20
    """The largest request body."""


class Kafka(Section):
    bootstrap_servers: str | None = None
    """Brokers as `host:port`, separated by commas. Unset: input comes over HTTP alone."""
    group_id: str = Field(default="lmstream", min_length=1)
    """The consumer group, shared by all replicas."""
    documents_topic: Topic = "lmstream.documents"
    """The topic that documents are read from."""
    feedback_topic: Topic = "lmstream.feedback"
    """The topic that feedback is read from."""
    results_topic: Topic | Literal[""] = "lmstream.results"
    """The topic that results are written to. Empty: results go to SQL alone."""
    batch_records: int = Field(default=5000, ge=1, le=100_000)
    """The most records in one SQL transaction."""
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    """`PLAINTEXT`, `SSL`, `SASL_PLAINTEXT` or `SASL_SSL`."""
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    """`PLAIN`, `SCRAM-SHA-256` or `SCRAM-SHA-512`."""
    sasl_username: str | None = None
    """The SASL user."""
    sasl_password: Secret | None = None
    """The SASL password."""
    sasl_password_file: Path | None = None
    """A file that holds the SASL password."""
    ssl_cafile: FilePath | None = None
    """The authorities to trust, as PEM. Unset: the system's."""
    ssl_certfile: FilePath | None = None
    """The client's certificate for mutual TLS, as PEM."""
    ssl_keyfile: FilePath | None = None
    """The client's private key, as PEM."""
    ssl_password: Secret | None = None
    """The password of the private key."""
    ssl_password_file: Path | None = None
    """A file that holds the password of the private key."""
    client: dict[str, Any] = Field(default={}, repr=False)
    """kafka-python options for every client."""
    consumer: dict[str, Any] = Field(default={}, repr=False)
    """kafka-python options for the consumer."""
    producer: dict[str, Any] = Field(default={}, repr=False)
    """kafka-python options for the producer."""

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if len({self.documents_topic, self.feedback_topic, self.results_topic}) < 3:
            raise ValueError("documents_topic, feedback_topic and results_topic must differ")
        uses_sasl = self.security_protocol.startswith("SASL")
        if uses_sasl and not (self.sasl_username and self.sasl_password):
            raise ValueError(f"{self.security_protocol} needs sasl_username and sasl_password")
        if self.sasl_password and not uses_sasl:
            raise ValueError("sasl_password needs security_protocol SASL_SSL or SASL_PLAINTEXT")
        if (self.ssl_cafile or self.ssl_certfile) and not self.security_protocol.endswith("SSL"):
            raise ValueError("ssl_cafile and ssl_certfile need security_protocol SSL or SASL_SSL")
        return self


class Learning(Section):
    learn_seconds: Duration = 1
    """How often the learner folds pending feedback and considers a rebuild."""
    swap_seconds: Duration = 1
    """How often each process looks for a new model."""
    lease_seconds: float = Field(default=15, ge=1, le=3600)
    """How long a silent learner keeps its lease before another process takes over."""
    feedback_wait_hours: Duration = 24
    """How long feedback without text waits for its document before it expires."""


class Retention(Section):
    text_days: Duration = 30
    """How long the text of an unlabelled document is kept."""
    results_days: Duration | None = None
    """How long a result is kept. Unset: for ever."""
    dead_letter_days: Duration = 30
    """How long a dead letter is kept."""
    models: PositiveInt = 20
    """How many recent models are kept, besides the current and the pinned one."""


class Log(Section):
    level: Literal["debug", "info", "warning", "error"] = "info"
    """`debug`, `info`, `warning` or `error`."""
    format: Literal["auto", "json", "text"] = "auto"
    """`json`, `text`, or `auto`: text on a terminal, JSON in a pipe."""


class Settings(Section):
    database_url: Secret = SecretStr("sqlite:///lmstream.db")
    """`sqlite:///FILE` or `postgresql://USER:PASSWORD@HOST/NAME`. Must be given with Kafka."""
    database_url_file: Path | None = None
    """A file that holds the database URL."""
    role: Literal["all", "worker", "learner"] = "all"
    """`worker` never learns, `learner` never reads Kafka, `all` does both."""
    workers: int = Field(default=1, ge=1, le=256)
    """How many processes read Kafka."""
    stuck_seconds: Duration = 120
    """How long a loop may stand still before liveness fails."""
    http: Http = Http()
    kafka: Kafka = Kafka()
    fields: FieldMapping = FieldMapping()
    model: Options = Options()
    learning: Learning = Learning()
    retention: Retention = Retention()
    log: Log = Log()

    @property
    def reads_kafka(self) -> bool:
        return bool(self.kafka.bootstrap_servers) and self.role != "learner"

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.workers > 1 and not self.reads_kafka:
            raise ValueError("workers above 1 needs kafka.bootstrap_servers and a role that reads")
        if self.kafka.bootstrap_servers and "database_url" not in self.model_fields_set:
            raise ValueError(
                "database_url must be given when Kafka is configured, "
                "or each replica would keep a SQLite file of its own"
            )
        return self

    @classmethod
    def load(cls, path: Path | None = None, **overrides: Any) -> Self:
        """Read `path` (default: `lmstream.toml`, if any), the environment, then `overrides`."""
        if path is not None and not path.is_file():
            raise SettingsError(f"There is no settings file at {path}.")
        path = path or DEFAULT_FILE
        _check_variables()

        class Loaded(cls, sources.BaseSettings):  # type: ignore[valid-type, misc]
            model_config = sources.SettingsConfigDict(env_prefix=PREFIX, env_nested_delimiter="__")

            @classmethod
            def settings_customise_sources(cls, *_: Any, **given: Any) -> tuple[Any, ...]:
                file = sources.TomlConfigSettingsSource(cls, path)
                return given["init_settings"], given["env_settings"], file

        try:
            return Loaded(**overrides)
        except ValidationError as error:
            raise SettingsError("\n".join(map(_explain, error.errors()))) from None
        except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
            raise SettingsError(f"{path} cannot be read: {error}") from None


def describe(section: type[Section] = Settings) -> Iterator[tuple[str, Any, str]]:
    """Yield the dotted name, default and description of every setting."""
    for name, field in section.model_fields.items():
        if isinstance(field.default, Section):
            for inner, default, description in describe(type(field.default)):
                yield f"{name}.{inner}", default, description
        elif dataclasses.is_dataclass(field.default):
            for option in dataclasses.fields(field.default):
                yield f"{name}.{option.name}", option.default, option.metadata["help"]
        else:
            yield name, field.default, field.description or ""


def _variable(name: str) -> str:
    return PREFIX + name.upper().replace(".", "__")


def _check_variables() -> None:
    """pydantic-settings ignores a misspelt section, and names no variable whose JSON is broken."""
    defaults = {_variable(name): default for name, default, _ in describe()}
    tables = tuple(f"{name}__" for name, default in defaults.items() if default == {})
    for variable, value in os.environ.items():
        if not variable.startswith(PREFIX) or _OTHER_VARIABLES.fullmatch(f"{variable}={value}"):
            continue
        if variable not in defaults and not variable.startswith(tables):
            raise SettingsError(_unknown(variable, list(defaults)))
        if defaults.get(variable) in ([], {}):
            try:
                json.loads(value)
            except ValueError:
                raise SettingsError(f'{variable} must be JSON, such as ["a", "b"].') from None


def _unknown(name: str, known: list[str]) -> str:
    close = difflib.get_close_matches(name, known, n=1)
    return f"Unknown setting {name}." + (f" Did you mean {close[0]}?" if close else "")


def _explain(error: ErrorDetails) -> str:
    """Name the setting and the fault, but never the value: it may be a secret."""
    name = ".".join(map(str, error["loc"][:2]))
    if error["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return _unknown(name, [known for known, *_ in describe()])
    fault = error["msg"].removeprefix("Value error, ")
    if error["type"] == "value_error":
        return f"Wrong settings{name and f' in [{name}]'}: {fault}"
    return f"Wrong setting {name} ({_variable(name)}): {fault}"
