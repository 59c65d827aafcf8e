"""Labelling: the review queue one document at a time, a vote, and its undoing."""

from typing import Annotated
from urllib.parse import quote, unquote

import msgspec
from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel

from lmstreamd.messages import content_hash
from lmstreamd.store.labels import Selection
from lmstreamd.store.reports import classes, document
from lmstreamd.web.console import reading
from lmstreamd.web.console.forms import Form
from lmstreamd.web.console.rendering import redirect, render
from lmstreamd.web.handles import Name, Number, Serial, TheService

_ANNOTATOR_COOKIE = "lmstream_annotator"
_YEAR = 365 * 24 * 3600
_RANDOM_EVERY = 5
_SKIPS_KEPT = 100
_MARK_LENGTH = 6


class Place(BaseModel):
    """Where an editor is in the queue. It travels in the address, so replicas share nothing."""

    id: Name = ""
    """A document to show in place of the queue's next."""
    done: Number = 0
    skipped: str = ""
    """A short mark for each document that was skipped."""
    last: Name = ""

    def skips(self, id: str) -> bool:
        return _mark(id) in self.skipped.split(".")

    def skipping(self, id: str) -> str:
        return ".".join([*self.skipped.split(".")[-_SKIPS_KEPT:], _mark(id)]).lstrip(".")


router = APIRouter()


@router.get("/review")
def review(request: Request, service: TheService, place: Annotated[Place, Query()]) -> Response:
    store = service.store
    id, sampled = place.id, False
    if not id:
        skips = min(place.skipped.count("."), _SKIPS_KEPT) + 1
        queue = store.review.queue(2 * _RANDOM_EVERY + skips, 1 / _RANDOM_EVERY)
        at_random = place.done % _RANDOM_EVERY == _RANDOM_EVERY - 1
        waiting = [item for item in queue if not place.skips(item.id)]
        if waiting:
            item = min(waiting, key=lambda item: item.sampled != at_random)
            id, sampled = item.id, item.sampled
    found = document.read(store, id, examples_too=True) if id else None
    annotator = annotator_of(request)
    own = Selection(id=place.last, annotator=annotator)
    return render(
        request,
        "review.html",
        document=found,
        reading=found and reading.read(found.text or "", service.served.current),
        sampled=sampled,
        place=place,
        last=next(iter(store.labels.events(own, 1)), None) if place.last else None,
        classes=classes.names(store),
        annotator=annotator,
    )


@router.post("/review")
def vote_in_queue(service: TheService, form: Form, place: Annotated[Place, Query()]) -> Response:
    response = redirect("/review", done=place.done + 1, skipped=place.skipped, last=place.id)
    return _vote(service, place.id, form, response)


@router.post("/document")
def vote_on_document(service: TheService, form: Form, id: Name) -> Response:
    return _vote(service, id, form, redirect("/document", id=id, saved=1))


@router.post("/review/undo/{event}")
def undo_in_queue(service: TheService, event: Serial, place: Annotated[Place, Query()]) -> Response:
    service.store.labels.undo(Selection(events=[event]))
    return redirect("/review", id=place.id, done=max(place.done - 1, 0), skipped=place.skipped)


@router.post("/document/undo/{event}")
def undo_on_document(service: TheService, event: Serial, id: Name) -> Response:
    service.store.labels.undo(Selection(events=[event]))
    return redirect("/document", id=id, undone=1)


def annotator_of(request: Request) -> str:
    return unquote(request.cookies.get(_ANNOTATOR_COOKIE, "console"))


def _vote(service: TheService, id: str, form: Form, response: Response) -> Response:
    found = document.read(service.store, id, examples_too=True)
    if not found.text or found.content_hash != form.get("content_hash"):
        raise HTTPException(409, "The document changed after it was shown. Open it again.")
    labels = [] if "none" in form else _chosen(form)
    if not labels and "none" not in form:
        raise HTTPException(422, "No class was chosen. Pick or type one, or press None of these.")
    annotator = form.get("annotator", "").strip() or "console"
    # Through the decoder, so that a typed class meets the same rules as any other.
    event = service.decoder.feedback(
        msgspec.json.encode({"id": id, "labels": labels, "annotator": annotator})
    )
    seen = {"text": found.text, "content_hash": found.content_hash}
    service.intake.feedback([msgspec.structs.replace(event, **seen)])
    response.set_cookie(_ANNOTATOR_COOKIE, quote(event.annotator), max_age=_YEAR, httponly=True)
    return response


def _chosen(form: Form) -> list[str]:
    typed = [name] if (name := form.get("other", "").strip()) else []
    if "label" in form:
        return typed or [form["label"]]
    return [*form.getlist("labels"), *typed]


def _mark(id: str) -> str:
    return content_hash(id)[:_MARK_LENGTH]
