"""Speed and peak memory of every file format, through `lmstream classify`.

The model is the default one, trained on 20 Newsgroups. Each format holds that corpus's test
documents, once and `--times` over. Then come real pages, 1 MB pages, and the decoder alone.
"""

import csv
import gzip
import html
import io
import json
import lzma
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import click

import lmstream
from benchmarks import corpora
from benchmarks.record import table
from benchmarks.speed.timing import run_command
from lmstream.text.html import MAX_MARKUP, read_html
from lmstreamd.formats.records import Decoder

_HOSTILE = {
    "nested lists": ("", "<ul><li>"),
    "misnested tags": ("", "<b><div></b>"),
    "attributes": ("<p ", "a=1 "),
    "character references": ("", "&ab"),
    "brackets in a script": ("<script>", "<"),
}


def json_lines(texts: list[str], shape: Callable[[str], dict] = lambda x: {"text": x}) -> bytes:
    return "".join(json.dumps({"id": n} | shape(x)) + "\n" for n, x in enumerate(texts)).encode()


def spreadsheet(texts: list[str]) -> bytes:
    csv.writer(out := io.StringIO()).writerows([("id", "text"), *enumerate(texts)])
    return out.getvalue().encode()


def web_archive(pages: list[bytes]) -> bytes:
    blocks = (b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n" + page for page in pages)
    return b"".join(
        b"WARC/1.1\r\nWARC-Type: response\r\nWARC-Target-URI: https://example.org/%d\r\n"
        b"Content-Type: application/http;msgtype=response\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n"
        % (number, len(block), block)
        for number, block in enumerate(blocks)
    )


FORMATS: dict[str, Callable[[list[str]], bytes]] = {
    "lines.jsonl": json_lines,
    "lines.jsonl.gz": lambda texts: gzip.compress(json_lines(texts), 1),
    "lines.jsonl.xz": lambda texts: lzma.compress(json_lines(texts), preset=0),
    "array.json": lambda texts: json.dumps([{"text": x} for x in texts], indent=1).encode(),
    "table.csv": spreadsheet,
    "fasttext.txt": lambda texts: "".join(
        f"__label__a {' '.join(x.split())}\n" for x in texts
    ).encode(),
    "crawl.warc": lambda texts: web_archive([html.escape(x).encode() for x in texts]),
    "label-studio.jsonl": lambda texts: json_lines(
        texts, lambda x: {"data": {"text": x}, "annotations": []}
    ),
    "doccano.jsonl": lambda texts: json_lines(
        texts, lambda x: {"text": x, "label": [], "Comments": []}
    ),
    "prodigy.jsonl": lambda texts: json_lines(texts, lambda x: {"text": x, "_input_hash": 1}),
    "argilla.jsonl": lambda texts: json_lines(
        texts, lambda x: {"fields": {"text": x}, "responses": {}}
    ),
}


def real_pages() -> list[bytes]:
    with tarfile.open(corpora.FOLDER / "pages.tar.xz") as archive:
        return [archive.extractfile(member).read() for member in archive if member.isfile()]


def inputs(folder: Path, texts: list[str], times: int) -> Iterator[tuple[Path, int]]:
    """Write each input in turn. Gives its path and its number of documents."""

    def written(name: str, content: bytes) -> Path:
        (folder / name).write_bytes(content)
        return folder / name

    yield written("one.jsonl", json_lines(texts[:1])), 1
    for name, make in FORMATS.items():
        for many in (texts, texts * times):
            yield written(name, make(many)), len(many)
        (folder / name).unlink()
    (folder / "folder").mkdir()
    for many in (texts, texts * times):
        for number, text in enumerate(many):
            written(f"folder/{number}.txt", text.encode())
        yield folder / "folder", len(many)
    pages = real_pages()
    yield written("real-pages.warc", web_archive(pages * times)), len(pages) * times
    large = [(page * (2**20 // len(page) + 1))[: 2**20] for page in pages]
    yield written("1-MB-pages.warc", web_archive(large)), len(large)


def classify(model: Path, path: Path, documents: int) -> list[str]:
    run = run_command("classify", "--model", model, path)
    if run.lines != documents:
        raise RuntimeError(f"{path.name} gave {run.lines:.0f} results for {documents} documents")
    rate = f"{documents / run.cpu:,.0f}"
    figures = f"{run.wall:.2f}", f"{run.cpu:.2f}", rate, f"{run.megabytes:.0f}"
    return [path.name, f"{documents:,}", *figures]


def each(work: Callable[..., object], items: list) -> float:
    """CPU seconds for one item."""
    start = time.process_time()
    for item in items:
        work(item)
    return (time.process_time() - start) / len(items)


def decoding(texts: list[str]) -> Iterator[tuple[str, str]]:
    records, pages = json_lines(texts).splitlines(), real_pages()
    for name, items, work in (
        ("JSON record", records * 5, Decoder().document),
        ("real page", pages * 3, read_html),
    ):
        size = sum(map(len, items)) / len(items) / 1000
        yield f"{name}, {size:.0f} KB on average", f"{each(work, items) * 1e6:,.1f} µs"
    for name, (opening, unit) in _HOSTILE.items():
        page = opening + unit * (MAX_MARKUP // len(unit))
        yield f"page at the limit: {name}", f"{each(read_html, [page]):.2f} s"


@click.command(help=__doc__)
@click.option("--times", default=10, show_default=True, help="How much larger the large files are.")
def main(times: int) -> None:
    texts, _ = corpora.load("20news", "test")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        model = lmstream.train(*corpora.load("20news", "train"))
        model.classify(texts[:1])  # compiled code is cached before any run is timed
        model.save(folder / "model")
        rows = [classify(folder / "model", *given) for given in inputs(folder, texts, times)]
    header = ["input", "documents", "wall s", "CPU s", "documents per CPU s", "peak MB"]
    click.echo(table(header, rows))
    click.echo("\n" + table(["decoding alone", "CPU time"], decoding(texts)))


if __name__ == "__main__":
    main()
