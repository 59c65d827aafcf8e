"""CSV and JSON Lines saved in the usual other ways: the clean file's result, or a clear message."""

import pytest

from lmstreamd.formats.files import FileError
from lmstreamd.formats.mapping import FieldMapping

CSV = 'id,text,label\n007,"goal, ""café""",sport\nd2,"bank\nrate €",Real Estate\n'
JSONL = (
    '{"id": "007", "text": "goal, \\"café\\"", "labels": ["sport"]}\n'
    '{"id": "d2", "text": "bank\\nrate €", "labels": ["Real Estate"]}\n'
)
CLEAN = [("007", 'goal, "café"', ("sport",)), ("d2", "bank\nrate €", ("Real Estate",))]

SAVED = {
    "clean": str.encode,
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "blank lines": lambda text: f"\n{text}\n \n".encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "header case": lambda text: text.replace("id", "ID").replace("text", "Text ").encode(),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize(
    ("name", "text"), [("a.csv", CSV), ("a.jsonl", JSONL), ("a.txt", CSV), ("a", JSONL)]
)
def test_how_a_file_was_saved_changes_nothing(write, votes, reports, name, text, save):
    assert (votes(write(name, save(text))), reports) == (CLEAN, [])


def delimited(mark):
    return CSV.replace(",", mark).replace(f"goal{mark}", "goal,")


@pytest.mark.parametrize(
    "text",
    [
        delimited(";"),
        delimited("\t"),
        delimited("|"),
        delimited(", "),
        "sep=;\n" + delimited(";"),
        "Content\nLabelled pages, May 2026,\n,,\n" + CSV,
        CSV + ",,\n\ufeffid,text,label\n",
        CSV.replace("label", "label,,").replace("sport", "sport,,"),
        CSV.replace("id,text,label", "Doc ID,Content,Category"),
    ],
)
def test_how_a_table_was_laid_out_changes_nothing(write, votes, reports, text):
    assert (votes(write("a.csv", text)), reports) == (CLEAN, [])


@pytest.mark.parametrize(("name", "text"), [("a.csv", CSV), ("a.jsonl", JSONL)])
@pytest.mark.parametrize("encoding", ["cp1252", "cp1250", "gb18030", "utf-16-le"])
def test_an_unmarked_encoding_is_asked_for(write, votes, reports, name, text, encoding):
    path = write(name, text.encode(encoding))
    assert votes(path) == []
    assert reports
    assert all("--encoding" in report for report in reports)
    assert votes(path, encoding=encoding) == CLEAN


def test_a_header_in_a_code_page_is_asked_about_too(write, votes):
    path = write("a.csv", "正文,类别\n足球,体育\n".encode("gbk"))
    fields = FieldMapping(text="正文", labels="类别")
    with pytest.raises(FileError, match="--encoding"):
        votes(path, fields=fields)
    assert votes(path, fields=fields, encoding="gbk")[0][1:] == ("足球", ("体育",))


def test_columns_can_be_named(write, votes):
    renamed = write("a.csv", CSV.replace("id,text,label", "Nr,Beitrag,Thema"))
    assert votes(renamed, fields=FieldMapping(id="nr", text="Beitrag", labels="Thema")) == CLEAN
    headless = write("b.csv", delimited(";").partition("\n")[2])
    assert votes(headless, columns=("id", "text", "label")) == CLEAN


@pytest.mark.parametrize(
    ("text", "fields", "cause"),
    [
        ("sport,goal\n", {}, "a.csv: no header names a text.*--columns"),
        ("text,topic\ngoal,sport\n", {}, "a.csv:1: no column holds the labels.*'topic'"),
        (CSV, {"labels": "topic"}, "no column holds the labels"),
        (CSV, {"text": "story"}, "no column holds the text"),
        ("text,label,Label\ngoal,a,b\n", {}, "more than one column is named 'label'"),
    ],
)
def test_a_header_that_will_not_do_stops_the_file(write, votes, text, fields, cause):
    with pytest.raises(FileError, match=cause):
        votes(write("a.csv", text), fields=FieldMapping(**fields))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("d3,goal, match,sport", "the row has 4 cells and the header 3"),
        ("Total: 2", "the row has 1 cells"),
        ('d3,"goal" match,sport', "badly quoted"),
        ("1.23457E+11,goal,sport", "a spreadsheet has rounded the id"),
        ("d3,goal,sport|finance", "--label-separator '|'"),
    ],
)
def test_a_bad_row_is_reported_by_line_and_costs_only_itself(write, votes, reports, row, cause):
    assert votes(write("a.csv", f"{CSV}{row}\nd4,goal,a\n")) == [*CLEAN, ("d4", "goal", ("a",))]
    (report,) = reports
    assert report.startswith("a.csv:5: ")
    assert cause in report


def test_a_quote_that_never_closes_says_which_lines_it_took(write, votes, reports):
    assert votes(path := write("a.tsv", 'text\tlabel\n"goal\ta\nbank\tb\n')) == []
    assert reports[0].startswith("a.tsv:2: the row, which runs to line 3,")
    assert [text for _, text, _ in votes(path, quotes=False)] == ['"goal', "bank"]


@pytest.mark.parametrize(
    ("cell", "separator", "labels"),
    [
        ('"[""a"", ""b""]"', None, ("a", "b")),
        ("\"['a', 'b']\"", None, ("a", "b")),
        ("[]", None, ()),
        ("[draft]", None, ("[draft]",)),
        ("a | b|", "|", ("a", "b")),
        ("a|b", "", ("a|b",)),
        ('"Arts, Culture"', None, ("Arts, Culture",)),
    ],
)
def test_the_labels_in_a_cell(write, votes, cell, separator, labels):
    path = write("a.csv", f"id,label\nd1,{cell}\n")
    assert votes(path, label_separator=separator) == [("d1", None, labels)]


def test_a_row_with_no_label_is_not_an_example_of_no_class(write, reader):
    files = reader()
    assert list(files.feedback([write("a.csv", "text,label\ngoal,\n")])) == []
    assert files.skipped == {"records that nobody has labelled": 1}
