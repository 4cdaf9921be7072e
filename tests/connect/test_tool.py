"""Installing and upgrading the tool itself, with the real pip, pipx and uv, and no network."""

import json
import re
import shutil
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from rembric_hooks import __version__
from rembric_hooks.mcp.client import Client
from rembric_hooks.mcp.upstream import Child
from tests.support import mnemoverse, remembrance
from tests.support.installer import install, picture, put
from tests.support.sandbox import REPOSITORY, SCRIPTS
from tests.support.sessions import eventually

LIBRARIES = "libraries-1-py3-none-any.whl"
MANAGERS = {"pipx": (SCRIPTS / "pipx", "install"), "uv": (SCRIPTS / "uv", "tool", "install")}


@pytest.fixture
def clone(sandbox):
    """This project in a repository. Its one dependency lends it the libraries that the tests run with."""
    lent, wheels, folder = (sandbox.root / name for name in ("lent", "wheels", "a clone"))
    lent.mkdir()
    for each in Path(sysconfig.get_path("purelib")).iterdir():
        if not re.match(r"pip\b|.*rembric", each.name):
            (lent / each.name).symlink_to(each)
    wheels.mkdir()
    with zipfile.ZipFile(wheels / LIBRARIES, "w") as wheel:
        wheel.writestr("libraries.pth", f"{lent}\n")
        wheel.writestr(
            "libraries-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: libraries\nVersion: 1\n"
        )
        wheel.writestr("libraries-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("libraries-1.dist-info/RECORD", "")
    for name in ("hooks", "installer", "manifests", "scripts"):
        shutil.copytree(REPOSITORY / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(REPOSITORY / "README.md", folder)
    project = (REPOSITORY / "pyproject.toml").read_text()
    lending = re.sub(r"(?ms)^(requires|dependencies) = \[.*?\]$", r'\1 = ["libraries"]', project)
    put(folder / "pyproject.toml", lending)
    sandbox.environ |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheels), "PIP_CONFIG_FILE": "/dev/null"}
    put(sandbox.home / ".config/uv/uv.toml", f'no-index = true\nfind-links = ["{wheels}"]\n')
    sandbox.environ |= {"UV_PYTHON": sys.executable, "UV_PYTHON_DOWNLOADS": "never"}
    sandbox.run("git", "init", "-q", "-b", "main", folder)
    release(sandbox, folder, __version__)
    return folder


def release(sandbox, clone, version):
    module = clone / "hooks/rembric_hooks/__init__.py"
    module.write_text(re.sub(r'__version__ = ".*"', f'__version__ = "{version}"', module.read_text()))
    git = ("git", "-C", clone, "-c", "user.name=dev", "-c", "user.email=dev@example.com")
    for command in (("add", "."), ("commit", "-qm", version), ("tag", f"v{version}")):
        sandbox.run(*git, *command)


def tool(sandbox, *arguments, **options):
    return sandbox.run(sandbox.home / ".local/bin/rembric-install", *arguments, **options)


def codex_of(sandbox):
    return json.loads(tool(sandbox, "--status", "--json", "--host", "codex").stdout)["agents"][0]


@pytest.mark.real_host
def test_the_script_installs_for_good_upgrades_from_its_clone_and_purges_itself(sandbox, clone):
    theirs = put(sandbox.home / ".local/bin/rembric-mcp", "someone else's")
    before = picture(clone)
    result = sandbox.run(sys.executable, clone / "scripts/install.py", "--host", "codex", "--json")
    assert json.loads(result.stdout)["hosts"][0]["status"] == "installed" and picture(clone) == before
    assert "not on your PATH" in result.stderr and "left as it is" in result.stderr

    release(sandbox, clone, "9.0.0")
    assert (
        json.loads(tool(sandbox, "--update", "--fetch", "--json").stdout)["hosts"][0]["status"] == "updated"
    )
    assert codex_of(sandbox)["installed"] == "9.0.0"

    tool(sandbox, "--update", "--fetch", "--ref", f"v{__version__}", "--yes")
    assert codex_of(sandbox)["installed"] == __version__

    shutil.rmtree(clone)
    tool(sandbox, "--host", "all", "--uninstall")
    assert (
        "Deleted ~/.local/bin/rembric-memory"
        in tool(sandbox, "--host=all", "--uninstall", "--purge", "-y").stdout
    )
    assert list(theirs.parent.iterdir()) == [theirs] and theirs.read_text() == "someone else's"
    assert not sandbox.folders.data.exists()


@pytest.mark.real_host
@pytest.mark.parametrize("manager", MANAGERS)
def test_a_managed_tool_moves_on_from_its_tag_and_back_only_with_yes(sandbox, clone, manager):
    sandbox.environ["PATH"] += f":{SCRIPTS}"
    sandbox.environ["PIPX_DEFAULT_BACKEND"] = "uv"  # With pip, it would start by downloading a newer pip.
    sandbox.run(*MANAGERS[manager], f"rembric-install @ git+{clone.as_uri()}@v{__version__}")
    tool(sandbox, "--host", "codex")
    release(sandbox, clone, "9.0.0")
    tool(sandbox, "--update", "--fetch")
    assert codex_of(sandbox)["installed"] == "9.0.0"
    assert "9.0.0" in sandbox.run(*MANAGERS[manager][:-1], "list").stdout

    back = ("--update", "--fetch", "--ref", f"v{__version__}")
    assert "--yes downgrades" in tool(sandbox, *back, check=False).stderr
    assert tool(sandbox, "--update", "--fetch", "--ref", "no-such-tag", check=False).returncode == 1
    assert codex_of(sandbox)["available"] == "9.0.0"
    tool(sandbox, *back, "--yes")
    assert codex_of(sandbox)["installed"] == __version__


def test_an_editable_install_has_nothing_to_fetch():
    assert "nothing to fetch" in install("--update", "--fetch").stdout
    assert "check v1 out" in install("--update", "--fetch", "--ref", "v1", code=2).stderr


def test_the_runtime_reaches_each_service_once_the_installing_environment_is_gone(sandbox, clone, server):
    sandbox.run(*MANAGERS["uv"], clone)
    environments = [sandbox.home / ".local/share/uv", sandbox.root / "lent", clone]
    launcher = sandbox.folders.launchers / "rembric-mcp"
    with mnemoverse.Mnemoverse() as hosted, remembrance.Remembrance() as registry:
        for token, option, name, url, expected in (
            (server.token, "--backend", "rembric", server.url, "memory.save"),
            (mnemoverse.KEY, "--backend", "mnemoverse", f"{hosted.url}/mcp", "memory_read"),
            (server.token, "--backend", "custom", f"{server.url}/mcp/shop", "memory.save"),
            (remembrance.KEY, "--registry", "remembrance", registry.url, "query_skills"),
        ):
            tool(sandbox, "--host", "codex", option, name, "--url", url, "--token-stdin", stdin=token)
            (primed,) = sandbox.folders.state.glob("*-tools.json")
            primed.unlink()
            gone = [path.rename(path.with_suffix(".gone")) for path in environments]
            command = (str(launcher), "--server", primed.name.removesuffix("-tools.json"))
            with Client(Child(command, {"HOME": str(sandbox.home)}, str(sandbox.home))) as client:
                eventually(lambda: expected in [each["name"] for each in client.list_tools(60)])  # noqa: B023
            primed.unlink(missing_ok=True)
            for path in gone:
                path.rename(path.with_suffix(""))
