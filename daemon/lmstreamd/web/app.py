"""Puts the web application together."""

from functools import cache, partial
from importlib.metadata import version

from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware

from lmstreamd.service import Service
from lmstreamd.web import api, errors, label_studio, openapi, probes
from lmstreamd.web.console import pages
from lmstreamd.web.credentials import Credentials
from lmstreamd.web.guard import Guard


def create_app(service: Service) -> FastAPI:
    settings = service.settings.http
    app = FastAPI(
        title="lmstream",
        version=version("lmstream"),
        # FastAPI's own viewers load scripts from other sites.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    credentials = Credentials(settings.token.get_secret_value()) if settings.token else None
    app.state.service = service
    app.state.credentials = credentials
    app.openapi = cache(partial(openapi.describe, app))  # type: ignore[method-assign]
    errors.install(app)

    app.include_router(api.router)
    app.include_router(probes.router)
    app.include_router(
        label_studio.router(
            classify=service.intake.classify,
            model_version=lambda: current.number if (current := service.served.current) else None,
            submit=service.intake.feedback,
        )
    )
    pages.install(app)

    app.add_middleware(Guard, settings, credentials)
    if settings.allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.allowed_origins,
            allow_methods=["GET", "POST", "DELETE"],
            allow_headers=["authorization"],
        )
    return app
