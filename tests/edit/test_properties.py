"""Generated documents, judged by parsers that are not ours."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rembric_installer.edit import Delete, Put, parse, render, same
from tests.support.documents import (
    ORACLES,
    Writer,
    applied,
    oracle,
    random_addition,
    random_change,
    random_table,
)

pytestmark = pytest.mark.parametrize("format", ORACLES)
seeds = st.randoms(use_true_random=True)


def generated(random, format):
    writer = Writer(random, format)
    content = writer.document(random_table(random, format))
    return content, oracle(content, format), writer.comments


@settings(max_examples=150)
@given(random=seeds, one_by_one=st.booleans())
def test_additions_are_undone_byte_for_byte_in_a_later_run(format, random, one_by_one):
    content, expected, _ = generated(random, format)
    additions, undo = [], []
    for _ in range(random.randint(1, 3)):
        addition, its_undo = random_addition(random, expected, format)
        additions, undo, expected = [*additions, addition], its_undo + undo, applied(expected, addition)

    document = parse(content, format, "config").edit(additions)
    assert same(oracle(document.content, format), expected)

    for batch in [[step] for step in undo] if one_by_one else [undo]:
        document = parse(document.content, format, "config", document.hints).edit(batch)
    assert document.content == content


@settings(max_examples=150)
@given(random=seeds)
def test_any_batch_changes_the_data_as_asked_and_no_further(format, random):
    content, expected, _ = generated(random, format)
    operations = []
    for _ in range(random.randint(1, 3)):
        operations.append(random_change(random, expected, format))
        expected = applied(expected, operations[-1])

    assert same(oracle(parse(content, format, "config").edit(operations).content, format), expected)


@given(random=seeds)
def test_ours_is_removed_from_a_rewritten_file_and_every_comment_stays(format, random):
    theirs = random_table(random, format, 2)
    entries = [*random_table(random, format, 2).items(), ("rembric", random_table(random, format, 2))]
    random.shuffle(entries)
    writer = Writer(random, format)
    content = writer.document({"servers": dict(entries)} | theirs)
    expected = applied(oracle(content, format), Delete(("servers", "rembric")))

    left = parse(content, format, "config").edit([Delete(("servers", "rembric"))]).content

    assert same(oracle(left, format), expected)
    if not (format == "toml" and b"{" in content.replace(b"[{'", b"")):  # An inline table can hold none.
        assert [comment for comment in writer.comments if comment.encode() not in left] == []


@given(key=st.text(), text=st.text())
def test_any_text_stays_that_text(format, key, text):
    data = {key: text, "nested": {key: [text, {key: text}]}}
    assert oracle(render(data, format).encode(), format) == data

    inline = {"toml": b"a = { b = 'x' }", "json5": b"{a: {b: 'x'}}", "yaml": b"a: {b: 'x'}"}
    document = parse(inline.get(format, b'{"a": {"b": "x"}}'), format, "config")
    edited = document.edit([Put(("a", "b"), text), Put(("a", key), [text])])
    assert oracle(edited.content, format) == {"a": {"b": text, key: [text]}}
