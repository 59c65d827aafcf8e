"""How the store fails. Only `UnstorableError` is ever the fault of a record."""

from lmstream.errors import LmstreamError


class StoreError(LmstreamError):
    """The store cannot do what was asked. The message says why."""


class UnavailableError(StoreError):
    """The database is down, busy, full or read-only. The same call may succeed later."""


class SchemaError(StoreError):
    """The tables are missing, or belong to another release."""


class UnstorableError(StoreError):
    """The database refused a value. Writing the records one at a time finds whose it is."""


class NotFoundError(StoreError):
    """No such model, class, document or dead letter."""


class FencedError(StoreError):
    """The learner's work was dropped: it lost the lease, or the labels were edited meanwhile."""
