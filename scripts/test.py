"""Runs the tests in ``.venv``, which it makes if need be. Arguments go to pytest; ``--prepare`` runs none."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
INSTALLED_FROM = ENVIRONMENT / "installed-pyproject.toml"


def prepare() -> None:
    wanted = (ROOT / "pyproject.toml").read_bytes()
    if PYTHON.exists() and INSTALLED_FROM.exists() and INSTALLED_FROM.read_bytes() == wanted:
        return
    print(f"Installing the project and its test tools into {ENVIRONMENT}", flush=True)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    install = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-e", ".[dev]"]
    if subprocess.call(install, cwd=ROOT):
        sys.exit("pip could not install them; its message is above.")
    INSTALLED_FROM.write_bytes(wanted)


def main(arguments: list[str]) -> int:
    prepare()
    if arguments == ["--prepare"]:
        return 0
    return subprocess.call(
        [PYTHON, "-m", "pytest", "-n", "auto", "--dist", "worksteal", *arguments], cwd=ROOT
    )


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
