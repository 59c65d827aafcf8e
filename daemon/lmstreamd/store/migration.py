"""Bringing the schema to this release's revision."""

import sqlalchemy as sa
from sqlalchemy import Connection

from lmstreamd.store.database import is_postgres, lock_documents
from lmstreamd.store.errors import SchemaError

VERSION_TABLE = "lmstream_version"


def stored_revision(connection: Connection) -> str | None:
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.scalar(sa.select(sa.table(VERSION_TABLE, sa.column("version_num"))))


def upgrade(connection: Connection) -> None:
    """In one transaction. Of several processes that try at once, the rest find nothing to do."""
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    if is_postgres(connection):
        encoding = connection.scalar(sa.text("SHOW server_encoding"))
        if encoding != "UTF8":
            raise SchemaError(f"the database's encoding is {encoding}: create it with UTF8")
        connection.execute(sa.text("SET LOCAL enable_seqscan = on"))
    lock_documents(connection, alone=True)
    config = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
    config.set_main_option("script_location", "lmstream_migrations:.")
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise SchemaError(f"the schema belongs to a newer release of lmstream: {error}") from None
