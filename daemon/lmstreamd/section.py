"""The base of every group of settings."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator


class Section(BaseModel):
    """Settings that refuse unknown names. The docstring under a field is its description.

    A field `x` with a twin `x_file` can be read from that file, which keeps a secret out of the
    environment.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, hide_input_in_errors=True
    )

    @model_validator(mode="before")
    @classmethod
    def _read_secret_files(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        secrets = {}
        for name in cls.model_fields:
            twin = f"{name}_file"
            if twin not in cls.model_fields or given.get(twin) is None:
                continue
            if given.get(name) is not None:
                raise ValueError(f"set {name} or {twin}, not both")
            try:
                secrets[name] = Path(given[twin]).read_text(encoding="utf-8").strip()
            except (OSError, TypeError, UnicodeDecodeError) as error:
                raise ValueError(f"{twin} cannot be read: {error}") from None
        return given | secrets
