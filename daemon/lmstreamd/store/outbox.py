"""Changes that reach the results topic by way of SQL, since no Kafka record would repeat them."""

from collections.abc import Callable

import sqlalchemy as sa

from lmstreamd.store import bulk, results
from lmstreamd.store.batch import Current
from lmstreamd.store.database import Database
from lmstreamd.store.schema import outbox
from lmstreamd.store.state import set_state


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def enable(self, enabled: bool) -> None:
        """Say whether there is a results topic. Without one nothing is queued."""
        self._database.write(set_state, publishing=enabled)

    def drain(self, publish: Callable[[Current], object], limit: int = 1000) -> int:
        """Publish the oldest changes as they stand now. They stay queued if `publish` raises."""
        with self._database.read() as connection:
            rows = connection.execute(sa.select(outbox).order_by(outbox.c.seq).limit(limit)).all()
            if not rows:
                return 0
            current = results.current(connection, [row.id for row in rows])
        while current:
            publish(current)
            # A worker may have published a newer result meanwhile, which must have the last word.
            with self._database.read() as connection:
                latest = results.current(connection, current)
            current = {id: result for id, result in latest.items() if result != current[id]}
        self._database.write(bulk.remove, outbox.c.seq, [row.seq for row in rows])
        return len(rows)
