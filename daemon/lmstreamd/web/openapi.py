"""The OpenAPI description. Routes encode with msgspec, so the schemas come from its types."""

from typing import Annotated, Any

import msgspec
from fastapi import FastAPI, Response
from fastapi.openapi.utils import get_openapi
from msgspec import Meta, Struct

JSON = "application/json"
JSON_LINES = "application/x-ndjson"

_DESCRIPTION = "Sorts web documents into classes, and keeps learning from feedback."
_REFERENCE = "#/components/schemas/{name}"
_FAILURES = {
    401: "The token is missing or wrong.",
    403: "The Host or the Origin is not allowed.",
    413: "The body, or a record in it, is past a limit.",
    415: "The body is compressed, or is JSON under another content type.",
    422: "A parameter or the body is wrong.",
    503: "The database is unavailable. The same request may be sent again.",
}


class Error(Struct):
    error: Annotated[str, Meta(description="The cause, fit to show to a person.")]


# Filled as the routes are declared.
_components: dict[str, Any] = {}


def json_response(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type=JSON)


def answers(by_status: dict[int, tuple[str, Any]], *, open: bool = False) -> dict[str, Any]:
    """A route's `openapi_extra`: for each status, its meaning and the shape of its body."""
    responses = {
        str(status): {"description": description, "content": content(shape)}
        for status, (description, shape) in by_status.items()
    }
    return {"responses": responses} | ({"security": []} if open else {})


def content(shape: Any) -> dict[str, Any]:
    """`shape` is a type, None for no body, or a type for each media type."""
    if not isinstance(shape, dict):
        shape = {} if shape is None else {"text/plain" if shape is str else JSON: shape}
    return {media: {"schema": _schema(kind)} for media, kind in shape.items()}


def _schema(kind: Any) -> dict[str, Any]:
    """msgspec has no unions of structs, so a tuple is a choice, and a list an array of choices."""
    if isinstance(kind, tuple):
        return {"anyOf": [_schema(choice) for choice in kind]}
    if isinstance(kind, list):
        return {"type": "array", "items": _schema(tuple(kind))}
    [schema], components = msgspec.json.schema_components([kind], ref_template=_REFERENCE)
    _components.update(components)
    return schema


def describe(app: FastAPI) -> dict[str, Any]:
    spec = get_openapi(
        title=app.title, version=app.version, description=_DESCRIPTION, routes=app.routes
    )
    failures = answers({status: (meaning, Error) for status, meaning in _FAILURES.items()})
    for path in spec["paths"].values():
        for operation in path.values():
            # FastAPI lists its own shape of validation error, which is never sent.
            given = {
                status: answer
                for status, answer in operation["responses"].items()
                if "HTTPValidationError" not in str(answer)
            }
            guarded = "security" not in operation
            operation["responses"] = (failures["responses"] if guarded else {}) | given
    spec["components"] = {
        "schemas": _components,
        "securitySchemes": {
            "token": {"type": "http", "scheme": "bearer"},
            "token_as_password": {"type": "http", "scheme": "basic"},
        },
    }
    if app.state.credentials is not None:
        spec["security"] = [{"token": []}, {"token_as_password": []}]
    return spec
