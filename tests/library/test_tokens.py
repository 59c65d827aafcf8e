import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lmstream.text import compose
from lmstream.text.tokens import batches, locate, tokenize


def keys(text, unit="auto"):
    return tokenize([text], unit).keys.tolist()


def written(text, unit="auto"):
    return [text[start:end] for start, end in locate([text], unit)[1]]


@pytest.mark.parametrize(
    ("text", "unit", "tokens"),
    [
        ("It's 3.5%, a_b!", "auto", ["It", "s", "3", "5", "a", "b"]),
        ("iPhone手机，很好", "auto", ["iPhone", "手", "机", "很", "好"]),
        ("हिन्दी भाषा", "auto", ["हिन्दी", "भाषा"]),
        ("ที่นี่", "auto", ["ที่", "นี่"]),
        ("한국어 문서", "auto", ["한국어", "문서"]),
        ("a😀b \ud83d \0c", "auto", ["a", "b", "c"]),
        ("他来到北京大学 at noon", "word", ["他", "来到", "北京大学", "at", "noon"]),
        ("ab, 中", "char", ["a", "b", ", ", "中"]),
        ("  \n", "char", []),
    ],
)
def test_text_is_split_in_any_script(text, unit, tokens):
    assert written(text, unit) == tokens


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Straße", "STRASSE"),
        ("ｆｕｌｌ１", "full1"),
        ("ﬁnal", "final"),
        ("ΟΔΟΣ", "οδος"),
        ("soft\u00adware", "software"),
        ("ｶﾞ", "ガ"),
        ("e\u0323\u0302", "e\u0302\u0323"),
    ],
)
def test_spellings_of_one_word_share_a_key(one, other):
    assert keys(one) == keys(other)


def test_different_words_do_not():
    words = "cafe café cafè ćafe ab ba a aa か が 가 각"
    assert len(set(keys(words))) == len(words.split())


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text(st.characters(categories=["Ll", "Lu", "Mn", "Zs", "Nd"], max_codepoint=0x52F)))
def test_normal_forms_give_the_same_keys(text):
    text = text.replace("\u0345", "")  # the one mark that folds to a letter
    assert keys(unicodedata.normalize("NFC", text)) == keys(unicodedata.normalize("NFD", text))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text()), st.sampled_from(["auto", "char", "word"]))
def test_a_text_has_the_same_keys_alone_and_in_a_batch(texts, unit):
    together = tokenize(texts, unit)
    runs = zip(together.starts, together.starts[1:], strict=False)
    assert [together.keys[a:b].tolist() for a, b in runs] == [keys(text, unit) for text in texts]


def test_batches_cover_every_text_once():
    texts = ["aaaa", "b", "", "cc", "d", "e"]
    assert [texts[run] for run in batches(texts, 4, 3)] == [["aaaa"], ["b", "", "cc"], ["d", "e"]]


def test_a_url_alone_is_nothing_to_read():
    assert compose(" ", None, "https://example.org/a") == ""


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("https://example.org/sport/cup.html?from=feed#top", "\n/sport/cup"),
        ("example.org/%E4%BD%93%E8%82%B2%00", "\n/体育"),
        ("https://example.org/", ""),
        ("http://[broken", ""),
        (None, ""),
    ],
)
def test_a_model_reads_the_title_the_body_and_the_path(url, path):
    text = compose("body", "Title", url)
    assert text == compose(text, "Title", url) == f"Title\nbody{path}"
