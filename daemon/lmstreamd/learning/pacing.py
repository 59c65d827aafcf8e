"""How soon the next rebuild may start."""

CORE_SHARE = 1 / 3
BYTES_PER_SECOND = 1e6
BURST_SECONDS = 30.0


class Pace:
    """A quiet spell earns credit for a few rebuilds in a row; the average stays within limits."""

    def __init__(self) -> None:
        self._paid_until = float("-inf")

    def allows(self, now: float) -> bool:
        return now >= self._paid_until

    def charge(self, started: float, cpu_seconds: float, published_bytes: int) -> None:
        cost = max(cpu_seconds / CORE_SHARE, published_bytes / BYTES_PER_SECOND)
        self._paid_until = max(self._paid_until, started - BURST_SECONDS) + cost
