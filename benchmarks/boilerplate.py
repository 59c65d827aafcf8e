"""Does it pay to remove a page's boilerplate, or to build its tree?

Compares `read_html` with Resiliparse, whole and main content only: five-fold cross-validation of
the default model on WebKB's training half, and CPU time on modern pages and on awkward markup.
"""

import json
import lzma
from functools import partial

import click
import numpy as np
from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree
from sklearn.model_selection import StratifiedKFold

import lmstream
from benchmarks import corpora
from benchmarks.formats import each, real_pages
from benchmarks.record import publish, table
from lmstream.text import compose
from lmstream.text.html import Page, read_html

MISNESTED = "<b>" * 20_000 + "<div>" * 20_000 + "</b>" * 20_000


def from_tree(markup: str, main_content: bool) -> Page:
    tree = HTMLTree.parse(markup)
    return Page(tree.title, extract_plain_text(tree, False, main_content))


READERS = {
    "`read_html`": read_html,
    "Resiliparse, whole page": partial(from_tree, main_content=False),
    "Resiliparse, main content": partial(from_tree, main_content=True),
}


def accuracy(texts: np.ndarray, labels: np.ndarray) -> float:
    right = 0
    for seen, held_out in StratifiedKFold(5, shuffle=True, random_state=0).split(texts, labels):
        results = lmstream.train(list(texts[seen]), list(labels[seen])).classify(texts[held_out])
        right += sum(x.labels == [y] for x, y in zip(results, labels[held_out], strict=True))
    return right / len(texts)


@click.command(help=__doc__)
def main() -> None:
    with lzma.open(corpora.path("webkb4", "train")) as lines:
        records = [json.loads(line) for line in lines]
    labels = np.array([record["labels"][0] for record in records], object)
    modern = [page.decode(errors="replace") for page in real_pages()]
    rows = []
    for name, read in READERS.items():
        pages = [(read(record["html"]), record["url"]) for record in records]
        texts = np.array([compose(page.body, page.title, url) for page, url in pages], object)
        times = f"{each(read, modern * 3) * 1000:.2f} ms", f"{each(read, [MISNESTED]):.2f} s"
        rows.append([name, f"{accuracy(texts, labels):.3f}", *times])
    figures = table(["reader", "accuracy", "a modern page", "240 KB of misnested tags"], rows)
    publish("messages.md", "boilerplate", figures)
    click.echo(figures)


if __name__ == "__main__":
    main()
