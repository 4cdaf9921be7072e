"""What edits look like: each case is a file before and after."""

import pytest

from rembric_installer.edit import Append, Delete, Put, parse, render

OURS = Put(("s", "ours"), {"run": "x", "args": ["-v"]})
NOT_OURS = Delete(("s", "ours"))

ADDITIONS = {
    "minified": ("json", '{"s":{"a":1}}', '{"s":{"a":1,"ours":{"run":"x","args":["-v"]}}}'),
    "one line": ("json", '{"s": { "a": 1 }}', '{"s": { "a": 1, "ours": { "run": "x", "args": ["-v"] } }}'),
    "tabs, CRLF and a BOM": (
        "json",
        '\ufeff{\r\n\t"s": { }\r\n}',
        '\ufeff{\r\n\t"s": {\r\n\t\t"ours": {\r\n\t\t\t"run": "x",\r\n\t\t\t"args": [\r\n\t\t\t\t"-v"\r\n'
        "\t\t\t]\r\n\t\t}\r\n\t}\r\n}",
    ),
    "the last of two equal keys": (
        "json",
        '{"s":{"a":1},"s":{}}',
        '{"s":{"a":1},"s":{"ours":{"run":"x","args":["-v"]}}}',
    ),
    "a comment stays on its line": (
        "jsonc",
        '{"s": {\n "a": 1 // why\n}}',
        '{"s": {\n "a": 1, // why\n "ours": {\n   "run": "x",\n   "args": [\n     "-v"\n   ]\n }\n}}',
    ),
    "bare keys": ("json5", "{s: {a: 'b',}}", "{s: {a: 'b', ours: {run: 'x', args: ['-v']},}}"),
    "a table joins its siblings": (
        "toml",
        "[s.a]\nk = 1\n# off = 2\n\n# About t\n[t]\n",
        '[s.a]\nk = 1\n# off = 2\n\n[s.ours]\nrun = "x"\nargs = ["-v"]\n\n# About t\n[t]\n',
    ),
    "text that looks like a header": (
        "toml",
        's.a = """\n[s.ours]\n"""""\nk = 1979-05-27 07:32:00Z',
        's.a = """\n[s.ours]\n"""""\nk = 1979-05-27 07:32:00Z\n\n[s.ours]\nrun = "x"\nargs = ["-v"]',
    ),
    "an inline table": (
        "toml",
        "s = { a.b = 1 }\n",
        's = { a.b = 1, ours = { run = "x", args = ["-v"] } }\n',
    ),
    "TOML 1.1": (
        "toml",
        's = {\n  a = "\\e", # why\n}\n',
        's = {\n  a = "\\e", # why\n  ours = { run = "x", args = ["-v"] },\n}\n',
    ),
    "four spaces and unindented lists": (
        "yaml",
        "s:\n    a:\n    - 1\n\n# end\n",
        "s:\n    a:\n    - 1\n    ours:\n        run: x\n        args:\n        - -v\n\n# end\n",
    ),
    "an empty flow section": (
        "yaml",
        "s: { }  # none\n...\n",
        "s:  # none\n  ours:\n    run: x\n    args:\n      - -v\n...\n",
    ),
    "a comment with no space": ("yaml", "s: {}# c", "s: {ours: {run: x, args: [-v]}}# c"),
    "flow": ("yaml", "é😀: 1\ns: {a: 1}", "é😀: 1\ns: {a: 1, ours: {run: x, args: [-v]}}"),
    "an unused anchor, and a merge": (
        "yaml",
        "b: &b {k: 1}\ns: &s\n  <<: *b\n",
        "b: &b {k: 1}\ns: &s\n  <<: *b\n  ours:\n    run: x\n    args:\n      - -v\n",
    ),
    "a text block at the very end": (
        "yaml",
        "s:\n  a: |\n    text",
        "s:\n  ours:\n    run: x\n    args:\n      - -v\n  a: |\n    text",
    ),
}

REMOVALS = {
    "first": ("json", '{"s": {"ours": 1, "b": 2}}', '{"s": {"b": 2}}'),
    "comments around": (
        "jsonc",
        '{"s": {\n  // above\n  "ours": 1, // beside\n  // below\n  "b": 2\n}}',
        '{"s": {\n  // above\n  // beside\n  // below\n  "b": 2\n}}',
    ),
    "a comment within": (
        "jsonc",
        '{"s": {\n  "b": 2,\n  "ours": {\n    // mine\n    "k": "// not"\n  }\n}}',
        '{"s": {\n  "b": 2\n  // mine\n}}',
    ),
    "the bracket stays out of a comment": (
        "jsonc",
        '{"s": {"b": 2, // c\n"ours": 1}}',
        '{"s": {"b": 2 // c\n}}',
    ),
    "sub-tables split apart": (
        "toml",
        "[s.ours]\nk = 1 # mine\n\n# About b\n[s.b]\n\n[s.ours.env]\nk = 2\n\n[t]\n",
        "# mine\n\n# About b\n[s.b]\n\n[t]\n",
    ),
    "dotted keys": ("toml", "s.ours.a = 1\ns.b = 2\ns.'ours'.c = 3\n", "s.b = 2\n"),
    "dotted keys inline": ("toml", "s = { ours.a = 1, b = 2, ours.c = 3 }", "s = { b = 2 }"),
    "block": (
        "yaml",
        "s:\n  ours:\n    k: '#' # mine\n  # About b\n  b: 2\n",
        "s:\n  # mine\n  # About b\n  b: 2\n",
    ),
    "a comment stays out of a text block": (
        "yaml",
        "s:\n  b: |\n    text\n  ours:\n    k: 1\n    # mine\n",
        "s:\n  b: |\n    text\n  # mine\n",
    ),
    "after a text block": ("yaml", "s:\n  b: |\n    text\n  ours: 1", "s:\n  b: |\n    text\n"),
}


def edited(format, text, *operations, hints=None):
    return parse(text.encode(), format, "config", hints).edit(operations)


@pytest.mark.parametrize(("format", "before", "after"), ADDITIONS.values(), ids=ADDITIONS)
def test_an_addition_matches_the_file_and_leaves_without_trace(format, before, after):
    document = edited(format, before, OURS)
    assert document.content.decode() == after
    assert edited(format, after, NOT_OURS, hints=document.hints).content.decode() == before


@pytest.mark.parametrize(("format", "before", "after"), REMOVALS.values(), ids=REMOVALS)
def test_a_removal_from_a_file_that_others_have_edited_takes_only_ours(format, before, after):
    assert edited(format, before, NOT_OURS).content.decode() == after


@pytest.mark.parametrize(
    ("format", "text"),
    [
        *(
            (format, text)
            for format in ("json", "toml", "yaml")
            for text in ("", "\n", " ", "\ufeff", "\r\n\r\n")
        ),
        *(("json", text) for text in ("{}", "{ }", "{\n}\n", '{"s": null}')),
        *(("jsonc", text) for text in ("// c", "/* c */\n", "{ /* c */ }", "{ // c\n}")),
        *(("toml", text) for text in ("# c", "k = 1\n\n\n")),
        *(
            ("yaml", text)
            for text in ("# c", "---\n", "---\n...\n", "{}\n", "null\n", "--- {}", "{} # c", "\n  ~")
        ),
        *(("yaml", text) for text in ("s:", "s: ~\n", "s:   Null # c\nb: 1", "s:\n  # c\n", "{s: , b: 1}")),
        *(("yaml", text) for text in ("~\t", "{ } ", "&a   ", "\n{ }#c\n", "---\r\n~\n")),
        ("yaml", "\rs:\n\nb: 1\n"),
        ("yaml", "a:\n  b: |\n    text\nc: 1"),
    ],
)
def test_a_file_with_no_section_comes_back_exactly(format, text):
    document = edited(format, text, OURS)
    for operation in (NOT_OURS, Delete(("s",))):
        document = parse(document.content, format, "config", document.hints).edit([operation])
    assert document.content.decode() == text
    assert document.hints == {}


def test_emptied_yaml_still_parses_above_its_end_marker():
    assert edited("yaml", "a: 1\n...\n", Delete(("a",))).content == b"{}\n...\n"


def test_hints_hold_nothing_of_the_users():
    text = "s: ~ # secret\ntoken: secret\non_: no\n"
    document = edited("yaml", text, OURS, Put(("token",), "new"), Put(("on_",), True))
    assert document.hints == {'null ["s"]': " ~", 'false ["on_"]': " no"}
    assert document.edit([Put(("on_",), False)]).content.endswith(b"on_: no\n")


def test_putting_a_section_rewrites_only_what_differs():
    before = "[s.ours] # mine\nrun = 'old'  # why\nargs = [ '-v' ]\nstale = 1\n\n[t]\n"
    after = "[s.ours] # mine\nrun = 'x'  # why\nargs = [ '-v' ]\n\n[t]\n"
    assert edited("toml", before, OURS).content.decode() == after


def test_true_replaces_one():
    assert (
        edited("json", '{"a": 1, "b": 1.0}', Put(("a",), True), Put(("b",), 1)).content
        == b'{"a": true, "b": 1.0}'
    )


def test_nan_does_not_fail_the_check():
    assert edited("toml", "a = nan\n", Put(("b",), 1)).content == b"a = nan\nb = 1\n"


def test_an_edit_that_changes_nothing_gives_the_same_document():
    document = parse(b'{"a": [1]}', "json", "config")
    assert document.edit([Put(("a",), (1,)), Delete(("b", "c")), Delete(("a", 3))]) is document


def test_of_two_equal_items_the_one_named_goes():
    assert edited("yaml", "a:\n- 'x'\n- x\n", Delete(("a", 0))).content == b"a:\n- x\n"


def test_an_array_of_tables_grows_at_its_end():
    before = "[[h]]\nk = 1\n\n[[h.in]]\nk = 2\n\n[t]\n"
    document = edited("toml", before, Append(("h",), {"k": 3}), Append(("h", 0, "in"), {"k": 4}))
    assert document.content.decode() == before.replace("[t]", "[[h.in]]\nk = 4\n\n[[h]]\nk = 3\n\n[t]")


def test_settings_keep_their_comments():
    before = '# Mine\n[projects]\noff = [\n  "a", # old\n  "b",\n  "c",\n]\n\n[backend.extra]\n'
    operations = Put(("version",), 1), Put(("projects", "off"), ("a", "c")), Put(("backend", "name"), "none")
    assert edited("toml", before, *operations).content.decode() == (
        'version = 1\n# Mine\n[projects]\noff = [\n  "a", # old\n  "c",\n]\n\n[backend.extra]\n\n'
        '[backend]\nname = "none"\n'
    )


@pytest.mark.parametrize(
    ("format", "text"),
    [
        (
            "json5",
            '{\n  "s": {\n    "ours": {\n      "path": "C:\\\\x",\n      "mode": "off"\n    }\n  }\n}\n',
        ),
        ("toml", "[s.ours]\npath = 'C:\\x'\nmode = \"off\"\n"),
        ("yaml", 's:\n  ours:\n    path: "C:\\\\x"\n    mode: "off"\n'),
    ],
)
def test_a_fresh_document(format, text):
    assert render({"s": {"ours": {"path": "C:\\x", "mode": "off"}}}, format) == text
