import os
import shutil

import platformdirs.macos
import platformdirs.unix
import pytest

from rembric_hooks.folders import Folders
from rembric_hooks.project import NO_PROJECT, resolve_project
from rembric_hooks.settings import ProjectSettings
from tests.support.sessions import files_holding, notice_of, say, stored

DECISION = "We decided to use Postgres advisory locks for the job queue."
QUESTION = "Which locks does the job queue use?"


def project(sandbox, folder, env=None, **switches):
    return resolve_project(folder, sandbox.environ | (env or {}), ProjectSettings(**switches))


def worktree(sandbox, repository, name):
    identity = ("-c", "user.name=dev", "-c", "user.email=dev@example.com")
    sandbox.run("git", *identity, "commit", "-q", "--allow-empty", "-m", "start", cwd=repository)
    sandbox.run("git", "worktree", "add", "-q", sandbox.home / name, cwd=repository)
    return sandbox.home / name


def test_worktrees_subfolders_and_links_are_one_project(sandbox):
    shop = sandbox.repository("shop")
    (shop / "packages/web").mkdir(parents=True)
    (sandbox.home / "link").symlink_to(shop)
    folders = (shop, shop / "packages/web", worktree(sandbox, shop, "wt"), sandbox.home / "link")
    assert {project(sandbox, folder).key for folder in folders} == {str(shop)}


def test_a_clone_of_a_local_repository_is_that_project(sandbox):
    shop = sandbox.repository("shop")
    sandbox.run("git", "clone", "-q", shop, "copy")
    assert project(sandbox, sandbox.home / "copy").key == project(sandbox, shop).key


@pytest.mark.parametrize(
    "remote",
    [
        "https://git.example.com/Acme/shop.git",
        "https://dev:secret@git.example.com:8443/acme/shop/",
        "git@git.example.com:acme/shop.git",
        "ssh://git@git.example.com:2222/acme/shop",
    ],
)
def test_every_spelling_of_a_remote_is_one_project(sandbox, remote):
    assert project(sandbox, sandbox.repository("any", remote)).key == "git.example.com/acme/shop"


def test_unrelated_folders_of_one_name_are_two_projects(sandbox):
    assert (
        project(sandbox, sandbox.repository("a/api")).key != project(sandbox, sandbox.repository("b/api")).key
    )


def test_the_home_folder_is_no_project_even_as_a_dotfiles_repository(sandbox):
    sandbox.repository(".")
    (sandbox.home / "notes").mkdir()
    assert project(sandbox, sandbox.home) == NO_PROJECT
    assert project(sandbox, sandbox.home / "notes").name == "notes"


@pytest.mark.parametrize(
    "text",
    [
        "PROJECT_SLUG=team-shop",
        "\ufeff# ours\r\n\r\n  PROJECT_SLUG = 'team-shop'  \r\n",
        'OTHER=1\nPROJECT_SLUG=old\nproject_slug="team-shop"\n',
    ],
)
def test_a_marker_beats_the_variable_which_beats_the_repository(sandbox, text):
    shop = sandbox.repository("shop")
    variable = {"REMBRIC_PROJECT_SLUG": "from-variable"}
    assert project(sandbox, shop, variable).key == "from-variable"
    (shop / ".rembric").write_bytes(text.encode())
    assert project(sandbox, shop / "src", variable).key == "team-shop"


def test_a_marker_above_the_repository_names_nothing(sandbox):
    shop = sandbox.repository("work/shop")
    (shop.parent / ".rembric").write_text("PROJECT_SLUG=outer")
    assert project(sandbox, shop).slug == ""


def test_a_slug_that_could_pass_for_another_projects_key_is_explained_and_ignored(sandbox):
    shop = sandbox.repository("shop")
    (shop / ".rembric").write_text("PROJECT_SLUG=git.example.com/acme/bank")
    assert project(sandbox, shop).key == str(shop)
    assert "lower-case letters" in notice_of(sandbox.hook("claude", "SessionStart", shop))


def test_a_marker_that_is_a_pipe_does_not_hang_the_hook(sandbox):
    shop = sandbox.repository("shop")
    os.mkfifo(shop / ".rembric")
    assert project(sandbox, shop).key == str(shop)


def test_memories_follow_a_folder_as_it_gains_git_a_remote_and_a_name(sandbox):
    shop = sandbox.home / "shop"
    shop.mkdir()
    say(sandbox, shop, DECISION)
    sandbox.repository("shop", "git@git.example.com:acme/shop.git")
    assert "advisory" in say(sandbox, shop, QUESTION, session="with-remote")
    (shop / ".rembric").write_text("PROJECT_SLUG=team-shop")
    assert "advisory" in say(sandbox, shop, QUESTION, session="with-name")


def test_a_clone_that_names_another_repositorys_project_gets_nothing_until_confirmed(sandbox):
    shop, clone = sandbox.repository("shop"), sandbox.repository("clone", "git@git.example.com:x/clone.git")
    for folder in (shop, clone):
        (folder / ".rembric").write_text("PROJECT_SLUG=team-shop")
    say(sandbox, shop, DECISION)
    output = sandbox.hook("claude", "UserPromptSubmit", clone, session="before", prompt=QUESTION)
    assert "advisory" not in output
    assert "rembric-memory project confirm" in notice_of(output)
    sandbox.run("rembric-memory", "project", "confirm", cwd=clone)
    assert "advisory" in say(sandbox, clone, QUESTION, session="after")


def cloned(sandbox, name):
    """A clone of a repository that is no project of the user's."""
    worktree(sandbox, source := sandbox.repository("theirs"), "their-tree")
    sandbox.run("git", "clone", "-q", source, name)
    return sandbox.home / name


def test_a_clone_that_names_a_project_with_no_repository_yet_must_be_confirmed_too(sandbox):
    sandbox.run("rembric-memory", "add", DECISION, "--project", "team-shop")
    clone, own = cloned(sandbox, "clone"), sandbox.repository("shop")
    for folder in (clone, own):
        (folder / ".rembric").write_text("PROJECT_SLUG=team-shop")
    assert "advisory" not in say(sandbox, clone, QUESTION, session="clone")
    assert "advisory" in say(sandbox, own, QUESTION, session="own")


@pytest.mark.parametrize("first", ["unnamed", "pushed", "named"])
def test_another_repository_in_a_deleted_ones_folder_hears_nothing_of_it(sandbox, first):
    folder, remote = sandbox.repository("scratch"), "git@git.example.com:acme/shop.git"
    say(sandbox, folder, DECISION)
    if first != "unnamed":
        sandbox.repository("scratch", remote)
    if first == "named":
        (folder / ".rembric").write_text("PROJECT_SLUG=team-shop")
    say(sandbox, folder, "go on")
    shutil.rmtree(folder)
    sandbox.repository("scratch") if first == "pushed" else cloned(sandbox, "scratch")
    if first == "named":
        (folder / ".rembric").write_text("PROJECT_SLUG=team-shop")
    assert "advisory" not in say(sandbox, folder, QUESTION, session="next")


def test_off_for_a_remote_covers_the_repositories_inside_its_clones(sandbox):
    sandbox.repository("clone", "git@git.example.com:acme/shop.git")
    inner = sandbox.repository("clone/vendor/lib", "git@git.example.com:acme/lib.git")
    assert project(sandbox, inner, off=("git.example.com/acme/shop",)).off_because


def test_claude_codes_project_does_not_follow_the_models_cd(sandbox):
    shop, blog = sandbox.repository("shop"), sandbox.repository("blog")
    say(sandbox, blog, DECISION, env={"CLAUDE_PROJECT_DIR": str(shop)})
    assert "advisory" in say(sandbox, shop, QUESTION, session="next")


def test_off_covers_subfolders_worktrees_and_clones_unless_something_nearer_is_on(sandbox):
    remote = "git@git.example.com:acme/shop.git"
    shop, clone = sandbox.repository("clients/shop", remote), sandbox.repository("clone", remote)
    tree = worktree(sandbox, shop, "wt")
    assert project(sandbox, shop / "src", off=("~/clients",)).off_because
    assert project(sandbox, tree, off=("~/clients",)).off_because
    assert project(sandbox, clone, off=("git.example.com/acme/shop",)).off_because
    assert not project(sandbox, shop, off=("~/clients",), on=(str(shop),)).off_because
    assert not project(sandbox, sandbox.repository("clients-old"), off=("~/clients",)).off_because


def test_in_opt_in_mode_only_named_projects_are_on(sandbox):
    shop, blog = sandbox.repository("shop"), sandbox.repository("blog")
    assert not project(sandbox, shop, opt_in=True, on=(str(shop),)).off_because
    assert project(sandbox, blog, opt_in=True, on=(str(shop),)).off_because


@pytest.mark.parametrize(
    ("line", "off"),
    [
        ('MEMORY="off"  # a client\'s code', True),
        ("export MEMORY=off", True),
        ("MEMORY=disabled", True),
        ("MEMORY='on'  # again", False),
        ("MEMORY=", False),
        ("# MEMORY=off", False),
    ],
)
def test_a_switch_counts_however_it_is_written(sandbox, line, off):
    shop = sandbox.repository("shop")
    (shop / ".rembric").write_text(line)
    assert bool(project(sandbox, shop).off_because) == off


def test_with_memory_off_a_whole_session_leaves_no_trace(sandbox):
    say(sandbox, sandbox.repository("blog"), DECISION)
    secret = sandbox.repository("zebra-client")
    (secret / ".rembric").write_text("Memory = OFF\r\n")
    fields = {"prompt": f"zebra {QUESTION}", "last_assistant_message": "zebra", "compact_summary": "zebra"}
    for event in (
        "SessionStart",
        "UserPromptSubmit",
        "PostToolUse",
        "PreCompact",
        "PostCompact",
        "Stop",
        "SessionEnd",
    ):
        assert sandbox.hook("claude", event, secret, session="zebra-session", **fields) == ""
    assert files_holding(sandbox, "zebra") == []
    assert len(stored(sandbox)) == 1


@pytest.mark.parametrize(
    ("platform", "oracle"), [("linux", platformdirs.unix.Unix), ("darwin", platformdirs.macos.MacOS)]
)
@pytest.mark.parametrize("moved", [False, True])
def test_our_folders_are_the_ones_that_platformdirs_names(monkeypatch, platform, oracle, moved):
    for kind in ("CONFIG", "DATA", "STATE") if moved else ():
        monkeypatch.setenv(f"XDG_{kind}_HOME", f"/srv/{kind}")
    expected = oracle("rembric-install")
    assert Folders.resolve(os.environ, platform) == Folders(
        expected.user_config_path, expected.user_data_path, expected.user_state_path
    )
