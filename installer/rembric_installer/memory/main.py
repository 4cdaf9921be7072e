"""``rembric-memory``: runs one command, prints its outcome, and turns expected errors into messages."""

import io
import os
import sqlite3
import sys
from argparse import Namespace
from contextlib import closing
from importlib import import_module

from rembric_hooks.backends import backend_manifest
from rembric_hooks.errors import RembricError, UsageError
from rembric_hooks.privacy import valid_text
from rembric_installer.display import harmless
from rembric_installer.machine import this_machine
from rembric_installer.memory.cli.output import Outcome, as_json, tell
from rembric_installer.memory.cli.parser import build_parser, parse
from rembric_installer.memory.workspace import Workspace


def main(words: list[str] | None = None) -> int:
    words = sys.argv[1:] if words is None else words
    for stream, encoding in ((sys.stdin, "utf-8-sig"), (sys.stdout, "utf-8")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="replace")
    if not words:
        build_parser().print_help()
        return 2
    try:
        return _run(parse(words))
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (RembricError, OSError) as error:
        message = _explained(error)
        if "--json" in words:
            print(as_json({"error": message}))
        tell(f"rembric-memory: {message}")
        return 2 if isinstance(error, UsageError) else 1


def _run(arguments: Namespace) -> int:
    if arguments.all and arguments.project:
        raise UsageError("give --all or --project, not both")
    with closing(Workspace(this_machine())) as workspace:
        module, _, function = arguments.run.partition(".")
        command = getattr(import_module(f"rembric_installer.memory.cli.{module}"), function)
        name = arguments.project if isinstance(arguments.project, str) else ""
        try:
            project = workspace.project_named(valid_text(name), may_be_new=arguments.may_be_new)
            about = {"store": str(workspace.store_path), "backend": workspace.settings.backend.name}
            about |= {} if arguments.all else {"project": project.key}
            if not arguments.json:
                tell(_heading(workspace, about))
            outcome: Outcome = command(workspace, project, arguments)
        except sqlite3.Error as error:
            raise RembricError(f"{workspace.store_path}: {error}; run rembric-install --doctor") from error
    if arguments.json:
        print(as_json(about | outcome.data))
    elif outcome.text:
        print(harmless(outcome.text))
    sys.stdout.flush()
    return 0 if outcome.ok else 1


def _heading(workspace: Workspace, about: dict[str, str]) -> str:
    short, backend = workspace.machine.short, about["backend"]
    scope = f"project {short(about['project'])}" if "project" in about else "every project"
    in_use = backend == "local" or backend_manifest(backend).get("embedded")
    remark = "" if in_use else f" (your agents use the backend {backend}, not this store)"
    return f"Store {short(about['store'])}, {scope}{remark}"


def _explained(error: Exception) -> str:
    if not (isinstance(error, OSError) and error.filename):
        return str(error)
    remedy = "; add --yes to overwrite it" if isinstance(error, FileExistsError) else ""
    return f"{error.filename}: {error.strerror}{remedy}"
