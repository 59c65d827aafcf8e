"""systemd's notification protocol, sd_notify(3)."""

import contextlib
import os
import socket


def notify(state: str) -> None:
    """Send a state such as `READY=1`. Does nothing outside systemd."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, contextlib.suppress(OSError):
        abstract = address.startswith("@")
        channel.sendto(
            state.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if abstract else address
        )
