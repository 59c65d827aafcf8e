"""Real servers for tests, on loopback."""

import os
import socket

import pytest


def missing(remedy):
    """Skip a test whose server is not installed. In CI that is a failure."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(remedy)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
