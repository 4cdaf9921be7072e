"""The directions in which the packages may depend on one another."""

import ast
import sys

import pytest

from tests.support.sandbox import REPOSITORY, SCRIPTS

SOURCES = {
    ".".join(path.relative_to(REPOSITORY / top).with_suffix("").parts): path
    for top in ("hooks", "installer")
    for path in (REPOSITORY / top).rglob("*.py")
}
# What is imported: the only modules that may import it.
RESERVED = {
    "rembric_installer": ("rembric_installer",),
    "rembric_installer.cli": ("rembric_installer.cli", "rembric_installer.memory"),
    "rembric_installer.tui": ("rembric_installer.tui", "rembric_installer.cli"),
    "textual": ("rembric_installer.tui",),
    "httpcore": ("rembric_hooks.network",),
    "httpx": ("rembric_hooks.network",),
    "keyring": ("rembric_hooks.keychain",),
}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def is_within(module, package):
    return f"{module}.".startswith(f"{package}.")


def loaded_by(sandbox, program, *arguments, stdin=""):
    result = sandbox.run(sys.executable, "-X", "importtime", *program, *arguments, stdin=stdin)
    return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


@pytest.mark.parametrize("package", RESERVED)
def test_a_package_is_imported_only_where_it_belongs(package):
    importers = {
        module
        for module, path in SOURCES.items()
        if any(is_within(name, package) for name in imports_of(path))
    }
    assert importers
    assert {
        module for module in importers if not any(is_within(module, each) for each in RESERVED[package])
    } == set()


def test_the_local_path_needs_no_site_packages_and_a_warm_client_next_to_nothing(sandbox):
    sandbox.environ |= sandbox.folders.pins()
    bare = ("-I", "-S", REPOSITORY / "hooks/rembric_hooks/start.py")
    payload = '{"session_id": "a", "prompt": "Which locks does the queue use?"}'
    cold = loaded_by(sandbox, bare, "hook", "claude", "UserPromptSubmit", stdin=payload)
    assert "sqlite3" in cold
    floor = loaded_by(sandbox, ("-I", "-S", "-c", "pass"))
    # A busy machine may take a while to start the worker.
    warm = min((loaded_by(sandbox, bare, "hook", "claude", "Stop", stdin=payload) for _ in range(5)), key=len)
    assert warm - floor == {"_socket", "rembric_hooks", "rembric_hooks.client", "rembric_hooks.limits"}


@pytest.mark.parametrize(
    "arguments", [("--status", "--json"), ("--host", "claude"), ("--doctor", "--host", "devin")]
)
def test_the_scripted_installer_loads_no_textual(sandbox, arguments):
    sandbox.run("rembric-install", "--host", "devin")
    loaded = loaded_by(sandbox, (SCRIPTS / "rembric-install",), *arguments)
    assert "rembric_installer" in loaded
    assert "textual" not in loaded
