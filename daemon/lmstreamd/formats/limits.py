"""How large input may be. `docs/messages.md` states the same figures."""

from lmstreamd.messages import TooLargeError

MAX_RECORD_BYTES = 16 << 20
MAX_BATCH_RECORDS = 10_000
MAX_ID_CHARACTERS = 16_384
"""Of an id, a key or a URL."""
MAX_NAME_CHARACTERS = 256
"""Of a label or an annotator."""
MAX_LABELS = 256
MAX_METADATA_BYTES = 64 << 10
MAX_METADATA_DEPTH = 32
MAX_TITLE_CHARACTERS = 1_000
"""A longer title is read whole and stored cut."""
MAX_MINUTES_AHEAD = 10


def too_large(what: str, limit: int, unit: str) -> TooLargeError:
    """The refusal for something past its limit."""
    return TooLargeError(f"{what} is over the limit of {limit:,} {unit}")
