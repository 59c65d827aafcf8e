"""Reading documents and labels from files of any format."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from lmstream.labels import identity
from lmstreamd.formats import names, native
from lmstreamd.formats.cleaning import listing
from lmstreamd.formats.files import detection
from lmstreamd.formats.files.options import FileOptions
from lmstreamd.formats.files.sources import Source, reading, sources
from lmstreamd.formats.mapping import Record
from lmstreamd.formats.tools import Export, argilla, doccano, label_studio, prodigy
from lmstreamd.messages import Document, Feedback, RecordError

Paths = Iterable[str | Path]
_T = TypeVar("_T")


def _to_stderr(message: str) -> None:
    print(message, file=sys.stderr)


class Reader:
    """Streams the records of files, folders and archives; "-" is standard input.

    A bad record is reported as `file:line: cause`, counted in `refused`, and passed over. A file
    that cannot be read any further raises FileError.
    """

    def __init__(
        self, options: FileOptions | None = None, report: Callable[[str], object] = _to_stderr
    ) -> None:
        self.options = options or FileOptions()
        self.report = report
        self.refused = 0
        self.skipped: Counter[str] = Counter()
        """Records that are sound but not wanted, by reason."""
        self._records = 0
        self._spellings: dict[str, str] = {}

    def documents(self, paths: Paths) -> Iterator[Document]:
        """Each record as a document to classify. Any labels are ignored."""
        return self._read(paths, self._document, labelled=False)

    def feedback(self, paths: Paths) -> Iterator[Feedback]:
        """Each vote in the files."""
        return self._read(paths, self._votes, labelled=True)

    def examples(self, paths: Paths) -> tuple[list[str], list[tuple[str, ...]]]:
        """Texts and their labels, in memory. A class keeps the first spelling this reader met."""
        texts, labels = [], []
        for text, given in self._read(paths, self._examples, labelled=True):
            texts.append(text)
            labels.append(tuple(self._spellings.setdefault(identity(one), one) for one in given))
        return texts, labels

    def _read(
        self,
        paths: Paths,
        build: Callable[[Record, Export | None, Source], list[_T]],
        *,
        labelled: bool,
    ) -> Iterator[_T]:
        for path in paths:
            before = self._records
            for source in sources(path):
                with reading(source.name):
                    yield from self._read_source(source, build, labelled)
            if self._records == before:
                self.report(f"{path}: it holds no records")

    def _read_source(
        self,
        source: Source,
        build: Callable[[Record, Export | None, Source], list[_T]],
        labelled: bool,
    ) -> Iterator[_T]:
        fields = self.options.fields
        structured, rows = detection.rows(source, self.options, labelled=labelled)
        exports: list[Export] = []
        if structured:
            # Its records should have labels: the folder's name would hide a misnamed field.
            source = source._replace(folder=None)
            exports = [
                label_studio.Tasks(fields),
                argilla.Records(fields),
                prodigy.Answers(fields),
                doccano.Examples(fields, source.path.stem if source.collected else None),
            ]
        for line, record in rows:
            self._records += 1
            try:
                if isinstance(record, RecordError):
                    raise record
                export = next((export for export in exports if export.matches(record)), None)
                if structured and export is None:
                    record = names.rename(record, fields, labelled=labelled)
                messages = build(record, export, source)
            except native.NotAPageError:
                self.skipped["error pages, redirects or other media"] += 1
            except RecordError as error:
                self.refused += 1
                self.report(f"{source.name}{'' if line is None else f':{line}'}: {error}")
            else:
                yield from messages

    def _document(self, record: Record, export: Export | None, _: Source) -> list[Document]:
        return [native.document(export.content(record) if export else record)]

    def _votes(self, record: Record, export: Export | None, source: Source) -> list[Feedback]:
        if export:
            votes = export.votes(record)
        elif "labels" not in record and not record.get("retract"):
            if source.folder is None:
                raise RecordError(_no_labels(record))
            votes = [native.feedback(record | {"labels": source.folder})]
        elif record.get("labels") in (None, "") and not record.get("retract"):
            votes = []
        else:
            votes = [native.feedback(record)]
        if not votes:
            self.skipped["records that nobody has labelled"] += 1
        return votes

    def _examples(
        self, record: Record, export: Export | None, source: Source
    ) -> list[tuple[str, tuple[str, ...]]]:
        examples = []
        for vote in self._votes(record, export, source):
            if vote.retract:
                self.skipped["retractions"] += 1
            elif vote.text is None:
                raise RecordError("it has no text, and there is no stored document to refer to")
            else:
                examples.append((vote.text, vote.labels))
        return examples[-1:]


def _no_labels(record: Record) -> str:
    return (
        f"it has no labels among its fields ({listing(record)}); name their field with "
        "--labels-field, or put each file in a folder named for its class"
    )
