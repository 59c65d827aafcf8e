import re
import tarfile

import pytest
from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree

from benchmarks import corpora
from lmstream.text.html import MAX_MARKUP, Page, read_html


@pytest.mark.parametrize(
    ("markup", "body"),
    [
        ("<p>one</p><p>two</p>three<br>four", "one\ntwo\nthree\nfour"),
        ("<td>a</td><td>b</td><a>c</a><a>d</a>", "a b c d"),
        ("<b>F</b>oot<wbr>ba<!-- -->ll", "Football"),
        ("a \n\t b&nbsp;c", "a b c"),
        ("caf&eacute; &#x4e2d;&#25991; AT&T &lt;script&gt;", "café 中文 AT&T <script>"),
        ("&#0;&#xd83d;&#9999999999;", "\ufffd\ufffd\ufffd"),
        ("1 < 2 and 3 > 2", "1 < 2 and 3 > 2"),
        ("""<a title="a > b" href='c>d' x=e>link</a>""", "link"),
        ("""<a href=x">link</a> "quoted\"""", 'link "quoted"'),
        ("<!DOCTYPE html><?xml a?><!--> a <!-- <p>b</p> --> c", "a c"),
        ("a\0b", "ab"),
        ("a<p class='never closed>b", "a"),
        ("a<!-- never closed", "a"),
    ],
)
def test_text_is_read_as_it_is_shown(markup, body):
    assert read_html(markup) == Page(None, body)


@pytest.mark.parametrize(
    "unseen",
    [
        "<script>if (a < b) write('<p>code</p>')</script>",
        "<SCRIPT type='a>b'>code</ScRiPt >",
        "<script>'</scripts>' code</script>",
        "<script><!-- write('<script>code</script>'); code --></script>",
        "<script><!-- code </script>",
        "<style>p > a {color: red}</style>",
        "<noscript><p>Enable JavaScript</p></noscript>",
        "<template><p>later</p></template>",
        "<select><option>Albania<option>Algeria</select>",
    ],
)
def test_scripts_and_styles_never_become_words(unseen):
    assert read_html(f"<p>before{unseen}<p>after").body == "before\nafter"


def test_a_script_that_never_ends_takes_the_rest_of_the_page():
    assert read_html("text<script>code<p>code").body == "text"


def test_the_title_is_kept_apart_and_a_drawing_has_none():
    assert read_html("<TITLE> Fish &amp;\nchips </TITLE>menu") == Page("Fish & chips", "menu")
    assert read_html("<svg><title>Search</title></svg>").title is None


@pytest.mark.parametrize(
    ("encoding", "declaration", "content_type"),
    [
        ("utf-8", "", None),
        ("gbk", '<meta charset="gb2312">', None),
        ("gbk", "", "text/html; charset=GBK"),
        ("gbk", "", None),
        ("utf-16", "", None),
        ("utf-16", '<meta charset="utf-8">', "text/html; charset=latin-1"),
    ],
)
def test_bytes_are_decoded_as_a_browser_would(encoding, declaration, content_type):
    text = "中国队在昨天的足球比赛中以三比一战胜了对手，球迷们非常高兴。"
    markup = f"{declaration}<title>体育新闻</title><p>{text}".encode(encoding)
    assert read_html(markup, content_type) == Page("体育新闻", text)


MANY = 100_000


@pytest.mark.parametrize(
    "markup",
    [
        pytest.param("<ul><li>" * MANY, id="nesting"),
        pytest.param("<b>" * MANY + "<div>" * MANY + "</b>" * MANY, id="misnested"),
        pytest.param("".join(f"<b a={n}><p>" for n in range(MANY)), id="unclosed formatting"),
        pytest.param("<p " + " ".join(f"a{n}=1" for n in range(MANY)) + ">", id="attributes"),
        pytest.param("<script>" + "<!--<script>" * MANY + "--></script>", id="escapes"),
        pytest.param("<p" + " =" * MANY + " a>", id="equals signs"),
    ],
)
def test_markup_that_holds_a_tree_builder_for_minutes_is_read(markup):
    assert read_html(f"start {markup} end").body.split() == ["start", "end"]


def test_a_reference_of_any_length_is_no_error():
    assert read_html("&#" + "9" * MANY).body.startswith("\ufffd")


def test_markup_past_the_limit_is_left_out():
    assert read_html("start" + " " * MAX_MARKUP + "end").body == "start"


def test_real_pages_have_the_words_that_a_full_parser_finds():
    archive = corpora.FOLDER / "pages.tar.xz"
    if not archive.exists():
        pytest.skip("set LMSTREAM_CORPORA to a folder that holds pages.tar.xz")
    with tarfile.open(archive) as pages:
        for member in filter(tarfile.TarInfo.isfile, pages):
            markup = pages.extractfile(member).read().decode(errors="replace")
            page, tree = read_html(markup), HTMLTree.parse(markup)
            theirs = set(re.findall(r"\w+", extract_plain_text(tree, alt_texts=False)))
            assert (page.title or "").split() == (tree.title or "").split()
            assert len(theirs & set(re.findall(r"\w+", page.body))) >= 0.95 * len(theirs)
