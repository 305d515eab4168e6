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


def test_a_guess_of_the_code_page_is_named_once(cli, program):
    (program.root / "plan.csv").write_bytes("title\nPrzelew do Łodzi\n".encode("cp1250"))
    assert cli("backlog", "import", "plan.csv").err.count("plan.csv is not Unicode, so it is read as Windows-1252") == 1


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Где моя карта?,карты", "cp1251"), ("我的卡在哪里,银行卡", "gbk"), ("カードはどこですか,カード", "cp932")],
)
def test_another_script_in_an_old_code_page_is_refused(text, encoding):
    with pytest.raises(BadInput, match="Save it as UTF-8"):
        decode(f"input,expected\n{text}\n".encode(encoding))


def test_what_is_not_text_is_refused(tmp_path):
    with pytest.raises(BadInput, match="picture.csv: this is not text"):
        decode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x01\0\x81", tmp_path / "picture.csv")
