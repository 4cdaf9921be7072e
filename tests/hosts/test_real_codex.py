"""What only Codex does: it asks for approval of hooks, and hides the environment from MCP servers."""

import shutil
import sys

import pytest

from rembric_hooks import __version__
from tests.support.hosts import Claude, Codex
from tests.support.hosts_memory import BRIEF, install
from tests.support.sandbox import REPOSITORY

pytestmark = pytest.mark.real_host


def test_a_memory_saved_in_either_host_is_found_from_the_other_with_the_data_folder_moved(sandbox):
    sandbox.environ["XDG_DATA_HOME"] = str(sandbox.root / "moved data")
    claude, codex, shop = Claude(sandbox), Codex(sandbox), sandbox.repository()
    install(sandbox, claude, codex)
    for saver, finder, animal in ((claude, codex, "Okapi"), (codex, claude, "Tapir")):
        saver.turn("Go on", saver.call("memory.save", content=f"The mascot is {animal}."), "Done.", cwd=shop)
        run = finder.turn("Go on", finder.call("memory.search", query="mascot"), "Done.", cwd=shop)
        assert run.last.count(animal) > run.first.count(animal)
    assert not (sandbox.home / ".local/share/rembric-install").exists()


def test_approval_survives_an_update_and_the_next_event_runs_the_new_code(sandbox):
    codex, shop = Codex(sandbox), sandbox.repository()
    install(sandbox, "codex")
    assert [hook["trustStatus"] for hook in codex.hooks()] == ["untrusted"] * 7
    codex.approve_hooks()
    assert BRIEF in codex.turn("Hello", cwd=shop).first

    newer = sandbox.root / "newer"
    for folder in ("hooks", "installer", "manifests"):
        shutil.copytree(REPOSITORY / folder, newer / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file, old, new in (
        ("__init__.py", __version__, "99.0.0"),
        ("handlers/nudges.py", BRIEF, "New code."),
    ):
        path = newer / "hooks/rembric_hooks" / file
        path.write_text(path.read_text().replace(old, new))
    main = "from rembric_installer.cli.main import main; raise SystemExit(main())"
    env = {"PYTHONPATH": f"{newer}/hooks:{newer}/installer"}
    sandbox.run(sys.executable, "-c", main, "--host", "codex", "--update", env=env)

    assert [hook["trustStatus"] for hook in codex.hooks()] == ["trusted"] * 7
    assert "New code." in codex.turn("Hello", cwd=shop).first
