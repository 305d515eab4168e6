import pytest
from hypothesis import given
from hypothesis import strategies as st

from metaevo.core.errors import BadInput
from metaevo.formats.text import decode

TABLE = "input,expected\r\nCafé “Müller” – 5 €,007\r\nWhere is my card?,cards\r\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_each_encoding_gives_the_same_text(encoding):
    assert decode(TABLE.encode(encoding)) == TABLE.replace("\r\n", "\n")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "{}",
        "{\\",
        "If the subsc€ription is successful",
        "card\u200b_linking",
        "\x1b[31mred\x1b[0m",
        "ID3,name\n1,é\n",
        "1 +AGE- 2 ~{ 3",
        "\x1b$B not Japanese \x1b(B",
        '<meta charset="windows-1252"><p>café</p>',
        "# coding: latin-1\ncafé",
        "a" * 300_000 + "é",
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_utf_8_that_looks_like_something_else_is_still_utf_8(text):
    assert decode(text.encode()) == text


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")))
def test_any_utf_8_reads_back(text):
    assert decode(text.encode()) == text


def test_an_accent_late_in_a_long_file_is_found():
    text = "plain,row\n" * 50_000 + "José,Müller\n"
    assert decode(text.encode("cp1252")) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Где моя карта?,карты", "cp1251"), ("我的卡在哪里,银行卡", "gbk"), ("カードはどこですか,カード", "cp932")],
)
def test_another_script_in_an_old_code_page_is_refused(text, encoding):
    with pytest.raises(BadInput, match="Save it as UTF-8"):
        decode(f"input,expected\n{text}\n".encode(encoding))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("title,effort\nFix café search,2h\n\x1a", "cp1252"),
        ("Þú ert góð", "cp1252"),
        ("质量检索增强生成系统的评估方法和实践经验总结。" * 20, "utf-16-le"),
        ("1,2\n", "utf-16-le"),
    ],
    ids=["an end-of-file mark", "mostly accents", "no ASCII at all", "very short"],
)
def test_unusual_files_that_the_release_read(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    "data",
    [
        ("input,expected\n" + "Où est le colis 3 déjà payé?,étagère\n" * 30).encode() + b"It\x92s parcel 31,cave\n",
        ("id,input,expected\n" + "1,Где заказ ORDER-10001?,shipped\n" * 30).encode("cp1251"),
    ],
    ids=["UTF-8 with a stray byte", "Russian among ASCII"],
)
def test_what_would_be_garbled_is_refused(data):
    with pytest.raises(BadInput, match="Save it as UTF-8"):
        decode(data)


def test_what_is_not_text_is_refused(tmp_path):
    with pytest.raises(BadInput, match="picture.csv: this is not text"):
        decode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x01\0\x81", tmp_path / "picture.csv")
