"""A Label Studio project's labelling configuration, and predictions that fit it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from xml.etree import ElementTree

from lmstream.labels import identity
from lmstreamd.formats.cleaning import clean
from lmstreamd.formats.mapping import FieldMapping, Record
from lmstreamd.messages import RecordError

PATH_SEPARATOR = " / "
"""Joins the levels of a taxonomy into one class name."""

_MAX_LEVELS = 32


@dataclass(frozen=True)
class Control:
    """The tag in which people choose classes, and the tag that shows them the text."""

    name: str
    to_name: str
    kind: str = "choices"
    multiple: bool = True
    mapping: FieldMapping = field(default_factory=FieldMapping)
    """Where a task holds its text, and an annotation its classes."""
    paths: dict[str, list[str]] = field(default_factory=dict)
    """How the project spells each class, by its identity. Empty if it lists none."""

    @staticmethod
    @lru_cache(maxsize=16)
    def of(config: str) -> "Control":
        """The first Choices or Taxonomy that is about a Text or HyperText. Raises RecordError."""
        if "<!ENTITY" in config:
            raise RecordError("the labelling configuration declares XML entities")
        try:
            tags = list(ElementTree.fromstring(clean(config)).iter())
        except ElementTree.ParseError as error:
            raise RecordError(f"the labelling configuration is not XML: {error}") from None
        shown = {tag.get("name"): tag for tag in tags if tag.tag in ("Text", "HyperText")}
        for tag in tags:
            name, to_name = tag.get("name", ""), tag.get("toName", "")
            if tag.tag in ("Choices", "Taxonomy") and to_name in shown:
                if tag.get("perRegion") == "true":
                    continue
                if shown[to_name].get("valueType", "").lower() == "url":
                    raise RecordError("the tasks hold links to texts; lmstream fetches nothing")
                key = shown[to_name].get("value", "").strip().removeprefix("$")
                is_page = shown[to_name].tag == "HyperText"
                return Control(
                    name,
                    to_name,
                    tag.tag.lower(),
                    tag.tag == "Taxonomy" or tag.get("choice") == "multiple",
                    FieldMapping(
                        text=None if is_page else key, html=key if is_page else None, labels=name
                    ),
                    {identity(PATH_SEPARATOR.join(path)): path for path in _paths(tag, [])},
                )
        raise RecordError("the labelling configuration has no Choices about a Text or HyperText")

    def prediction(
        self, labels: Sequence[str], probabilities: dict[str, float], version: int | None
    ) -> Record:
        """A pre-annotation. Classes that the project does not offer are left out."""
        offered = [label for label in labels if not self.paths or identity(label) in self.paths]
        chosen = offered if self.multiple else offered[:1]
        paths = [self.paths.get(identity(label), [label]) for label in chosen]
        if self.kind == "choices" and all(len(path) == 1 for path in paths):
            value: Record = {"choices": [path[0] for path in paths]}
        else:
            value = {self.kind: paths}
        region = {"from_name": self.name, "to_name": self.to_name, "type": self.kind}
        return {
            "model_version": model_name(version),
            "score": probabilities.get(chosen[0], 0.0) if chosen else 0.0,
            "result": [region | {"value": value}] if chosen else [],
        }


REVIEW_CONTROL = Control("label", "text")


def model_name(version: int | None) -> str:
    """Label Studio asks again about a task only when this changes."""
    return f"lmstream-{version or 0}"


def review_config(classes: Sequence[str]) -> str:
    """A configuration that shows review tasks and offers these classes."""
    view = ElementTree.Element("View")
    choices = {"name": REVIEW_CONTROL.name, "toName": REVIEW_CONTROL.to_name}
    control = ElementTree.SubElement(view, "Choices", choices, choice="multiple", showInline="true")
    for name in classes:
        ElementTree.SubElement(control, "Choice", value=name)
    ElementTree.SubElement(view, "Text", name=REVIEW_CONTROL.to_name, value="$text")
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode")


def _paths(tag: ElementTree.Element, above: list[str], level: int = 0) -> Iterator[list[str]]:
    if level > _MAX_LEVELS:
        raise RecordError(f"the labelling configuration nests choices over {_MAX_LEVELS} deep")
    for child in tag:
        path = above
        if child.tag == "Choice":
            # Annotations hold the alias, if there is one.
            path = [*above, child.get("alias") or child.get("value", "")]
            yield path
        yield from _paths(child, path, level + 1)
