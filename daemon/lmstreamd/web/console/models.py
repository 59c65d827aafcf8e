"""Model versions: comparing two, rolling back, and following the learner again."""

from typing import Any, NamedTuple

from fastapi import APIRouter, Request, Response

from lmstreamd.store.models import ModelInfo
from lmstreamd.web.console.rendering import redirect, render
from lmstreamd.web.handles import Serial, TheService

SHOWN = 30
_CHANGES_SHOWN = 50
_MEASURES = ("documents", "precision", "recall")


class ClassChange(NamedTuple):
    name: str
    before: dict[str, Any]
    after: dict[str, Any]

    @property
    def size(self) -> float:
        """A class that came or went ranks above any change in quality."""
        if not (self.before and self.after):
            return 3
        return sum(abs((self.after[x] or 0) - (self.before[x] or 0)) for x in _MEASURES[1:])


router = APIRouter()


@router.get("/models")
def listing(request: Request, service: TheService) -> Response:
    store = service.store
    status, versions = store.status(), store.models.history(SHOWN)
    if status.model_version and all(info.version != status.model_version for info in versions):
        versions.append(store.models.info(status.model_version))
    return render(request, "models.html", versions=versions, store=status)


@router.get("/models/compare")
def compare(request: Request, service: TheService, before: Serial, after: Serial) -> Response:
    old, new = service.store.models.info(before), service.store.models.info(after)
    changes = _changes(old, new)
    return render(
        request,
        "compare.html",
        before=old,
        after=new,
        changes=changes[:_CHANGES_SHOWN],
        changed=len(changes),
    )


@router.post("/models/{version}/serve")
def roll_back(service: TheService, version: Serial) -> Response:
    service.store.models.rollback(version)
    return redirect("/models")


@router.post("/models/unpin")
def unpin(service: TheService) -> Response:
    service.store.models.unpin()
    return redirect("/models")


def _changes(before: ModelInfo, after: ModelInfo) -> list[ClassChange]:
    old, new = before.report["classes"], after.report["classes"]
    pairs = (ClassChange(name, old.get(name, {}), new.get(name, {})) for name in sorted(old | new))
    changed = (c for c in pairs if any(c.before.get(x) != c.after.get(x) for x in _MEASURES))
    return sorted(changed, key=lambda change: -change.size)
