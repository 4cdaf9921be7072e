import json

import pytest

from tests.support.past_sessions import contents, lines, memory
from tests.support.sandbox import Sandbox
from tests.support.sessions import say, stored

GOOD = '{"content": "A good line"}\n'


def exported(sandbox):
    return sandbox.run("rembric-memory", "export", "--all").stdout


def test_two_machines_merge_to_the_same_memories_with_no_duplicates(sandbox, shop, blog, tmp_path):
    say(sandbox, shop, "Keep\u2028the 日本語 tests", "Kept.")
    sandbox.hook("claude", "PostCompact", shop, compact_summary="The tests were kept.")
    memory(sandbox, "add", "Old", "--topic-key", "db", "--tag", "a b", "--title", "T", cwd=blog)
    memory(sandbox, "add", "New", "--topic-key", "db", "--type", "feedback", cwd=blog)
    laptop = Sandbox(tmp_path)
    its_blog = laptop.repository("blog")
    memory(laptop, "add", "From the laptop", cwd=its_blog)

    assert memory(laptop, "import", "-", stdin=exported(sandbox))["added"] == 4
    back = memory(sandbox, "import", "-", stdin=exported(laptop))

    assert (back["added"], back["known"]) == (1, 4)
    assert sorted(exported(laptop).splitlines()) == sorted(exported(sandbox).splitlines())
    assert contents(laptop, cwd=its_blog) == ["New", "From the laptop"]


def test_a_file_as_windows_saves_it_reads_as_a_clean_one(sandbox, shop, tmp_path):
    dates = ("2026-03-14T09:30:00Z", "2026-03-14 09:30", "2026-03-14T10:30:00+01:00")
    rows = [{"content": f"café {n}", "id": n, "createdAt": date, "mood": 1} for n, date in enumerate(dates)]
    (file := tmp_path / "in.jsonl").write_text("\ufeff" + lines(rows).replace("\n", "\r\n \r\n"), newline="")
    assert memory(sandbox, "import", file, cwd=shop, env={"TZ": "JST-9"})["ignored_fields"] == ["mood"]
    found = memory(sandbox, "show", "0", "1", "2", cwd=shop)["memories"]
    assert [(each["content"], each["created_at"]) for each in found] == [
        (f"café {n}", dates[0]) for n in range(3)
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"content": "cut', "column"),
        (b'["content"]', "one JSON object"),
        (b'{"title": "x"}', '"content" is missing'),
        (b'{"content": 7}', "must be a string"),
        (b'{"content": "x", "tags": "a,b"}', "list of strings"),
        (b'{"content": "x", "type": "idea"}', "choose from"),
        (b'{"content": "x", "created_at": "01/02/2026"}', "2026-03-14"),
        (b'{"content": "x", "format": 2}', "newer"),
        (b'{"content": "caf\xe9"}', "UTF-8"),
        pytest.param(b'{"content": "' + b"x" * 600_000 + b'"}', "64 KB", id="long"),
        pytest.param(b"[" * 100_000, "deeply", id="deep"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_imported(sandbox, shop, tmp_path, line, cause):
    good = "".join(f'{{"content": "Note {n}"}}\n' for n in range(600))
    (file := tmp_path / "in.jsonl").write_bytes(good.encode() + b"\n" + line + b"\n" + GOOD.encode())
    result = sandbox.run("rembric-memory", "import", file, cwd=shop, check=False)
    assert result.returncode == 1
    assert "in.jsonl, line 602: " in result.stderr and cause in result.stderr
    assert stored(sandbox) == []


def test_a_line_goes_to_the_project_it_names_unless_one_is_given(sandbox, shop):
    rows = lines(
        [{"content": "Here"}, {"content": "Named", "project": "shop"}, {"content": "Far", "project": "far"}]
    )
    memory(sandbox, "import", "-", stdin=rows, cwd=shop)
    assert contents(sandbox, cwd=shop) == ["Here", "Named"]
    assert memory(sandbox, "import", "-", stdin=rows, cwd=shop)["added"] == 0
    memory(sandbox, "import", "-", "--project", "other", stdin=rows)
    assert contents(sandbox, "--project", "other") == ["Here", "Named", "Far"]


def test_an_import_does_not_bring_back_what_was_forgotten(sandbox, shop):
    added = memory(sandbox, "add", "A regret", cwd=shop)
    backup = exported(sandbox)
    memory(sandbox, "forget", added["id"], cwd=shop)
    assert memory(sandbox, "import", "-", stdin=backup)["forgotten"] == 1
    assert stored(sandbox) == []


def test_an_export_file_is_private_and_overwrites_nothing_unasked(sandbox, shop, blog):
    for folder in (shop, blog):
        memory(sandbox, "add", f"About {folder.name}", cwd=folder)
    file = sandbox.home / "out.jsonl"
    assert "--all" in sandbox.run("rembric-memory", "export", file, cwd=shop).stderr
    assert "--yes" in sandbox.run("rembric-memory", "export", file, cwd=blog, check=False).stderr
    assert (json.loads(file.read_text())["content"], file.stat().st_mode & 0o777) == ("About shop", 0o600)


def test_markdown_shows_stored_text_literally(sandbox, shop):
    memory(sandbox, "add", "```\n![x](http://example.com/x)", "--title", "<img src=x>", cwd=shop)
    page = sandbox.run("rembric-memory", "export", "--markdown", cwd=shop).stdout
    assert "\\<img src=x\\>" in page
    assert "````text\n```\n![x](http://example.com/x)\n````" in page


def test_an_export_can_be_filed_under_the_project_that_a_folder_has_become(sandbox, shop):
    memory(sandbox, "add", "Prices are in cents", cwd=shop)
    memory(sandbox, "add", "Answer briefly", "--type", "user", cwd=shop)
    exported = sandbox.run("rembric-memory", "export", cwd=shop).stdout
    sandbox.run("git", "remote", "set-url", "origin", "git@github.com:acme/store.git", cwd=shop)
    memory(sandbox, "import", "-", "--project", ".", stdin=exported, cwd=shop)
    assert contents(sandbox, cwd=shop) == ["Prices are in cents", "Answer briefly"]
