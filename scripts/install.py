"""Installs this clone for good, in an environment of its own, and runs ``rembric-install ARGUMENTS``."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = ("rembric-install", "rembric-memory", "rembric-hook", "rembric-mcp")
QUIETLY = ("--quiet", "--disable-pip-version-check")


def tell(text: str) -> None:
    """On stderr, so that ``--json`` still prints one object and nothing else."""
    print(text, file=sys.stderr, flush=True)


def succeeds(*command: object) -> bool:
    try:
        done = subprocess.run(list(map(str, command)), stdin=subprocess.DEVNULL, capture_output=True)
    except OSError:
        return False
    return done.returncode == 0


def make_environment(environment: Path, python: Path) -> None:
    """Debian's Python comes without the pip that venv puts in, so another installer may have to."""
    if succeeds(python, "-m", "pip", "--version"):
        return
    venv = (sys.executable, "-m", "venv", "--clear")
    if succeeds(*venv, environment):
        return
    if succeeds(*venv, "--without-pip", environment) and (
        succeeds(sys.executable, "-m", "pip", "--python", python, "install", "pip")
        or succeeds("uv", "pip", "install", "--python", python, "pip")
    ):
        return
    shutil.rmtree(environment, ignore_errors=True)
    sys.exit(f"Python could not make an environment in {environment}. On Debian, install python3-venv.")


def link_programs(scripts: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in PROGRAMS:
        link, program = folder / name, scripts / name
        if not os.path.lexists(link):
            link.symlink_to(program)
        elif link.resolve() != program.resolve():
            tell(f"{link} is something else, and is left as it is. Ours is {program}.")


def main(arguments: "list[str]") -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"rembric-install needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(ROOT / "hooks"))
    from rembric_hooks.folders import Folders, make_private

    environment = make_private(Folders.resolve(os.environ).data) / "tool"
    scripts = environment / ("Scripts" if os.name == "nt" else "bin")
    tell(f"Installing rembric-install into {environment}")
    make_environment(environment, scripts / "python")
    pip = [str(scripts / "python"), "-m", "pip", "install", *QUIETLY, str(ROOT)]
    if subprocess.call(pip, stdin=subprocess.DEVNULL, stdout=sys.stderr):
        sys.exit("pip could not install it; its message is above.")

    folder = scripts if os.name == "nt" else Path.home() / ".local" / "bin"
    if folder != scripts:
        link_programs(scripts, folder)
    if folder not in map(Path, os.get_exec_path()):
        tell(f"{folder} is not on your PATH. The hosts do not mind; add it to type our commands.")
    command = [str(scripts / PROGRAMS[0]), *arguments]
    return subprocess.call(command) if os.name == "nt" else os.execv(command[0], command)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except OSError as error:
        sys.exit(f"rembric-install: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
