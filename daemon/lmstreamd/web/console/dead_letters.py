"""Refused Kafka records, and trying them again."""

from fastapi import APIRouter, Request, Response

from lmstreamd.store.reports import dead_letters
from lmstreamd.web.console.rendering import redirect, render
from lmstreamd.web.handles import Number, Serial, TheService

PAGE = 25

router = APIRouter()


@router.get("/dead-letters")
def listing(
    request: Request,
    service: TheService,
    before: Serial | None = None,
    replayed: Number = 0,
    refused: Number = 0,
) -> Response:
    letters = dead_letters.newest(service.store, PAGE + 1, before)
    return render(
        request,
        "dead_letters.html",
        letters=letters[:PAGE],
        older=letters[PAGE - 1].seq if len(letters) > PAGE else None,
        before=before,
        replayed=replayed,
        refused=refused,
    )


@router.post("/dead-letters/replay")
def replay(service: TheService, letter: Serial | None = None) -> Response:
    replayed, refused = service.intake.replay(None if letter is None else [letter])
    return redirect("/dead-letters", replayed=replayed, refused=refused)
