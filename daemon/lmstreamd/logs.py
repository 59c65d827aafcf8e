"""Structured logs: JSON in a pipe, readable on a terminal."""

import logging
from typing import TextIO

import structlog

# They report every reconnection and job run; our own events say what matters.
_TALKATIVE = {"kafka": logging.WARNING, "apscheduler": logging.ERROR, "alembic": logging.WARNING}


def configure(stream: TextIO, level: str, format: str = "auto") -> None:
    """Send our events and the libraries' records to `stream`, all in one form."""
    readable = format == "text" or (format == "auto" and stream.isatty())
    # The plain traceback leaves out local variables, which may hold secrets.
    renderer = (
        structlog.dev.ConsoleRenderer(
            colors=stream.isatty(), exception_formatter=structlog.dev.plain_traceback
        )
        if readable
        else structlog.processors.JSONRenderer()
    )
    handler = logging.StreamHandler(stream)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.stdlib.add_log_level,
                structlog.processors.TimeStamper(fmt="iso"),
                *([] if readable else [structlog.processors.format_exc_info]),
                renderer,
            ]
        )
    )
    if level != "debug":
        # A filter and not a level: kafka.clients listens to these records for a failure's cause.
        handler.addFilter(lambda record: not record.name.startswith("kafka."))
    logging.basicConfig(handlers=[handler], level=level.upper(), force=True)
    logging.captureWarnings(True)
    for name, least in _TALKATIVE.items():
        # Never below INFO: kafka-python's debug records hold whole requests, passwords included.
        logging.getLogger(name).setLevel(logging.INFO if level == "debug" else least)
    structlog.configure(
        processors=[
            structlog.stdlib.filter_by_level,
            structlog.stdlib.ProcessorFormatter.wrap_for_formatter,
        ],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
    )
