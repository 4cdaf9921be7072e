"""Checks of what is ours: the launchers and the runtime, our files, the store, and the servers."""

import os
import re
import shlex
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from rembric_hooks import health
from rembric_hooks.credentials import record_path
from rembric_hooks.errors import RembricError
from rembric_hooks.mcp.upstream import Caller
from rembric_hooks.store.database import Store
from rembric_hooks.store.injections import events_seen
from rembric_installer import files
from rembric_installer.doctor.case import Case, installer_command
from rembric_installer.doctor.findings import Finding, Repair
from rembric_installer.host_plan import Action
from rembric_installer.hosts.manifest import Host
from rembric_installer.launchers import BATCH_FOLDER, PROGRAMS, launcher_text
from rembric_installer.plan import is_newer
from rembric_installer.receipt import copies_differ
from rembric_installer.runtime import runtimes_folder, wanted_runtime
from rembric_installer.transaction import journal_path

INTERPRETER = re.compile(r'^python=(.+)|^if exist "(.+)" \(', re.MULTILINE)
UNITS = ((86400, "d"), (3600, "h"), (60, "min"), (1, "s"))


def runtime_check(case: Case) -> Finding:
    machine = case.machine
    if any(is_newer(record.version) for record in case.receipt.hosts.values()):
        return Finding("runtime", "", "skip", "the runtime is of a later version than this program")
    wanted = wanted_runtime(machine.folders, case.settings)
    in_use = runtimes_folder(machine.folders) / (case.receipt.runtimes or [wanted.folder.name])[0]
    fault = next(filter(None, (_launcher_fault(case, program, in_use) for program in PROGRAMS)), "")
    if not fault and not (in_use / "rembric_hooks" / "start.py").exists():
        fault = "the runtime has gone, so every hook does nothing"
    elif not fault and in_use == wanted.folder and not wanted.is_intact():
        fault = "files of the runtime are missing or changed"
    elif not fault and wanted.libraries and not (in_use / "vendor").is_dir():
        fault = "the runtime lacks the libraries that this backend or registry needs"
    elif not fault and journal_path(machine.folders).exists():
        fault = "an install was interrupted"
    remedy = installer_command("--update"), Repair(Action.UPDATE)
    if fault:
        return Finding("runtime", "", "fail", fault, *remedy)
    if not case.receipt.runtimes or copies_differ(machine.folders):
        return Finding("runtime", "", "warn", "our record of what was installed is lost or damaged", *remedy)
    if in_use != wanted.folder:
        return Finding(
            "runtime", "", "warn", "the runtime is not the one that this program installs", *remedy
        )
    return Finding("runtime", "", "pass", "the launchers, their Python and the runtime are in place")


def _launcher_fault(case: Case, program: str, runtime: Path) -> str:
    """A launcher may name another Python than the one that runs us, and be none the worse."""
    path = case.machine.launcher(program)
    if not (os.path.isfile(path) and os.access(path, os.R_OK | os.X_OK)):
        return f"{case.shown(path)} " + ("may not be run" if os.path.exists(path) else "has gone")
    text = (files.read(path) or b"").decode(errors="surrogateescape")
    named = INTERPRETER.search(text)
    with suppress(ValueError, IndexError):
        python = named and (named[2] or shlex.split(named[1])[0]).replace(BATCH_FOLDER, f"{path.parent}/")
        if python and not os.access(python, os.X_OK):
            return "the Python that the launchers name has gone, so each hook must search for another"
    is_current = runtime == wanted_runtime(case.machine.folders, case.settings).folder
    if is_current and _without_python(text) != _without_python(launcher_text(case.machine, program, runtime)):
        return f"{case.shown(path)} is not as we wrote it, or was written for another home"
    return ""


def _without_python(text: str) -> list[str]:
    return [line for line in text.splitlines() if not INTERPRETER.match(line) and " -I -S " not in line]


def file_checks(case: Case) -> Iterator[Finding]:
    folders, store = case.machine.folders, case.settings.store_path(case.machine.folders)
    secrets = [record_path(folders, purpose) for purpose in ("backend", "registry")]
    private = dict.fromkeys((folders.data, folders.state, store, *secrets))
    exposed = tuple(path for path in private if os.path.exists(path) and path.stat().st_mode & 0o077)
    if exposed and not case.machine.windows:
        names = list(map(case.shown, exposed))
        summary, fix = f"other users may read {', '.join(names)}", f"run `chmod go= {' '.join(names)}`"
        yield Finding("permissions", "", "warn", summary, fix, Repair(exposed=exposed))
    elif not case.machine.windows:
        yield Finding("permissions", "", "pass", "only you can read our files")
    for kept in sorted(store.parent.glob(f"{store.stem}-corrupt-*{store.suffix}"))[-1:]:
        summary = f"a corrupt store was set aside as {case.shown(kept)}"
        yield Finding("set-aside", "", "warn", summary, health.RECOVERY)


def store_checks(case: Case) -> Iterator[Finding]:
    checks = health.store_checks(case.machine.folders, case.settings)
    return _findings(check for check in checks if check.id != "store-mode")  # ``file_checks`` can mend that


def worker_checks(case: Case) -> Iterator[Finding]:
    for finding in _findings(health.worker_checks(case.machine.folders)):
        log = case.machine.folders.log
        yield finding._replace(fix=finding.fix.replace(log.name, case.shown(log)))


def project_check(case: Case) -> Iterable[Finding]:
    if case.project.source == "none" and not case.project.off_because:
        return [
            Finding("project", "", "skip", "this folder is no project; run the doctor in one to check it")
        ]
    return _findings([health.project_check(_caller(case))])


def server_checks(case: Case, registry: str = "") -> Iterable[Finding]:
    """A backend notes down what it learns, so it is given a store and a state folder that are thrown away."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folders = replace(case.machine.folders, state=Path(scratch))
        settings = replace(case.settings, store_folder=scratch)
        return _findings(health.server_checks(folders, settings, _caller(case), registry))


def event_checks(case: Case, hosts: list[Host]) -> Iterator[Finding]:
    seen: dict[str, dict[str, float]] = {}
    path = case.settings.store_path(case.machine.folders)
    try:
        if os.path.exists(path) and path.stat().st_size:
            with Store(path) as store:
                seen = {host.name: events_seen(store, host.name) for host in hosts}
    except (RembricError, OSError, sqlite3.Error):
        return  # The store's own check says what is wrong.
    for host in hosts:
        if events := sorted(seen.get(host.name, {}).items(), key=lambda event: -event[1]):
            listed = ", ".join(f"{name} {_age(at)}" for name, at in events)
            yield Finding("events", host.name, "pass", f"last seen: {listed}")
        else:
            yield Finding("events", host.name, "skip", "no event has come yet; restart it, and send a prompt")


def _age(at: float) -> str:
    seconds = max(time.time() - at, 1)
    return next(f"{seconds // size:.0f} {unit} ago" for size, unit in UNITS if seconds >= size)


def _caller(case: Case) -> Caller:
    return Caller("", "", case.folder, case.project, case.machine.environ)


def _findings(checks: Iterable[health.Check]) -> Iterator[Finding]:
    return (Finding(check.id, "", check.status, check.summary, check.fix) for check in checks)
