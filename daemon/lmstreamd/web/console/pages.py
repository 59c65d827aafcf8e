"""Mounts the console's pages and its style sheet and script."""

from pathlib import Path

from fastapi import FastAPI
from starlette.staticfiles import StaticFiles

from lmstreamd.web.console import (
    classes,
    dead_letters,
    models,
    overview,
    results,
    review,
    sign_in,
    trial,
)


def install(app: FastAPI) -> None:
    for page in overview, review, results, classes, models, dead_letters, trial:
        app.include_router(page.router, include_in_schema=False)
    if app.state.credentials is not None:
        app.include_router(sign_in.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
