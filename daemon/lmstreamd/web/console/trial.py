"""Paste a text, and see the answer and why. Nothing is stored."""

from fastapi import APIRouter, Request, Response

from lmstreamd.messages import RecordError
from lmstreamd.web.console import reading
from lmstreamd.web.console.forms import Form
from lmstreamd.web.console.rendering import render
from lmstreamd.web.errors import status_of
from lmstreamd.web.handles import TheService

router = APIRouter()


@router.get("/try")
def ask(request: Request) -> Response:
    return render(request, "try.html", text="", kind="text", reading=None, fault=None)


@router.post("/try")
def answer(request: Request, service: TheService, form: Form) -> Response:
    text = form.get("text", "")
    kind = "html" if form.get("kind") == "html" else "text"
    media = "text/html" if kind == "html" else "text/plain"
    [document] = service.decoder.document_batch(text.encode(), f"{media}; charset=utf-8")
    if isinstance(document, RecordError):
        status, fault = status_of(document), str(document)
        return render(request, "try.html", status, text=text, kind=kind, reading=None, fault=fault)
    found = reading.read(document.text, service.served.current)
    return render(request, "try.html", text=text, kind=kind, reading=found, fault=None)
