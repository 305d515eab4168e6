import io
import json
from pathlib import Path

import docx
import pypdf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metaevo.core.errors import BadInput
from metaevo.research.intake.passages import MAX_CHARACTERS, split
from metaevo.research.intake.readers import read
from metaevo.research.intake.readers.captions import join_cues
from metaevo.research.intake.readers.content import MAX_BYTES
from metaevo.research.intake.readers.json_lines import read_rows
from metaevo.research.intake.readers.pdf import join_pages
from metaevo.research.intake.readers.whitespace import tidy, unwrap


def parsed(name, content):
    return read(content if isinstance(content, bytes) else content.encode(), Path(name).suffix, Path(name))


def saved(document, method):
    getattr(document, method)(out := io.BytesIO())
    return out.getvalue()


def blank_pdf(password=None):
    writer = pypdf.PdfWriter()
    writer.add_blank_page(200, 200)
    if password:
        writer.encrypt(password)
    return saved(writer, "write")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_markdown_loses_its_markup_and_keeps_its_words(encoding):
    source = (
        "---\r\ntitle: 007\r\nAuthor: Ops\r\ncube: 18\r\n---\r\n# Head\r\n![b](x.png) A **café**\r\n[link](http://x)."
    )
    content = parsed("a.md", source.encode(encoding))
    assert (content.title, content.author, content.cube, content.text) == ("007", "Ops", "18", "Head\nA café link.")


@pytest.mark.parametrize("start", ["---\ntitle: Q&amp;A\n---", "<h1>Q&amp;A</h1>", "# Q&amp;A"])
def test_an_entity_in_markdown_is_its_character(start):
    content = parsed("a.md", f"{start}\n\n<p>Carts &gt; orders</p>\n")
    assert content.title == "Q&A" and content.text.endswith("Carts > orders")


def test_a_rule_at_the_top_is_not_front_matter():
    assert parsed("a.md", "---\nJust words here\n\n---\nMore words").text == "Just words here\nMore words"


@pytest.mark.parametrize("page", ["<p>Café hours.</p>", "<html><nav>Home</nav><p>Café hours.</p><footer>Us</footer>"])
def test_a_short_page_or_a_fragment(page):
    assert parsed("a.html", page).text == "Café hours."


def test_docx_has_its_tables_in_order():
    document = docx.Document()
    document.add_paragraph("Before")
    document.add_table(1, 1).cell(0, 0).text = "Inside"
    document.add_paragraph("After")
    assert parsed("a.docx", saved(document, "save")).text == "Before\nInside\nAfter"


def test_a_stuck_transcriber_is_heard_once():
    said = [" We begin.", *[" Thanks for watching."] * 9, " It is very very good.", " go on, go on, go on, go on"]
    whisper = json.dumps({"text": "".join(said), "segments": [{"text": text} for text in said]})
    assert parsed("a.json", whisper).text == "We begin. Thanks for watching. It is very very good. go on"


def test_rolling_captions_are_heard_once_and_real_repeats_stay():
    assert join_cues(["we ship\non friday", "on friday\nif we can", "if we can"]) == "we ship on friday if we can"
    assert join_cues(["I know that", "that is true"]) == "I know that that is true"


def test_a_number_that_is_spoken_is_not_a_cue_number():
    srt = "1\n00:00:01,000 --> 00:00:02,000\nThe answer is\n42\n\n2\n00:00:02,000 --> 00:00:03,000\n<i>R&amp;D</i>\n"
    assert parsed("a.srt", srt).text == "The answer is 42 R&D"


def test_typesetting_is_undone():
    assert tidy(unwrap("an e\ufb03cient re-\ntrieval, well-\nknown and well-known: x²")) == (
        "an efficient retrieval, well-known and well-known: x²"
    )
    pages = [f"Journal of Things\n{words}\n{n}" for n, words in enumerate(["It con-", "tinues to", "the end."], 1)]
    assert tidy(join_pages(pages)) == "It continues to the end."


def test_passages_hold_every_word_once():
    text = "A title\n" + "One short sentence, e.g. this. " * 60 + "\n" + "no stops at all " * 300
    passages = split(tidy(text))
    assert " ".join(passages).split() == text.split()
    assert max(map(len, passages)) <= MAX_CHARACTERS


@pytest.mark.parametrize(
    ("name", "present", "absent"),
    [
        ("youtube_auto_old.vtt", "yeah what this will happen is I'm telling", ["color", "telling this", "yeah yeah"]),
        ("subtitles.srt", "How did we end up here? This place is horrible.", ["rumbling", "melody", "X1", "00:"]),
        ("youtube.json3", "funding is simple. You raise money", ["laughter"]),
        ("saved_page.html", "Emscripten has always focused", ["Edit this page", "Show navigation"]),
        ("two_column.pdf", "consectetuer adipiscing elit", ["\ufb01", "\ufb03", "- "]),
    ],
)
def test_real_files(data, name, present, absent):
    text = parsed(name, (data / "intake" / name).read_bytes()).text
    assert present in text
    assert [each for each in absent if each in text] == []


def test_each_unreadable_file_is_skipped_with_its_cause(program, ingest, cubes):
    files = {
        "empty.md": (b" \n", "empty"),
        "locked.pdf": (blank_pdf("secret"), "encrypted"),
        "scan.pdf": (blank_pdf(), "scanned"),
        "cut.pdf": (blank_pdf()[:90], "damaged"),
        "locked.docx": (b"\xd0\xcf\x11\xe0" + bytes(99), "encrypted"),
        "photo.png": (b"\x89PNG", ".png is not a format"),
        "other.json": (b"[1]", "not a transcript"),
        "huge.txt": (b"", "over the limit of 50 MB"),
    }
    inbox = program.root / "backlog/inbox"
    inbox.mkdir(parents=True)
    for name, (content, _) in {**files, "good.txt": (b"Refund the invoice.", ""), ".DS_Store": (b"x", "")}.items():
        (inbox / name).write_bytes(content)
    with (inbox / "huge.txt").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    result = ingest()
    causes = {Path(each["source"]).name: each["cause"] for each in result["skipped"]}
    assert causes.keys() == files.keys()
    assert [name for name, (_, cause) in files.items() if cause not in causes[name]] == []
    assert [each["source"] for each in result["documents"]] == ["backlog/inbox/good.txt"]


def test_a_bad_row_is_skipped_by_its_line(write, ingest, cubes):
    lines = ['{"text": "Refunds \\ud800\\u0000"}', "{oops", '{"body": "x"}', '{"text": "x", "cube": "Biling"}']
    result = ingest(write("r.jsonl", "\n".join(lines)))
    assert [each["title"] for each in result["documents"]] == ["Refunds"]
    assert [each["source"] for each in result["skipped"]] == [f"r.jsonl, line {n}" for n in (2, 3, 4)]
    assert 'Did you mean "Billing"' in result["skipped"][2]["cause"]


SCRAPS = [
    "---\n",
    "title: ",
    "# ",
    "<p>",
    "</html>",
    "00:01.000 --> 00:02.000\n",
    '{"text": ',
    '"a b"',
    "}",
    "[",
    "\n",
    "word ",
]
HALF_FORMED = st.lists(st.sampled_from(SCRAPS) | st.text(max_size=3)).map(lambda parts: "".join(parts).encode())
WORDS = st.lists(st.text("abcdefghijklmnopqrstuvwxyzéß", min_size=1, max_size=9), min_size=1, max_size=60, unique=True)


@pytest.mark.parametrize("suffix", [".md", ".txt", ".html", ".pdf", ".docx", ".vtt", ".json"])
@given(data=st.binary(max_size=80) | HALF_FORMED)
def test_any_bytes_give_clean_text_or_a_message_that_names_the_file(suffix, data):
    try:
        text = read(data, suffix, Path("given")).text
    except BadInput as error:
        assert str(error).startswith("given")
    else:
        assert text and text == text.strip() and "\0" not in text and "\n\n" not in text


@given(words=WORDS, encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), end=st.sampled_from(["\n", "\r\n"]))
def test_every_format_gives_back_the_words_in_their_order(words, encoding, end):
    lines = [" ".join(words[at : at + 7]) for at in range(0, len(words), 7)]
    written = {
        ".txt": end.join(lines),
        ".md": end.join(f"- *{line}*" for line in lines),
        ".srt": "".join(
            f"{n}{end}00:00:{n:02},000 --> 00:00:{n:02},900{end}{line}{end}{end}" for n, line in enumerate(lines)
        ),
        ".json": json.dumps({"segments": [{"text": line} for line in lines]}),
    }
    for suffix, text in written.items():
        assert read(text.encode(encoding), suffix, Path("a")).text.split() == words
    [(_, row)] = read_rows(json.dumps({"text": end.join(lines)}).encode(encoding), Path("a"))
    assert row.text.split() == words
