import bz2
import gzip
import json
import lzma
import shutil
import tracemalloc
from pathlib import Path

import pytest

from lmstreamd.formats.files import FileError
from lmstreamd.formats.files.sources import zstd
from lmstreamd.formats.limits import MAX_RECORD_BYTES
from lmstreamd.formats.mapping import FieldMapping

RECORDS = [{"id": "a", "text": "goal", "labels": ["sport"]}, {"id": "b", "text": "x", "labels": []}]
VOTES = [("a", "goal", ("sport",)), ("b", "x", ())]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS).encode()
COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd.compress}


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a"])
@pytest.mark.parametrize(
    "text",
    [
        LINES,
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    ],
)
def test_json_is_read_however_it_is_laid_out(write, votes, reports, name, text):
    assert (votes(write(name, text)), reports) == (VOTES, [])


def test_bad_lines_are_reported_and_the_rest_are_read(write, votes, reports):
    first, last = LINES.splitlines(keepends=True)
    huge = b'{"text": "' + b"a" * MAX_RECORD_BYTES + b'"}\n'
    assert votes(write("a.jsonl", first + b"oops\n[]\n\xff\n" + huge + b"{}\n" + last)) == VOTES
    causes = ["not JSON", "an array", "not valid utf-8", "over the limit", "no labels"]
    for line, (report, cause) in enumerate(zip(reports, causes, strict=True), 2):
        assert report.startswith(f"a.jsonl:{line}: ")
        assert cause in report


def test_an_array_gives_the_line_of_a_bad_item_and_of_its_broken_end(write, reader, reports):
    found = reader().documents([write("a.json", '[\n{"text": "a"},\n7,\n{"text": "b"},\n{"te')])
    assert [next(found).text, next(found).text] == ["a", "b"]
    assert reports == ["a.json:3: it is a number, not a JSON object"]
    with pytest.raises(FileError, match=r"a\.json:5: it is not JSON"):
        next(found)


def test_a_field_that_was_named_must_be_there(write, votes, reports):
    assert votes(write("a.jsonl", LINES), fields=FieldMapping(labels="topic")) == []
    assert "no value at 'topic'" in reports[0]


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_files_are_read_and_a_cut_one_is_noticed(write, votes, suffix):
    packed = COMPRESSORS[suffix](LINES)
    assert votes(write(f"a.jsonl.{suffix}", packed + packed)) == VOTES * 2
    with pytest.raises(FileError, match=f"cut.{suffix}: it is damaged or cut short"):
        votes(write(f"cut.{suffix}", packed[:-6]))


def test_fasttext_lines(write, reader, reports):
    path = write("a.txt", "__label__a __label__b club shares\n\nrate __label__A\nx__label__c\n")
    assert reader().examples([path]) == (["club shares", "rate"], [("a", "b"), ("a",)])
    assert reports[0].startswith("a.txt:4: it has no labels")


@pytest.mark.parametrize("archive", [None, "zip", "gztar"])
def test_a_folder_for_each_class(write, votes, reports, archive):
    write("news/sport/1.txt", "{goal}\nmatch")
    write("news/Real Estate/1", "<html><title>Flat</title><p>to rent")
    write("news/sport/.DS_Store", b"\0\0\0\1")
    write("news/sport/photo.png", b"\x89PNG\r\n\x1a\n")
    path = shutil.make_archive("packed", archive, base_dir="news") if archive else "news"
    assert sorted(votes(path)) == [
        ("news/Real Estate/1", "Flat\nto rent", ("Real Estate",)),
        ("news/sport/1.txt", "{goal}\nmatch", ("sport",)),
    ]
    assert ["photo.png" in report for report in reports] == [True]


def test_a_zip_with_a_garbled_name_is_refused(write, votes):
    write("news/é.txt", "goal")
    packed = Path(shutil.make_archive("news", "zip", "news")).read_bytes()
    with pytest.raises(FileError, match="cannot be unpacked"):
        votes(write("a.zip", packed.replace("é".encode(), b"\xff\xff")))


def test_a_folder_does_not_stand_in_for_a_misnamed_field(write, votes, reports):
    write("data/train/a.jsonl", [{"text": "goal", "topic": "sport"}])
    assert votes("data") == []
    assert "'topic'" in reports[0]


def test_a_link_that_leads_back_is_followed_once(write, votes):
    write("news/sport/1.txt", "goal")
    Path("news/sport/again").symlink_to("..")
    assert len(votes("news")) == 1


def test_a_spreadsheet_and_an_empty_file_are_named_for_what_they_are(write, votes, reports):
    with pytest.raises(FileError, match="save it as CSV"):
        votes(write("a.xlsx", b"PK\x03\x04"))
    assert (votes(write("a.csv", "")), reports) == ([], ["a.csv: it holds no records"])


def warc_record(kind, url, block, content_type="application/http;msgtype=response"):
    return (
        f"WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Record-ID: <urn:uuid:1>\r\n"
        f"WARC-Date: 2026-05-01T10:00:00Z\r\nWARC-Target-URI: {url}\r\n"
        f"Content-Type: {content_type}\r\nContent-Length: {len(block)}\r\n\r\n"
    ).encode() + (block + b"\r\n\r\n")


def response(url, body, status=200, headers="Content-Type: text/html; charset=gbk"):
    return warc_record("response", url, f"HTTP/1.1 {status} X\r\n{headers}\r\n\r\n".encode() + body)


def crawl():
    packed = gzip.compress(b"<p>bank")
    return [
        warc_record("warcinfo", "", b"software: a crawler", "application/warc-fields"),
        warc_record("request", "http://a/", b"GET / HTTP/1.1\r\n\r\n", "application/http"),
        response("<http://a/>", "<p>足球".encode("gbk")),
        response("http://gone/", b"<p>Not found", 404),
        response("http://logo/", b"\x89PNG", headers="Content-Type: image/png"),
        response(
            "http://b/",
            b"%x\r\n%s\r\n0\r\n\r\n" % (len(packed), packed),
            headers="Transfer-Encoding: chunked\r\nContent-Encoding: gzip",
        ),
        warc_record("revisit", "http://a/", b"HTTP/1.1 200 OK\r\n\r\n"),
        warc_record("conversion", "http://c/", b"a <b> c", "text/plain"),
    ]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_web_archive_gives_its_pages_alone(write, reader, reports, pack):
    files = reader()
    found = files.documents([write("crawl", b"".join(map(pack, crawl())))])
    assert [(page.id, page.text) for page in found] == [
        ("http://a/", "足球"),
        ("http://b/", "bank"),
        ("http://c/", "a <b> c"),
    ]
    assert (sum(files.skipped.values()), reports) == (2, [])


def test_a_damaged_page_of_a_web_archive_is_reported(write, reader, reports):
    bad = response("http://x/", b"not gzip at all", headers="Content-Encoding: gzip")
    assert len(list(reader().documents([write("a.warc", bad + b"".join(crawl())[:-8])]))) == 2
    assert reports[0].startswith("a.warc:1: the response cannot be unpacked")
    assert reports[1] == "a.warc:9: the archive is cut short"


@pytest.mark.parametrize(
    ("name", "opening", "record", "closing"),
    [
        ("a.jsonl", "", '{"text": "%s"}\n', ""),
        ("a.json", "[", '{"text": "%s"},', '{"text": ""}]'),
        ("a.csv", "text\n", "%s\n", ""),
        ("a.txt", "", "__label__a %s\n", ""),
    ],
)
def test_memory_does_not_grow_with_the_file(write, reader, name, opening, record, closing):
    path = write(name, opening + record % ("goal " * 4000) * 1500 + closing)
    tracemalloc.start()
    try:
        count = sum(1 for _ in reader().documents([path]))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert count >= 1500
    assert peak < Path(path).stat().st_size / 4
