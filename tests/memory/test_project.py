from tests.support.past_sessions import claude_session, contents, lines, memory
from tests.support.sessions import files_holding, say, stored


def is_on(sandbox, folder):
    return memory(sandbox, "project", cwd=folder)["on"]


def test_off_covers_subfolders_and_clones_until_it_is_on_again(sandbox, shop, blog):
    clone = sandbox.repository("elsewhere", "https://github.com/acme/shop")
    (inner := shop / "src").mkdir()
    sandbox.write_settings("# mine\n[budget]\nbrief_tokens = 300\n")
    memory(sandbox, "project", "off", cwd=inner)
    assert [is_on(sandbox, folder) for folder in (shop, clone, blog)] == [False, False, True]
    assert memory(sandbox, "project", "on", cwd=shop)["on"] and is_on(sandbox, clone)
    assert sandbox.folders.settings.read_text().count("# mine\n[budget]\nbrief_tokens = 300\n") == 1


def test_with_a_project_off_no_route_stores_anything(sandbox, shop, blog):
    memory(sandbox, "project", "off", cwd=shop)
    claude_session(sandbox, shop, "xylophone")
    say(sandbox, shop, "xylophone")
    rows = lines(
        [{"content": "xylophone", "project": "github.com/acme/shop", "format": 1}, {"content": "Kept"}]
    )

    assert sandbox.run("rembric-memory", "add", "xylophone", cwd=shop, check=False).returncode == 1
    assert memory(sandbox, "import", "-", stdin=rows, cwd=blog)["off"] == 1
    assert memory(sandbox, "import-sessions", "--all")["off"] == 1

    assert contents(sandbox, "--all") == ["Kept"]
    assert not files_holding(sandbox, "xylophon")


def test_a_project_named_from_elsewhere_is_off_if_its_folder_is(sandbox, shop):
    say(sandbox, shop, "an earlier turn")
    (shop / ".rembric").write_text("MEMORY=off\n")
    refused = sandbox.run("rembric-memory", "add", "x", "--project", "github.com/acme/shop", check=False)
    assert "MEMORY=off" in refused.stderr
    on = sandbox.run("rembric-memory", "project", "on", cwd=shop, check=False)
    assert (on.returncode, "MEMORY=off" in on.stdout) == (1, True)


def test_off_offers_to_erase_the_projects_beneath_a_folder(sandbox, blog, on_terminal):
    client = sandbox.repository("work/client")
    for folder in (client, blog):
        memory(sandbox, "add", f"About {folder.name}", cwd=folder)
    assert "erase 1 memory of client" in on_terminal("project", "off", answer="y", cwd=client.parent)
    assert contents(sandbox, "--all") == ["About blog"]


def test_a_script_erases_only_when_it_says_so(sandbox, shop):
    memory(sandbox, "add", "A note", cwd=shop)
    assert "forget --project" in sandbox.run("rembric-memory", "project", "off", "--yes", cwd=shop).stdout
    assert len(stored(sandbox)) == 1
    assert memory(sandbox, "project", "off", "--erase", "--yes", cwd=shop)["forgotten"] == 1


def test_an_exception_holds_until_the_folder_above_is_switched_off_again(sandbox):
    client = sandbox.repository("work/client", "git@example.com:client.git")
    memory(sandbox, "project", "off", cwd=client.parent)
    assert memory(sandbox, "project", "on", cwd=client)["on"]
    memory(sandbox, "project", "off", cwd=client.parent)
    assert not is_on(sandbox, client)


def test_in_opt_in_mode_only_projects_switched_on_are_remembered(sandbox, shop, blog):
    memory(sandbox, "project", "opt-in", "on")
    memory(sandbox, "project", "on", cwd=shop)
    for folder in (shop, blog):
        say(sandbox, folder, f"About {folder.name}", session=folder.name)
    assert [each.session for each in stored(sandbox)] == ["shop"]
    assert memory(sandbox, "project", "opt-in", "off", cwd=blog)["on"]


def test_setting_a_slug_keeps_the_memories_and_the_files_other_lines(sandbox, shop):
    memory(sandbox, "add", "A note", cwd=shop)
    (marker := shop / ".rembric").write_bytes(b"\xef\xbb\xbf# ours\r\nOTHER=1")
    assert memory(sandbox, "project", "set", "the-shop", cwd=shop)["stored"] == 1
    assert marker.read_bytes() == b"\xef\xbb\xbf# ours\r\nOTHER=1\r\nPROJECT_SLUG=the-shop\r\n"
    memory(sandbox, "project", "set", "renamed", cwd=shop)
    assert marker.read_bytes() == b"\xef\xbb\xbf# ours\r\nOTHER=1\r\nPROJECT_SLUG=renamed\r\n"


def test_a_slug_is_not_written_through_a_link(sandbox, shop):
    (profile := sandbox.home / ".profile").write_text("mine\n")
    (shop / ".rembric").symlink_to(profile)
    assert sandbox.run("rembric-memory", "project", "set", "shop", cwd=shop, check=False).returncode == 1
    assert profile.read_text() == "mine\n"


def test_a_clone_that_names_another_project_sees_it_only_once_confirmed(sandbox, shop, blog):
    memory(sandbox, "project", "set", "the-shop", cwd=shop)
    memory(sandbox, "add", "The shop's note", cwd=shop)
    (blog / ".rembric").write_text("PROJECT_SLUG=the-shop\n")
    assert memory(sandbox, "project", cwd=blog)["needs_confirming"]
    assert contents(sandbox, cwd=blog) == []
    memory(sandbox, "project", "confirm", cwd=blog)
    assert contents(sandbox, cwd=blog) == ["The shop's note"]
