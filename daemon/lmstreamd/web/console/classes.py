"""The list of classes, and one class."""

from typing import Literal

from fastapi import APIRouter, Request, Response

from lmstreamd.store.errors import NotFoundError
from lmstreamd.store.reports import classes
from lmstreamd.web.console.rendering import render
from lmstreamd.web.handles import Name, Number, TheService

PAGE = 25

router = APIRouter()


@router.get("/classes")
def listing(
    request: Request,
    service: TheService,
    sort: Literal["name", "documents", "precision", "recall"] = "documents",
    start: Number = 0,
) -> Response:
    def rank(entry: classes.Class) -> tuple[bool, float, str]:
        """The largest first, but the weakest first; those not measured come last."""
        value = 0 if sort == "name" else getattr(entry, sort)
        direction = -1 if sort == "documents" else 1
        return value is None, direction * (value or 0), entry.name.casefold()

    every = sorted(classes.every(service.store), key=rank)
    shown = every[start : start + PAGE]
    return render(
        request,
        "classes.html",
        classes=shown,
        total=len(every),
        sort=sort,
        start=start,
        page=PAGE,
        terms=classes.telling_terms(service.store, [entry.name for entry in shown], 5),
        doubts=classes.doubts(service.store, 10),
    )


@router.get("/class")
def one(request: Request, service: TheService, name: Name) -> Response:
    found = next((entry for entry in classes.every(service.store) if entry.name == name), None)
    if found is None:
        raise NotFoundError(f"No class is named {name[:200]!r}.")
    return render(
        request,
        "class.html",
        entry=found,
        terms=classes.telling_terms(service.store, [name], 40)[name],
        doubts=classes.doubts(service.store, 25, name),
    )
