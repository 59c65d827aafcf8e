"""Who may ask: the Host, Origin, token and size checks that every request passes first."""

import ipaddress
import time
from functools import lru_cache
from urllib.parse import urlencode, urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import cookie_parser
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lmstreamd.settings import Http
from lmstreamd.web.credentials import COOKIE, Credentials
from lmstreamd.web.errors import error_response, wants_page

Headers = dict[bytes, bytes]

PROBES = frozenset({"/healthz", "/readyz", "/metrics"})
SIGN_IN = "/sign-in"
_SIGN_IN_BYTES = 16 << 10
_SAFE_METHODS = frozenset({"GET", "HEAD"})


class Guard:
    """Pure ASGI middleware: it is on the path of every classification."""

    def __init__(self, app: ASGIApp, settings: Http, credentials: Credentials | None):
        self._app = app
        self._settings = settings
        self._credentials = credentials
        self._on_loopback = is_loopback(settings.host)
        self._names = frozenset(name.lower() for name in ["localhost", *settings.allowed_hosts])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        app = self._check(scope) or self._app
        return await app(scope, _limited(receive, self._body_limit(scope)), send)

    def _body_limit(self, scope: Scope) -> int:
        # Anyone may try to sign in, so that body is kept small.
        return _SIGN_IN_BYTES if scope["path"] == SIGN_IN else self._settings.max_body_bytes

    def _check(self, scope: Scope) -> Response | None:
        headers: Headers = dict(scope["headers"])
        if scope["path"] in PROBES:
            # A cluster's probes and scrapers use names that the operator cannot foresee.
            return self._check_host(headers) if self._on_loopback else None
        return (
            self._check_host(headers)
            or self._check_origin(scope, headers)
            or self._check_token(scope, headers)
            or _check_body(headers, self._body_limit(scope))
        )

    def _check_host(self, headers: Headers) -> Response | None:
        """Stop DNS rebinding, by which a web page reaches loopback under a name of its own."""
        if not (self._on_loopback or self._settings.allowed_hosts):
            return None
        host = headers.get(b"host", b"")
        if _is_allowed_host(host, self._names):
            return None
        name = host.decode("latin-1")[:300]
        return error_response(403, f"The host {name!r} is not listed in http.allowed_hosts.")

    def _check_origin(self, scope: Scope, headers: Headers) -> Response | None:
        """Refuse a change that a browser asks for on behalf of another site's page."""
        if scope["method"] in _SAFE_METHODS:
            return None
        origin = headers.get(b"origin")
        if (site := headers.get(b"sec-fetch-site")) is not None:
            own = site in (b"same-origin", b"none")
        else:
            own = origin is None or origin.partition(b"://")[2] == headers.get(b"host")
        name = (origin or b"").decode("latin-1")[:300]
        if own or name in self._settings.allowed_origins:
            return None
        return error_response(403, f"The origin {name!r} is not listed in http.allowed_origins.")

    def _check_token(self, scope: Scope, headers: Headers) -> Response | None:
        if self._credentials is None:
            return None
        if (
            self._credentials.accepts_header(headers.get(b"authorization", b""))
            or scope["path"] == SIGN_IN
            or scope["path"].startswith("/static/")
        ):
            return None
        cookies = cookie_parser(headers.get(b"cookie", b"").decode("latin-1"))
        if self._credentials.accepts_session(cookies.get(COOKIE, ""), time.time()):
            if scope["method"] in _SAFE_METHODS or b"origin" in headers:
                return None
            return error_response(403, "A change made with the console's cookie needs an Origin.")
        if wants_page(scope):
            return _to_sign_in(scope)
        return error_response(
            401,
            "The token is missing or wrong. Send it as 'Authorization: Bearer TOKEN'.",
            {"www-authenticate": "Bearer"},
        )


def _check_body(headers: Headers, limit: int) -> Response | None:
    if int(headers.get(b"content-length", 0)) > limit:
        return error_response(413, _too_large(limit))
    if headers.get(b"content-encoding", b"identity").lower() != b"identity":
        return error_response(415, "Compressed bodies are not read: send no Content-Encoding.")
    return None


def _limited(receive: Receive, limit: int) -> Receive:
    """For bodies of undeclared length. FastAPI's own limiter would not say what the limit is."""
    received = 0

    async def count() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise HTTPException(413, _too_large(limit))
        return message

    return count


def _too_large(limit: int) -> str:
    return f"The body is over {limit:,} bytes. For the API, http.max_body_bytes sets that limit."


def is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return address == "localhost"


@lru_cache(maxsize=64)
def _is_allowed_host(host: bytes, names: frozenset[str]) -> bool:
    try:
        name = urlsplit("//" + host.decode("ascii")).hostname or ""
        return name in names or bool(ipaddress.ip_address(name))
    except ValueError:
        return False


def _to_sign_in(scope: Scope) -> Response:
    if scope["method"] not in _SAFE_METHODS:
        return RedirectResponse(SIGN_IN, 303)
    query = scope["query_string"].decode("latin-1")
    wanted = scope["path"] + (f"?{query}" if query else "")
    return RedirectResponse(f"{SIGN_IN}?{urlencode({'next': wanted})}", 303)
