"""Finding lmstream's fields in records of another shape."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

Record = dict[str, Any]

PRESETS = {
    "scrapy-cluster": {
        "html": "body",
        "content_type": "response_headers.Content-Type",
        "metadata": "attrs",
    },
    # Nutch wraps every value in an array, so even the fields that share our names are mapped.
    "nutch": {"id": "id", "url": "url", "title": "title", "text": "content"},
}


def _path(holds: str) -> Any:
    return field(default=None, metadata={"help": f"The field that holds {holds}.", "path": True})


@dataclass(frozen=True)
class FieldMapping:
    """Where each field is, as a dotted path such as `page.body` or `titles.0`.

    A field that is not mapped, or that a record lacks, is read under its own name.
    """

    preset: str | None = field(
        default=None, metadata={"help": f"A crawler's layout: {' or '.join(PRESETS)}."}
    )
    id: str | None = _path("the id")
    text: str | None = _path("plain text")
    html: str | None = _path("HTML")
    url: str | None = _path("the URL")
    title: str | None = _path("the title")
    metadata: str | None = _path("metadata to keep with the result")
    status: str | None = _path("the HTTP status that the crawler got")
    content_type: str | None = _path("the Content-Type that the crawler got")
    labels: str | None = _path("the labels, in a file")
    annotator: str | None = _path("the annotator, in a file")
    at: str | None = _path("the time of labelling, in a file")
    base64: bool = field(
        default=False, metadata={"help": "The HTML field holds the page's bytes in base64."}
    )

    def __post_init__(self) -> None:
        if self.preset is not None and self.preset not in PRESETS:
            raise ValueError(f"preset must be {' or '.join(PRESETS)}, not {self.preset!r}")

    @cached_property
    def paths(self) -> dict[str, str]:
        """The path of each mapped field."""
        named = {f.name: getattr(self, f.name) for f in fields(self) if "path" in f.metadata}
        return PRESETS.get(self.preset or "", {}) | {n: path for n, path in named.items() if path}

    def pick(self, record: Record) -> Record:
        """The mapped fields that the record has, under our names."""
        found: Record = {}
        for name, path in self.paths.items():
            value = find(record, path)
            if isinstance(value, list) and name not in ("labels", "metadata"):
                value = _unwrap(name, value)
            if value is not None:
                found[name] = value
        if "html" in found:
            found.setdefault("text", None)
        if not isinstance(found.get("metadata", {}), dict):
            found["metadata"] = {self.paths["metadata"]: found["metadata"]}
        return found


def _unwrap(name: str, values: list[Any]) -> Any:
    if name in ("text", "html") and all(isinstance(value, str) for value in values):
        return "\n".join(values)
    return values[0] if values else None


def find(value: Any, path: str) -> Any:
    """Follow a path, or give None. A key may itself hold dots, and may differ in case."""
    step, _, rest = path.partition(".")
    if isinstance(value, list):
        child = value[int(step)] if step.isdecimal() and int(step) < len(value) else None
    elif not isinstance(value, dict):
        return None
    elif path in value:
        return value[path]
    else:
        folded = {fold(key): item for key, item in value.items()}
        if fold(path) in folded:
            return folded[fold(path)]
        child = folded.get(fold(step))
    return find(child, rest) if rest else child


def fold(name: str) -> str:
    """A field's name as it is compared."""
    return name.strip().casefold()
