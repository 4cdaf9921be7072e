"""The launchers and the runtime behind them, run as the hosts run them."""

import json
import re
import shutil
import sys
import sysconfig
import tomllib

import pytest

from rembric_hooks import __version__
from rembric_hooks.lifecycle import worker_pids
from rembric_installer.launchers import base_interpreter
from rembric_installer.runtime import runtimes_folder
from tests.support.installer import install, load, put, status_of
from tests.support.sandbox import REPOSITORY

ODD_HOME = 'Zoë O\'Brien "q" $HOME `x` 100% <name>'
INSTALLER = "import sys; from rembric_installer.cli.main import main; sys.exit(main())"
HANDSHAKE = [
    {"id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}}},
    {"id": 2, "method": "tools/list"},
]


@pytest.fixture
def odd(sandbox):
    """The sandbox, moved to a home that every shell would mangle."""
    sandbox.home = sandbox.root / ODD_HOME
    sandbox.home.mkdir()
    sandbox.environ["HOME"] = str(sandbox.home)
    return sandbox


def start_session(sandbox, *command, session="one"):
    project = sandbox.home / "shop"
    (project / ".git").mkdir(parents=True, exist_ok=True)
    payload = {"session_id": session, "cwd": str(project), "source": "startup"}
    result = sandbox.run(*command, stdin=json.dumps(payload), cwd=project)
    return result.stdout + result.stderr


def codex_hook(sandbox):
    return (
        "bash",
        "-c",
        load(sandbox.home / ".codex/hooks.json")["hooks"]["SessionStart"][0]["hooks"][0]["command"],
    )


def codex_tools(sandbox):
    server = tomllib.loads((sandbox.home / ".codex/config.toml").read_text())["mcp_servers"]["rembric"]
    lines = "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in HANDSHAKE)
    replies = sandbox.run(server["command"], *server["args"], stdin=lines).stdout.splitlines()
    return {tool["name"] for tool in json.loads(replies[-1])["result"]["tools"]}


def copy_of_the_source(folder):
    for name in ("hooks", "installer", "manifests"):
        shutil.copytree(REPOSITORY / name, folder / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(REPOSITORY / name, folder)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_outlives_its_checkout_and_its_environment(odd, source):
    checkout, environment = copy_of_the_source(odd.root / "checkout"), odd.root / "environment"
    odd.run(sys.executable, "-m", "venv", "--without-pip", environment)
    # Offline, the dependencies and the build tools are those that the tests run with.
    (site,) = environment.glob("lib/*/site-packages")
    put(site / "dependencies.pth", sysconfig.get_path("purelib"))
    python = environment / "bin/python"
    if source == "wheel":
        odd.run(python, "-m", "hatchling", "build", "--target=wheel", cwd=checkout)
        (requirement,) = checkout.glob("dist/*.whl")
    else:
        for command in ("init", "add .", "-c user.name=dev -c user.email=dev@example.com commit -m all"):
            odd.run("git", *command.split(), cwd=checkout)
        requirement = f"git+{checkout.as_uri()}"
    flags = ("--no-deps", "--no-index", "--no-build-isolation", "--no-compile", "--ignore-installed")
    odd.run(python, "-m", "pip", "install", *flags, requirement)
    shutil.rmtree(checkout)
    odd.run(environment / "bin/rembric-install", "--host", "claude,codex")
    shutil.rmtree(environment)

    plugin = odd.folders.data / "marketplace/plugins/rembric"
    (claude,) = load(plugin / "hooks/hooks.json")["hooks"]["SessionStart"][0]["hooks"]
    assert "mcp__plugin_rembric_rembric__memory_" in start_session(odd, claude["command"], *claude["args"])
    assert "mcp__rembric__memory_" in start_session(odd, *codex_hook(odd))
    assert "memory.save" in codex_tools(odd)


def test_the_launchers_keep_their_folders_in_a_scrubbed_environment(sandbox):
    sandbox.environ["XDG_DATA_HOME"] = str(sandbox.root / "elsewhere")
    sandbox.run("rembric-install", "--host", "codex")
    command = status_of("codex", env=sandbox.environ)["hook_command"]
    assert "additionalContext" in start_session(sandbox, "env", "-i", *command, "SessionStart")
    assert (sandbox.folders.data / "memory.sqlite3").exists()
    assert not (sandbox.home / ".local/share").exists()


def test_an_install_through_a_link_to_a_versioned_folder_outlives_that_version(sandbox):
    first, current = sandbox.root / "v1", sandbox.root / "current"
    sandbox.run(sys.executable, "-m", "venv", "--without-pip", first)
    copy_of_the_source(first)
    current.symlink_to(first)
    paths = f"{current}/hooks:{current}/installer:{sysconfig.get_path('purelib')}"
    sandbox.run(current / "bin/python", "-c", INSTALLER, "--host", "codex", env={"PYTHONPATH": paths})
    shutil.rmtree(first)
    assert "additionalContext" in start_session(sandbox, *codex_hook(sandbox))
    assert "memory.save" in codex_tools(sandbox)


def test_a_warm_hook_is_one_process_that_the_host_started(sandbox):
    install("--host", "codex")
    while not worker_pids(sandbox.folders):
        start_session(sandbox, *codex_hook(sandbox))
    # A process that has waited for a child is charged with that child's page faults.
    watcher = (
        "import os, sys; pid = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ);"
        "os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT);"
        "print('\\n', open(f'/proc/{pid}/stat').read().split()[10])"
    )

    def childrens_faults(*command):
        return int(start_session(sandbox, sys.executable, "-c", watcher, *command).split()[-1])

    assert childrens_faults("sh", "-c", "/bin/true; :") > 0
    assert childrens_faults(*codex_hook(sandbox)) == 0


def test_another_interpreter_is_found_when_ours_has_gone(sandbox):
    install("--host", "codex")
    for launcher in sandbox.folders.launchers.iterdir():
        launcher.write_text(re.sub(r"(?m)^python=.*", "python=/gone/python3", launcher.read_text()))
    programs = sandbox.root / "bin"
    put(programs / "python3", "#!/bin/sh\necho too old; exit 1\n").chmod(0o755)
    (programs / "python3.13").symlink_to(base_interpreter())
    sandbox.environ["PATH"] = f"{programs}:/usr/bin:/bin"
    assert start_session(sandbox, *codex_hook(sandbox)).startswith('{"hookSpecificOutput"')
    assert "memory.save" in codex_tools(sandbox)
    assert status_of("codex")["action"] == "update"


@pytest.mark.parametrize("gone", ["runtime", "bin"])
def test_a_missing_runtime_or_launcher_is_silent_and_update_mends_it(sandbox, gone):
    install("--host", "codex")
    shutil.rmtree(sandbox.folders.data / gone)
    assert start_session(sandbox, *codex_hook(sandbox)) == ""
    install("--update")
    assert "additionalContext" in start_session(sandbox, *codex_hook(sandbox))


def test_an_update_switches_the_code_keeps_one_old_runtime_and_changes_no_hook(sandbox):
    install("--host", "codex")
    hooks = (sandbox.home / ".codex/hooks.json").read_bytes()
    start_session(sandbox, *codex_hook(sandbox))
    checkout = copy_of_the_source(sandbox.root / "checkout")
    client = checkout / "hooks/rembric_hooks/client.py"
    paths = {"PYTHONPATH": f"{checkout}/hooks:{checkout}/installer"}
    for version in ("7.0", "8.0.1"):
        put(checkout / "hooks/rembric_hooks/__init__.py", f"__version__ = {version!r}\n")
        put(client, f"{client.read_text()}\ndef main(): print('client {version}')\n")
        assert "updated" in sandbox.run(sys.executable, "-c", INSTALLER, "--update", env=paths).stdout
        assert start_session(sandbox, *codex_hook(sandbox)) == f"client {version}\n"
    kept = sorted(folder.name.partition("-")[0] for folder in runtimes_folder(sandbox.folders).iterdir())
    assert kept == ["7.0", "8.0.1"] and __version__ not in kept
    assert (sandbox.home / ".codex/hooks.json").read_bytes() == hooks


def test_the_last_uninstall_stops_the_worker_and_keeps_the_store(sandbox):
    install("--host", "codex")
    while not worker_pids(sandbox.folders):
        start_session(sandbox, *codex_hook(sandbox))
    install("--host", "codex", "--uninstall")
    assert not worker_pids(sandbox.folders)
    left = {path.name for path in sandbox.folders.data.iterdir()}
    assert "memory.sqlite3" in left and not left & {"bin", "runtime", "receipt.json", "backups"}


def test_a_remote_backend_gets_its_libraries_and_the_local_one_none(sandbox):
    install("--host", "devin")
    assert not list(runtimes_folder(sandbox.folders).glob("*/vendor"))
    sandbox.write_settings('[backend]\nname = "mnemoverse"\n')
    install("--update")
    (vendor,) = runtimes_folder(sandbox.folders).glob("*/vendor")
    use = (
        "import httpx, truststore, keyring.backend as b; httpx.Client(); print(len(b.get_all_keyring()) > 0)"
    )
    code = f"import sys; sys.path.append({str(vendor)!r}); {use}"
    assert sandbox.run(base_interpreter(), "-I", "-S", "-c", code).stdout == "True\n"
