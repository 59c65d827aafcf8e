"""Turns each failure into an answer that names its cause: JSON for programs, a page for people."""

from collections.abc import Mapping
from http import HTTPStatus

import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Scope

from lmstream.errors import LmstreamError
from lmstreamd.messages import TooLargeError
from lmstreamd.store.errors import NotFoundError, SchemaError, UnavailableError
from lmstreamd.web.console.rendering import render

log = structlog.get_logger()

_FOR_PROGRAMS = ("/v1/", "/label-studio", "/openapi.json")
_RETRY = {"retry-after": "5"}


def install(app: FastAPI) -> None:
    for kind in HTTPException, RequestValidationError, ClientDisconnect, LmstreamError, Exception:
        app.add_exception_handler(kind, _answer)


def error_response(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return JSONResponse({"error": message}, status, headers)


def status_of(error: LmstreamError) -> int:
    if isinstance(error, NotFoundError):
        return 404
    return 413 if isinstance(error, TooLargeError) else 422


def wants_page(scope: Scope) -> bool:
    accepted = Headers(scope=scope).get("accept", "")
    return "text/html" in accepted and not scope["path"].startswith(_FOR_PROGRAMS)


async def _answer(request: Request, error: Exception) -> Response:
    status, message, headers = _describe(request, error)
    if wants_page(request.scope):
        title = HTTPStatus(status).phrase.capitalize()
        return render(request, "error.html", status=status, title=title, message=message)
    return error_response(status, message, headers)


def _describe(request: Request, error: Exception) -> tuple[int, str, Mapping[str, str] | None]:
    match error:
        case UnavailableError() | SchemaError():
            # The driver's words name hosts and users, so they go to the log alone.
            log.warning("request failed", cause=str(error))
            return 503, "The database is unavailable. Try again; the log has the cause.", _RETRY
        case LmstreamError():
            return status_of(error), str(error), None
        case RequestValidationError():
            faults = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
            return 422, f"Wrong parameter {'; '.join(faults)}.", None
        case ClientDisconnect():
            return 400, "The connection closed before the body ended.", None
        case HTTPException(status_code=404):
            return 404, f"There is nothing at {request.scope['path'][:200]}.", None
        case HTTPException(status_code=405):
            return 405, f"This path does not take {request.method}.", error.headers
        case HTTPException():
            return error.status_code, error.detail, error.headers
    return 500, "lmstream failed on this request. Its log has the cause.", None
