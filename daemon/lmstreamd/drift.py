"""How far recent documents have moved from earlier ones."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable

WINDOW_DOCUMENTS = 500
WINDOW_SECONDS = 60
MEMORY_SECONDS = 24 * 3600


class Drift:
    """Compares each window of values with an average of the earlier windows. Not thread-safe."""

    def __init__(self, now: float) -> None:
        self.distance = 0.0
        """The share of the latest window that would have to change, beyond sampling noise."""
        self._window: Counter[Hashable] = Counter()
        self._opened = now
        self._past: dict[Hashable, float] = {}
        self._windows = 0

    def add(self, values: Iterable[Hashable], now: float) -> None:
        self._window.update(values)
        if now - self._opened >= WINDOW_SECONDS and self._window.total() >= WINDOW_DOCUMENTS:
            self._close_window(now)

    def _close_window(self, now: float) -> None:
        size = self._window.total()
        pairs = {
            value: (self._past.get(value, 0.0), self._window[value] / size)
            for value in self._past.keys() | self._window.keys()
        }
        if self._windows:
            total_variation = sum(abs(new - old) for old, new in pairs.values()) / 2
            # Two samples of one distribution differ too, the more so the more classes it has.
            samples = 1 / size + 1 / (size * self._windows)
            spread = sum(math.sqrt(old * max(0, 1 - old)) for old, _ in pairs.values())
            self.distance = max(0, total_variation - spread * math.sqrt(samples / (2 * math.pi)))
        self._windows += 1
        weight = max(1 / self._windows, 1 - math.exp((self._opened - now) / MEMORY_SECONDS))
        self._past = {value: old + weight * (new - old) for value, (old, new) in pairs.items()}
        self._window, self._opened = Counter(), now
