"""The row that the processes agree on, and the learner's lease in it."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from lmstreamd.store.database import Database, is_postgres
from lmstreamd.store.errors import FencedError
from lmstreamd.store.schema import state

LEASE_LOST = "another process has become the learner"


class State(Struct, frozen=True):
    """See `schema.state`."""

    holder: str | None
    """None once the lease has run out."""
    epoch: int
    options: dict[str, Any] | None
    options_fingerprint: str | None
    options_since: float
    fingerprint: str | None
    generation: int
    examples: int
    revision: int
    edits: int
    built_revision: int
    build_error: str | None
    erased_revision: int
    last_version: int
    current_version: int | None
    pinned: bool
    rescore_after: int
    rescore_until: int

    @property
    def reclassifying(self) -> float | None:
        """The share done of a reclassification under way."""
        after, until = self.rescore_after, self.rescore_until
        return after / until if after < until else None


class Lease(Struct, frozen=True):
    epoch: int
    seconds: float


def read_state(connection: Connection) -> State:
    holder = sa.case((state.c.lease_ends > _clock(connection), state.c.holder))
    others = (state.c[name] for name in State.__struct_fields__[1:])
    return State(*connection.execute(sa.select(holder, *others)).one())


def lock_state(connection: Connection) -> State:
    connection.execute(sa.select(state.c.one).with_for_update())
    return read_state(connection)


def set_state(connection: Connection, /, **values: Any) -> None:
    connection.execute(state.update().values(values))


def begin_edit(connection: Connection) -> None:
    """Void any fold that was planned before this transaction. Call it first."""
    set_state(connection, edits=state.c.edits + 1)


def fence(
    connection: Connection, /, lease: Lease, seen: State | None = None, **values: Any
) -> None:
    """Renew the lease and set `values`, unless the lease, or what was `seen`, has moved on.

    The row stays locked until the commit, so the lease cannot change hands before then.
    """
    renewal = state.update().where(state.c.epoch == lease.epoch)
    if seen:
        renewal = renewal.where(state.c.revision == seen.revision, state.c.edits == seen.edits)
    ends = _clock(connection) + lease.seconds
    if not connection.execute(renewal.values(lease_ends=ends, **values)).rowcount:
        raise FencedError("the store changed under the learner" if seen else LEASE_LOST)


def check_lease(connection: Connection, lease: Lease) -> State:
    """Spare a deposed learner long work. It locks nothing, so `fence` must follow."""
    found = read_state(connection)
    if found.epoch != lease.epoch:
        raise FencedError(LEASE_LOST)
    return found


class Leases:
    def __init__(self, database: Database) -> None:
        self._database = database

    def take(
        self, holder: str, seconds: float, terms: Callable[[State], dict[str, Any] | None]
    ) -> Lease | None:
        """Take the lease if it is free. `terms` gives state to set with it, or None to decline."""

        def take(connection: Connection) -> Lease | None:
            found = lock_state(connection)
            values = None if found.holder else terms(found)
            if values is None:
                return None
            ends = _clock(connection) + seconds
            set_state(connection, holder=holder, epoch=found.epoch + 1, lease_ends=ends, **values)
            return Lease(found.epoch + 1, seconds)

        with self._database.read() as connection:
            if read_state(connection).holder:
                return None
        return self._database.write(take)

    def renew(self, lease: Lease) -> None:
        self._database.write(fence, lease)

    def release(self, lease: Lease) -> None:
        ending = state.update().where(state.c.epoch == lease.epoch)
        ending = ending.values(holder=None, epoch=lease.epoch + 1)
        self._database.write(lambda connection: connection.execute(ending))


def _clock(connection: Connection) -> sa.ColumnElement[float]:
    if is_postgres(connection):
        return sa.literal_column("date_part('epoch', clock_timestamp())", sa.Double)
    return sa.literal_column("((julianday('now') - 2440587.5) * 86400)", sa.Double)
