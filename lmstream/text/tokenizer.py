"""The text settings that counts and models depend on."""

import unicodedata
from dataclasses import dataclass
from typing import Literal

Unit = Literal["auto", "char", "word"]

MAX_ORDER = 4
# Raise this whenever a text would give other keys, so that stores recount.
REVISION = 1


@dataclass(frozen=True)
class Tokenizer:
    unit: Unit = "auto"
    order: int = 2

    @property
    def fingerprint(self) -> str:
        """Equal for two installs exactly when their counts can be added."""
        parts = [
            f"revision={REVISION}",
            f"unit={self.unit}",
            f"order={self.order}",
            f"unicode={unicodedata.unidata_version}",
        ]
        if self.unit == "word":
            from importlib.metadata import version

            parts.append(f"rjieba={version('rjieba')}")
        return " ".join(parts)
