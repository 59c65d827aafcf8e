"""Renders a page. Jinja escapes every value, and the headers forbid what might slip through."""

import re
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse

HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}
_WEB_ADDRESS = re.compile(r"https?://[^\s/\\]\S*", re.IGNORECASE)
_NOTHING = "–"


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    page = _templates.get_template(template).render(
        query=dict(request.query_params),
        release=request.app.version,
        has_token=request.app.state.credentials is not None,
        **values,
    )
    return HTMLResponse(page, status, HEADERS)


def redirect(path: str, /, **query: Any) -> RedirectResponse:
    return RedirectResponse(link(path, **query), 303)


def link(path: str, /, **query: Any) -> str:
    """Names and ids go in the query, where a browser leaves slashes and dots alone."""
    given = {name: value for name, value in query.items() if value not in (None, "", [])}
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


def number(value: float | None, places: int = 0) -> str:
    return _NOTHING if value is None else f"{value:,.{places}f}"


def compact(value: float) -> str:
    for size, suffix in (1e9, "G"), (1e6, "M"), (1e3, "k"):
        if value >= size * 0.9995:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.3g}"


def percent(value: float | None, places: int = 0) -> str:
    return _NOTHING if value is None else f"{value:.{places}%}"


def moment(instant: datetime) -> str:
    return f"{instant:%Y-%m-%d %H:%M:%S} UTC"


def ago(instant: datetime) -> str:
    seconds = (datetime.now(UTC) - instant).total_seconds()
    for size, unit in (86400, "d"), (3600, "h"), (60, "min"), (1, "s"):
        if seconds >= size:
            return f"{int(seconds // size)} {unit} ago"
    return "just now"


def plural(count: int, noun: str, several: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else several or noun + 's'}"


def setting(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, bool):
        return str(value).lower()
    return _NOTHING if value is None else str(value)


def legible(value: bytes) -> str:
    """Any bytes as text, with escapes for what would not show."""
    text = value.decode(errors="backslashreplace")
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals["link"] = link
_templates.tests["web_address"] = lambda url: bool(_WEB_ADDRESS.fullmatch(url))
_templates.filters |= {
    spell.__name__: spell
    for spell in (number, compact, percent, moment, ago, plural, setting, legible)
}
