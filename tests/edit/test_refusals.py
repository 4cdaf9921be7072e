import re
import subprocess
import sys

import pytest

from rembric_hooks.limits import CONFIG_BYTES, CONFIG_DEPTH
from rembric_installer.edit import Append, Delete, EditError, Put, parse

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("format", "content", "message"),
    [
        ("json", b'{\n"a": 1 // c\n}', ":2: this file must be plain JSON"),
        ("json", b'{"a": 1,}', ":1: a comma too many"),
        ("toml", "a =\xa01".encode(), ":1: invalid value (the line has a no-break space)"),
        ("json", b'{"NaN": 1,\n"a": NaN}', ":2: JSON has no NaN"),
        ("json", b'{"a": "\t"}', ":1: invalid control character"),
        ("json", b"\n[]", ":1: the top level is a list"),
        ("json", b"null", ":1: the top level is null"),
        ("json", b'{\n"a": "\xe9"}', ":2: not UTF-8"),
        ("json", "{}".encode("utf-16"), ":1: not UTF-8"),
        ("jsonc", b'/* a\nb */ {"a": 1\n"b": 2}', ":3: expecting ',' delimiter"),
        ("jsonc", b"{\n/* open }", ":2: a comment is never closed"),
        ("jsonc", b'{"a": [ /* c */ , ]}', ":1: expecting value"),
        ("jsonc", b'{"a": [1,,]}', ":1: expecting value"),
        ("jsonc", b"{a: 1}", ":1: expecting property name"),
        ("json5", b"{a: 'x\\\ny',\nb: word}", ":3: expecting a value"),
        ("json5", b"{a: 'x\n'}", ":1: a string is never closed"),
        ("json5", b"{a: '\\1'}", ":1: invalid escape"),
        ("json5", b"{a-b: 1}", ":1: a key that is not a plain name"),
        ("json5", b"{a: 01}", ":1: expecting a value"),
        ("toml", b"[a]\n[a]\n", ":2: cannot declare"),
        ("yaml", b"a:\n\tb: 1\n", ":2: YAML does not allow a tab"),
        ("yaml", b"a: 1\n---\nb: 2\n", ":2: expected a single document"),
        ("yaml", b"a: 1\nb: 2026-13-45\n", ":2: not a valid timestamp"),
        ("yaml", b"a: 1\nb: \x00\n", ":2: YAML does not allow control characters"),
        ("yaml", b"a: !!python/object/apply:print [1]\n", ":1: could not determine a constructor"),
        ("yaml", b"a: &a [*a]\n", ":1: the alias *a lies within its own anchor"),
        ("yaml", "\ufeff\ufeff# c\n".encode(), ":1: starts with two byte order marks"),
        ("yaml", BOMB.encode(), ":15: aliases expand to more than"),
    ],
)
def test_a_file_that_does_not_parse_is_named_with_line_and_cause(format, content, message):
    with pytest.raises(EditError, match="^" + re.escape("config" + message)):
        parse(content, format, "config")


@pytest.mark.parametrize(
    ("format", "frame"), [("json", '{"a": %s}'), ("json5", "{a: %s}"), ("toml", "a = %s"), ("yaml", "a: %s")]
)
def test_depth_is_limited(format, frame):
    def nested(levels):
        return (frame % ("[" * (levels - 1) + "1" + "]" * (levels - 1))).encode()

    deepest = ("a", *[0] * (CONFIG_DEPTH - 2))
    assert b"1, 2" in parse(nested(CONFIG_DEPTH), format, "config").edit([Append(deepest, 2)]).content
    for levels in (CONFIG_DEPTH + 1, 100_000):
        with pytest.raises(EditError, match=r"more than 200 levels|maximum nesting"):
            parse(nested(levels), format, "config")


def test_size_is_limited():
    with pytest.raises(EditError, match="config: larger than 32 MB"):
        parse(b" " * (CONFIG_BYTES + 1), "json", "config")


@pytest.mark.parametrize(
    ("format", "text", "operation", "message"),
    [
        ("json", '{"s": []}', Put(("s", "k"), 1), '"s" is a list, but must be a section of keys'),
        ("json", '{"s": [{"l": "x"}]}', Append(("s", 0, "l"), 1), '"s[0].l" is text, but must be a list'),
        ("json", '{"s": []}', Put(("s", 0), 1), '"s" has no item 0'),
        ("json", '{"s": 1,\n"s": 2}', Delete(("s",)), ':2: "s" is there twice'),
        ("json", "{}", Put(("s",), float("nan")), "JSON cannot hold nan"),
        ("toml", "", Put(("s",), None), "TOML cannot hold None"),
        ("toml", "[[s]]\n", Append(("s",), 1), '"s" holds only tables'),
        ("yaml", "s: &s {a: 1}\n1: *s\n", Put(("s", "k"), 1), "would change other settings too"),
        ("yaml", "t: &t {s: {a: 1}}\n<<: *t\n", Delete(("s",)), '"s" comes from a merge key'),
        ("yaml", "? s\n", Put(("s", "k"), 1), '"s" needs a colon after it'),
        ("yaml", "s: [a: 1]", Put(("s", 0, "k"), 1), "a section within a list needs its braces"),
        ("yaml", "s: [&s 1]\nt: *s\n", Delete(("s",)), "would leave the file unreadable"),
    ],
)
def test_an_edit_that_cannot_be_made_safely_says_why(format, text, operation, message):
    with pytest.raises(EditError, match=f"^config.*{re.escape(message)}"):
        parse(text.encode(), format, "config").edit([operation])


def test_editing_json_loads_no_other_formats_parser():
    script = (
        "import sys; from rembric_installer.edit import render; render({'a': 1}, 'jsonc');"
        "print(sorted({'yaml', 'tomli'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
