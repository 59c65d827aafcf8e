"""Probes and metrics. They need no token."""

from fastapi import APIRouter, Response
from msgspec import Struct

from lmstreamd import metrics
from lmstreamd.web.handles import TheService
from lmstreamd.web.openapi import answers, json_response

router = APIRouter(tags=["operations"])


class Health(Struct):
    ok: bool
    problems: list[str]


_HEALTH = answers({200: ("All is well.", Health), 503: ("Something is wrong.", Health)}, open=True)


# The probes are coroutines, so they answer while every thread waits for the database.
@router.get("/healthz", openapi_extra=_HEALTH)
async def liveness(service: TheService) -> Response:
    """Fails when a loop is stuck, but not because Kafka or the database is down."""
    return _verdict(service.health.live())


@router.get("/readyz", openapi_extra=_HEALTH)
async def readiness(service: TheService) -> Response:
    """Fails while the database is down or the process is stopping. Does not wait for a model."""
    return _verdict(service.health.ready())


@router.get("/metrics", openapi_extra=answers({200: ("The metrics.", str)}, open=True))
async def prometheus_metrics() -> Response:
    """Metrics in Prometheus's text format."""
    return Response(metrics.exposition(), media_type=metrics.CONTENT_TYPE)


def _verdict(problems: list[str]) -> Response:
    return json_response(Health(not problems, problems), 503 if problems else 200)
