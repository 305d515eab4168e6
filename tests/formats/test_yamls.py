from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metaevo.core.errors import BadInput
from metaevo.evolution.workflow.schema import Workflow
from metaevo.formats.blocks import Code, Table, Text, markdown
from metaevo.formats.yaml_reading import load_yaml, parse_yaml
from metaevo.formats.yaml_writing import dump_yaml, edit_yaml

PATH = Path("workflow.yaml")
BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join(['*' + old] * 9)}]\n" for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)


def test_what_looks_like_a_number_or_a_boolean_stays_text():
    assert load_yaml("[007, NO, on, 1:30, 2026-01-02, 1e3, true, 12]", PATH) == (
        ["007", "NO", "on", "1:30", "2026-01-02", 1000.0, True, 12]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("nodes:\n  - id: a\n    kind: llm\n    retyr: 1\n", 'line 4: unknown key "retyr". Did you mean "retry"'),
        (
            "nodes:\n  - {id: similar, kind: llm}\n  - id: b\n    kind: llm\n    needs: [similiar]",
            'line 5: node "b" needs "similiar", which does not exist. Did you mean "similar"',
        ),
        ("nodes:\n  - id: a\n    kind: retrieve\n    params:\n      top_k: many\n", "line 5: top_k is 'many'"),
        ("nodes:\n  - id: a\n    kind: retrieve\n    tune: {method: [bm25, magic]}\n", "line 4: method is 'magic'"),
        ("nodes:\n  - id: a\n    kind: python\n", 'line 2: node "a" is of kind python, which needs "call"'),
        ("name: a\nname: b\n", 'line 2: the key "name" is given twice'),
        ("name: [a\nnodes: []\n", "line 1: not valid YAML"),
        ("nodes:\n\t- a\n", "Indent with spaces"),
        ("", '"nodes" is missing'),
        ("- a", "should be a mapping"),
        ("a: " + "[" * 60 + "]" * 60, "nested more than 40"),
        ("a: " + "[" * 50_000, "line 1: .*nest"),
        (BOMB, "aliases expand"),
        ("a: &a [*a]", "contains itself"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
    ],
)
def test_an_error_names_the_line_and_the_cause(text, message):
    with pytest.raises(BadInput, match=message):
        parse_yaml(text, Workflow, PATH)


def test_an_edit_keeps_comments():
    text = "# why\nname: 'a'  # the name\nnodes:\n  - {id: b}\n"
    assert edit_yaml(text, lambda data: data["nodes"][0].update(id="c")) == text.replace("id: b", "id: c")


VALUES = st.recursive(
    st.text(st.sampled_from("NOon07:#- \n'\"{é.e1")) | st.integers() | st.booleans() | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner, max_size=3),
)


@given(VALUES)
def test_what_is_dumped_reads_back(value):
    assert load_yaml(dump_yaml({"value": value}), PATH) == {"value": value}


def test_text_stays_text_in_markdown():
    from markdown_it import MarkdownIt

    hostile = "![x](http://example.com/a.png) <script>1</script> | *b* `c`"
    html = MarkdownIt().enable("table").render(markdown([Text(hostile), Table(["a"], [[hostile]]), Code("```\n<b>")]))
    assert html.count("&lt;script&gt;1&lt;/script&gt; | *b* `c`") == 2
    assert not any(tag in html for tag in ("<img", "<script", "<b>", "<em>"))
