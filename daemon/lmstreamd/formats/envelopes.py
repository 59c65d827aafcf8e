"""What Kafka's tools put around JSON: Schema Registry's framing and Kafka Connect's envelope."""

from typing import Any
from uuid import UUID

from lmstreamd.formats.json_values import parse
from lmstreamd.messages import RecordError

# The first byte says what names the schema: a 4-byte id or a 16-byte GUID.
_FRAME_LENGTHS = {0: 5, 1: 17}
_AVRO_CONTAINER = b"Obj\x01"


def unframe(value: bytes, *, schema_in_header: bool = False) -> Any:
    """Parse a record's JSON, framed or not. Raises RecordError, naming a binary format."""
    frame = _FRAME_LENGTHS.get(value[0], 0)
    if len(value) <= frame:
        frame = 0
    try:
        return parse(value[frame:])
    except RecordError:
        if value.startswith(_AVRO_CONTAINER):
            raise binary_format("an Avro container") from None
        if frame:
            name = value[1:frame]
            schema = int.from_bytes(name) if frame == 5 else UUID(bytes=name)
            raise binary_format(f"Avro or Protobuf (Schema Registry schema {schema})") from None
        if schema_in_header:
            raise binary_format("Avro or Protobuf (it has a Schema Registry header)") from None
        raise


def binary_format(what: str) -> RecordError:
    """The refusal for a format that cannot be read without its schema."""
    return RecordError(f"it is {what}; send JSON, with or without a JSON Schema")


def payload(value: Any) -> Any:
    """What a Kafka Connect envelope holds. Any other value is its own payload."""
    if isinstance(value, dict) and len(value) == 2 and "payload" in value and "schema" in value:
        return value["payload"]
    return value
