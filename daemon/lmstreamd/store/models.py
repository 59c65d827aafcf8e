"""Model versions: publishing them, and choosing the one that is served."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

import lmstream
from lmstreamd.store import bulk
from lmstreamd.store.columns import now
from lmstreamd.store.database import Database
from lmstreamd.store.errors import NotFoundError
from lmstreamd.store.schema import class_counts, model_parts, model_versions, state
from lmstreamd.store.state import Lease, State, fence, lock_state, read_state, set_state

# psycopg holds the GIL while it decodes a part, so a larger one would pause scoring in a swap.
_PART_BYTES = 256 << 10


class ModelInfo(Struct, frozen=True):
    version: int
    created_at: datetime
    origin: str
    feedback_since: datetime | None
    examples: int
    classes: int
    size: int
    report: dict[str, Any]


class Build(Struct, frozen=True):
    """A model, with what the console shows beside it."""

    data: bytes
    report: Mapping[str, Any]
    revision: int = 0
    feedback_since: datetime | None = None
    doubts: list[dict[str, Any]] = []
    telling_terms: dict[str, list[int]] = {}


_INFO = sa.select(*model_versions.c[ModelInfo.__struct_fields__])
_LAST_BUILT = sa.select(sa.func.max(model_versions.c.version)).filter_by(origin="built")


class Models:
    def __init__(self, database: Database) -> None:
        self._database = database

    def current(self) -> int | None:
        with self._database.read() as connection:
            return read_state(connection).current_version

    def history(self, limit: int | None = None) -> list[ModelInfo]:
        """Newest first."""
        query = _INFO.order_by(model_versions.c.version.desc()).limit(limit)
        with self._database.read() as connection:
            return [ModelInfo(*row) for row in connection.execute(query)]

    def last_built(self) -> int | None:
        with self._database.read() as connection:
            version: int | None = connection.scalar(_LAST_BUILT)
        return version

    def doubts(self, version: int) -> list[dict[str, Any]]:
        query = sa.select(model_versions.c.doubts).filter_by(version=version)
        with self._database.read() as connection:
            return connection.scalar(query) or []

    def info(self, version: int) -> ModelInfo:
        with self._database.read() as connection:
            return _info(connection, version)

    def read(self, version: int) -> bytes:
        parts = sa.select(model_parts.c.bytes).filter_by(version=version)
        with self._database.read() as connection:
            _info(connection, version)
            return b"".join(connection.scalars(parts.order_by(model_parts.c.part)))

    def load(self, version: int) -> "lmstream.Model":
        return lmstream.Model.from_bytes(self.read(version))

    def publish(self, lease: Lease, build: Build) -> int | None:
        """Add a version, which is served unless another is pinned.

        Gives None, and adds nothing, if a document was erased during the build.
        """

        def publish(connection: Connection) -> int | None:
            fence(connection, lease)
            found = read_state(connection)
            if build.revision < found.erased_revision:
                return None
            version = _insert(connection, found, build, "built")
            _drop_erased(connection, found)
            set_state(connection, built_revision=build.revision, build_error=None)
            connection.execute(
                state.update().where(~state.c.pinned).values(current_version=version)
            )
            factors = [(x, about["scaling_factor"]) for x, about in build.report["classes"].items()]
            # Skipping what a fold has locked is harmless: another rebuild follows that fold.
            free = sa.select(class_counts.c.name).with_for_update(skip_locked=True)
            names = set(connection.scalars(free.filter_by(generation=found.generation)))
            rows = [row for row in factors if row[0] in names]
            bulk.update(connection, class_counts, ("name", "scaling_factor"), rows)
            return version

        return self._database.write(publish)

    def withdraw(self, lease: Lease, revision: int) -> None:
        """No class is left at this revision, so nothing is served but a pinned model."""

        def withdraw(connection: Connection) -> None:
            fence(connection, lease, built_revision=revision, build_error=None)
            _drop_erased(connection, read_state(connection))
            connection.execute(state.update().where(~state.c.pinned).values(current_version=None))

        self._database.write(withdraw)

    def record_failure(self, lease: Lease, revision: int, error: str) -> None:
        self._database.write(fence, lease, built_revision=revision, build_error=error)

    def add(self, data: bytes) -> int:
        """Serve a model from elsewhere. It is pinned, or the next rebuild would replace it."""
        report = lmstream.Model.from_bytes(data).report

        def add(connection: Connection) -> int:
            found = lock_state(connection)
            version = _insert(connection, found, Build(data, report, found.revision), "imported")
            set_state(connection, current_version=version, pinned=True)
            return version

        return self._database.write(add)

    def rollback(self, version: int | None = None) -> int:
        """Serve this version, or the one before the current, and pin it. It must load."""
        if version is None:
            version = self._previous()
        self.load(version)

        def pin(connection: Connection, version: int) -> None:
            set_state(connection, current_version=version, pinned=True)
            _info(connection, version)

        self._database.write(pin, version)
        return version

    def unpin(self) -> int | None:
        """Follow the learner again. Gives the version that is then served."""

        def unpin(connection: Connection) -> int | None:
            found = lock_state(connection)
            version: int | None = found.examples and connection.scalar(_LAST_BUILT)
            version = version or found.current_version
            set_state(connection, current_version=version, pinned=False)
            return version

        return self._database.write(unpin)

    def _previous(self) -> int:
        query = sa.select(sa.func.max(model_versions.c.version))
        with self._database.read() as connection:
            if current := read_state(connection).current_version:
                query = query.where(model_versions.c.version < current)
            version: int | None = connection.scalar(query)
        if version is None:
            raise NotFoundError("there is no earlier model to roll back to")
        return version


def drop(connection: Connection, versions: Collection[int]) -> None:
    bulk.remove(connection, model_parts.c.version, versions)
    bulk.remove(connection, model_versions.c.version, versions)


def _info(connection: Connection, version: int) -> ModelInfo:
    wanted = model_versions.c.version == version if 0 < version < 2**63 else sa.false()
    row = connection.execute(_INFO.where(wanted)).first()
    if row is None:
        raise NotFoundError(f"there is no model version {version}: see `lmstream models list`")
    return ModelInfo(*row)


def _insert(connection: Connection, found: State, build: Build, origin: str) -> int:
    version = found.last_version + 1
    set_state(connection, last_version=version)
    connection.execute(
        model_versions.insert().values(
            version=version,
            created_at=now(),
            origin=origin,
            revision=build.revision,
            feedback_since=build.feedback_since,
            examples=build.report["examples"],
            classes=len(build.report["classes"]),
            size=len(build.data),
            report=build.report,
            doubts=build.doubts,
            telling_terms=build.telling_terms,
        )
    )
    for part, start in enumerate(range(0, len(build.data), _PART_BYTES)):
        piece = build.data[start : start + _PART_BYTES]
        connection.execute(model_parts.insert().values(version=version, part=part, bytes=piece))
    return version


def _drop_erased(connection: Connection, found: State) -> None:
    """A model from before an erasure may hold traces of the text, so not even a pin saves it."""
    older = model_versions.c.revision < found.erased_revision
    versions = connection.scalars(sa.select(model_versions.c.version).where(older)).all()
    drop(connection, versions)
    if found.current_version in versions:
        set_state(connection, current_version=None, pinned=False)
