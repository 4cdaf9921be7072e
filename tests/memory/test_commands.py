import json
import sys

import pytest

from tests.support.past_sessions import contents, memory
from tests.support.sessions import files_holding, say, stored


def test_an_added_memory_is_found_shown_and_recalled_by_an_agent(sandbox, shop, blog):
    text = "Invoices are numbered per tenant, never globally"
    added = memory(sandbox, "add", text, "--title", "Numbering", "--tag", "billing", cwd=shop)
    (found,) = memory(sandbox, "search", "invoice", "--limit", "3", "numbers", cwd=shop)["memories"]
    assert (found["id"], found["tags"], found["project"]) == (
        added["id"],
        ["billing"],
        "github.com/acme/shop",
    )
    assert text in sandbox.run("rembric-memory", "show", added["id"], cwd=shop).stdout
    assert text in say(sandbox, shop, "how are invoices numbered for a tenant?")
    assert memory(sandbox, "search", "invoice", cwd=blog)["memories"] == []
    assert contents(sandbox, "--project", "shop", "--kind", "memory", cwd=blog) == [text]


def test_piped_text_is_redacted_and_a_topic_keeps_its_newest(sandbox, shop):
    memory(sandbox, "add", "The old database", "--topic-key", "db", cwd=shop)
    said = sandbox.run(
        "rembric-memory", "add", "--topic-key", "db", stdin="\ufeffDB_PASSWORD=zebra7\n", cwd=shop
    )
    assert "Secrets were removed" in said.stdout
    assert contents(sandbox, cwd=shop) == ["DB_PASSWORD=[REDACTED]"]
    assert contents(sandbox, "--status", "superseded", cwd=shop) == ["The old database"]
    assert not files_holding(sandbox, "zebra7")


def test_punctuation_in_a_query_is_searched_for(sandbox, shop):
    memory(sandbox, "add", 'what\'s in a.py is foo-bar, "quoted"', cwd=shop)
    for query in ("what's", "foo-bar", "a.py", '"', "NEAR(a.py OR"):
        assert len(memory(sandbox, "search", query, cwd=shop)["memories"]) == 1, query


def test_looking_makes_no_store_and_no_project(sandbox, shop, blog):
    for command in (["list"], ["search", "x"], ["export"], ["project"], ["flush"], ["import-sessions"]):
        assert "memory.sqlite3" in sandbox.run("rembric-memory", *command, cwd=shop).stderr
    assert not sandbox.folders.data.exists()
    memory(sandbox, "add", "A note", cwd=blog)
    assert contents(sandbox, cwd=shop) == []
    assert [each["name"] for each in memory(sandbox, "project", "list")["projects"]] == ["blog"]


def test_stored_text_cannot_drive_the_terminal(sandbox, shop):
    text = "\x1b]0;title\x07 \x9b2J \u202eevil [bold]x[/bold]\r"
    added = memory(sandbox, "add", f"{text} end", "--title", text, "--tag", text, cwd=shop)
    for command in (
        ["list"],
        ["show", added["id"]],
        ["export"],
        ["export", "--markdown"],
        ["list", "--json"],
    ):
        printed = sandbox.run("rembric-memory", *command, cwd=shop).stdout
        assert "[bold]x[/bold]" in printed
        assert not set(printed) & set("\x1b\x07\x9b\u202e"), command
    assert contents(sandbox, cwd=shop) == [f"{text} end"]


def test_with_another_backend_it_says_that_agents_do_not_use_this_store(sandbox, shop):
    sandbox.write_settings('[backend]\nname = "mnemonic"\n')
    assert (
        "use the backend mnemonic, not this store" in sandbox.run("rembric-memory", "list", cwd=shop).stderr
    )


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["search"], 2, "QUERY"),
        (["list", "--limit", "0"], 2, "from 1 to"),
        (["list", "--since", "1/2/26"], 2, "2026-03-14"),
        (["forget"], 2, "say what to forget"),
        (["forget", "--project", "", "--yes"], 2, "is empty"),
        (["forget", "--session", "", "--project", "--yes"], 2, "say what to forget"),
        (["import-sessions", "--host", "codx"], 2, "Did you mean codex"),
        (["show", "nothing"], 1, "no memory nothing"),
        (["list", "--project", "shpo"], 1, "no project or folder named shpo"),
        (["add", " "], 1, "needs some content"),
        (["add", "x" * 70_000], 1, "at most 64 KB"),
        (["import", "missing.jsonl"], 1, "missing.jsonl: No such file"),
    ],
)
def test_a_mistake_gets_one_message_and_its_exit_status(sandbox, shop, arguments, status, message):
    result = sandbox.run("rembric-memory", *arguments, "--json", cwd=shop, check=False)
    assert result.returncode == status
    assert message in json.loads(result.stdout)["error"]
    assert len(result.stderr.splitlines()) == 1


def test_a_damaged_store_is_named_and_left_alone(sandbox, shop):
    sandbox.folders.data.mkdir(parents=True)
    (store := sandbox.folders.data / "memory.sqlite3").write_bytes(b"not a database" * 100)
    result = sandbox.run("rembric-memory", "list", cwd=shop, check=False)
    assert (result.returncode, store.read_bytes()) == (1, b"not a database" * 100)
    assert str(store) in result.stderr and "Traceback" not in result.stderr


def test_a_forgotten_turn_is_in_none_of_our_files(sandbox, shop):
    say(sandbox, shop, "the xylophone launch is on the ninth")
    say(sandbox, shop, "when is the xylophone launch?", "Soon.", session="other")
    first, second = stored(sandbox)
    assert [memory(sandbox, "forget", first.id, cwd=shop)["forgotten"] for _ in range(2)] == [1, 0]
    assert not files_holding(sandbox, "ninth")
    assert memory(sandbox, "forget", "--session", second.session)["forgotten"] == 1
    assert not files_holding(sandbox, "xylophon")


def test_one_wrong_id_erases_nothing_and_says_where_it_is(sandbox, shop, blog):
    ids = [memory(sandbox, "add", "A note", cwd=folder)["id"] for folder in (shop, blog)]
    result = sandbox.run("rembric-memory", "forget", *ids, cwd=shop, check=False)
    assert f"--project {blog}" in result.stderr
    assert (result.returncode, len(stored(sandbox))) == (1, 2)


def test_erasing_a_project_needs_consent_and_spares_the_others(sandbox, shop, blog, on_terminal):
    for folder in (shop, blog):
        memory(sandbox, "add", f"About {folder.name}", cwd=folder)
    assert "--yes" in sandbox.run("rembric-memory", "forget", "--project", cwd=shop, check=False).stderr
    assert "nothing was changed" in on_terminal("forget", "--project", answer="", cwd=shop)
    assert "Erased 1 memory" in on_terminal("forget", "--project", answer="y", cwd=shop)
    assert contents(sandbox, "--all") == ["About blog"]


def test_a_search_loads_no_heavy_library(sandbox, shop):
    script = "import sys, rembric_installer.memory.main as m; m.main(['search', 'x']); print(*sys.modules)"
    loaded = sandbox.run(sys.executable, "-c", script, cwd=shop).stdout.split()
    assert not {"rich", "textual", "httpx", "yaml", "tomlkit", "filelock", "keyring"} & set(loaded)
