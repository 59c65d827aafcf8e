"""Connections and transactions, and what the drivers' errors mean."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Concatenate, ParamSpec, TypeVar

import msgspec
import sqlalchemy as sa
from sqlalchemy import Connection

from lmstreamd.store.columns import json_text
from lmstreamd.store.errors import SchemaError, StoreError, UnavailableError, UnstorableError

P = ParamSpec("P")
T = TypeVar("T")

_ATTEMPTS = 8
_BUSY_SECONDS = 30
_DOCUMENTS_LOCK = int.from_bytes(b"lmstream")

# Everything is local to the transaction, so that a pooler may hand the session on. We
# look rows up by key, and the planner's statistics lag behind a table that grows fast.
_BEGIN_WRITE = """SELECT set_config('application_name', 'lmstream write', true),
    set_config('TimeZone', 'UTC', true), set_config('lock_timeout', '5s', true),
    set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)"""
_BEGIN_READ = """SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;
    SET LOCAL enable_seqscan = off; SET LOCAL jit = off"""
_EVICT_STALLED_WRITERS = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user
    AND application_name = 'lmstream write' AND wait_event_type = 'Client'
    AND state_change < now() - interval '9 seconds'"""
_POSTGRES_DEFAULTS = {
    "connect_timeout": "5",
    "client_encoding": "utf8",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}


class _ConflictError(UnavailableError):
    """Another transaction got there first."""


class _BlockedError(_ConflictError):
    """Another transaction has held a lock for long."""


class Database:
    def __init__(self, url: str) -> None:
        address = _parse(url)
        self.postgres = address.get_backend_name() == "postgresql"
        self.name = str(address.set(address.get_backend_name(), query={}))  # no password
        self.engine = _postgres_engine(address) if self.postgres else _sqlite_engine(address)
        self._sqlite_writer = threading.Lock()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection that sees one snapshot."""
        with self._transaction(_BEGIN_READ if self.postgres else "BEGIN") as connection:
            yield connection

    def write(
        self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `work` in one transaction, and again if it collides with another writer."""
        for _ in range(_ATTEMPTS - 1):
            try:
                with self._writing() as connection:
                    return work(connection, *args, **kwargs)
            except _BlockedError:
                # A frozen process must not keep its locks from those that replace it.
                with self._transaction(_EVICT_STALLED_WRITERS):
                    pass
            except _ConflictError:
                continue
        with self._writing() as connection:
            return work(connection, *args, **kwargs)

    def checkpoint(self) -> None:
        """Empty SQLite's write-ahead log, where old versions of rows linger."""
        if not self.postgres:
            with self._transaction("PRAGMA wal_checkpoint(TRUNCATE)"):
                pass

    @contextmanager
    def _writing(self) -> Iterator[Connection]:
        if self.postgres:
            with self._transaction(_BEGIN_WRITE) as connection:
                yield connection
        else:
            # SQLite waits for a writer by sleeping, which a lock spares our own threads.
            with self._sqlite_writer, self._transaction("BEGIN IMMEDIATE") as connection:
                yield connection

    @contextmanager
    def _transaction(self, opening: str) -> Iterator[Connection]:
        try:
            with self.engine.begin() as connection:
                connection.exec_driver_sql(opening).close()
                yield connection
        except sa.exc.DBAPIError as error:
            raise self._explain(error.orig or error) from None
        except (self.engine.dialect.loaded_dbapi.Error, sa.exc.TimeoutError) as error:
            raise self._explain(error) from None
        except UnicodeEncodeError as error:
            raise UnstorableError(f"the database cannot hold this text: {error.reason}") from None

    def _explain(self, error: BaseException) -> StoreError:
        # Later lines of a driver's message may quote a document.
        cause = str(error).partition("\n")[0]
        code = getattr(error, "sqlstate", None) or ""
        driver = self.engine.dialect.loaded_dbapi
        if code == "42P01" or cause.startswith("no such table"):
            return SchemaError(f"{self.name} lacks lmstream's tables: run `lmstream db upgrade`")
        if isinstance(error, driver.DataError) or code.startswith("54"):
            return UnstorableError(f"the database refused a value: {cause}")
        message = f"the database {self.name} is not available: {cause}"
        if code == "55P03":
            return _BlockedError(message)
        if code.startswith(("23", "40")):
            return _ConflictError(message)
        return UnavailableError(message)


def is_postgres(connection: Connection) -> bool:
    return connection.dialect.name == "postgresql"


def size_of(connection: Connection, text: sa.ColumnElement[str]) -> sa.ColumnElement[int]:
    """Roughly a text's length. PostgreSQL knows its bytes without unpacking it."""
    return (sa.func.octet_length if is_postgres(connection) else sa.func.length)(text)


def lock_documents(connection: Connection, *, alone: bool) -> None:
    """Order the arrival of documents against changes of their labels, until the commit.

    Workers share the lock. Whoever holds it alone sees every document that has arrived, and later
    arrivals see that holder's work. SQLite has one writer at a time anyway.
    """
    if is_postgres(connection):
        function = "pg_advisory_xact_lock" if alone else "pg_advisory_xact_lock_shared"
        connection.exec_driver_sql(f"SELECT {function}({_DOCUMENTS_LOCK})")


def _parse(url: str) -> sa.URL:
    try:
        address = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        address = sa.URL.create("unreadable")
    if address.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        return address.set(drivername="postgresql+psycopg")
    if address.drivername == "sqlite" and address.database not in (None, "", ":memory:"):
        return address
    raise StoreError(
        "database_url must look like sqlite:///lmstream.db or postgresql://user:password@host/name"
    )


def _engine(address: sa.URL, **options: Any) -> sa.Engine:
    return sa.create_engine(
        address,
        pool_size=8,
        max_overflow=24,
        pool_use_lifo=True,
        hide_parameters=True,
        json_serializer=json_text,
        json_deserializer=msgspec.json.decode,
        **options,
    )


def _postgres_engine(address: sa.URL) -> sa.Engine:
    return _engine(
        address.set(query={**_POSTGRES_DEFAULTS, **address.query}),
        pool_pre_ping=True,
        use_native_hstore=False,
        isolation_level="READ COMMITTED",
        # Prepared statements collide behind PgBouncer.
        connect_args={"prepare_threshold": None},
    )


def _sqlite_engine(address: sa.URL) -> sa.Engine:
    engine = _engine(address, connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None})

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        # When two processes switch a new file at once, one is refused and the other succeeds.
        with suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA journal_mode = WAL")
        connection.executescript(
            """PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;
            PRAGMA cache_size = -16000; PRAGMA journal_size_limit = 67108864;
            PRAGMA wal_autocheckpoint = 4000;"""
        )

    return engine
