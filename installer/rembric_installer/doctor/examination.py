"""Chooses the checks, and runs them side by side. One that rests on something broken is left out."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from queue import SimpleQueue
from threading import Thread

from rembric_hooks.errors import RembricError
from rembric_hooks.project import resolve_project
from rembric_hooks.settings import load_settings
from rembric_installer.doctor import codex, own, probes
from rembric_installer.doctor.case import Case, current_folder, installer_command
from rembric_installer.doctor.findings import SEVERITY, Finding
from rembric_installer.doctor.host_files import HostFiles
from rembric_installer.doctor.silencers import Silencers
from rembric_installer.hosts.detect import detect
from rembric_installer.hosts.manifest import Host, all_hosts
from rembric_installer.hosts.places import current_places
from rembric_installer.hosts.servers import services
from rembric_installer.machine import Machine
from rembric_installer.plan import load_receipt

Check = Callable[[], Iterable[Finding]]

# For hosts that run a hook only once the user has approved it.
APPROVALS = {"codex": codex.approval}


def examine(machine: Machine, hosts: Sequence[Host] | None = None) -> Iterator[Finding]:
    """Yields findings as they come. With ``hosts``, one of them that is not installed is a failure."""
    try:
        case = _open(machine)
    except RembricError as error:
        yield _bad_settings(error)
        return
    running = _Running()
    registry = case.settings.registry.name
    for check in (own.server_checks, own.store_checks, own.worker_checks, own.file_checks, own.project_check):
        running.start(partial(check, case))
    if registry != "none":
        running.start(partial(own.server_checks, case, registry))
    chosen = hosts or all_hosts(machine.platform)
    ours = [host for host in chosen if host.name in case.receipt.installed]
    others = [host for host in chosen if host not in ours]
    from_marketplace = {host.name: found for host in others if (found := _marketplace_plugin(case, host))}
    yield from (finding for found in from_marketplace.values() for finding in found)
    if not (hosts or ours or from_marketplace):
        yield Finding("install", "", "fail", "no host has our memory", installer_command("--host all"))
    yield from _absent(case, [host for host in others if host.name not in from_marketplace], bool(hosts))
    hooked = [host for host in chosen if host.has_hooks and (host in ours or host.name in from_marketplace)]
    running.start(partial(own.event_checks, case, hooked))
    if ours:
        yield (runtime := own.runtime_check(case))
        # A host that must be asked takes longest, so it goes first.
        for host in sorted(ours, key=lambda host: host.name not in APPROVALS):
            yield from _examine_host(HostFiles(case, host), running, launches=runtime.status != "fail")
    yield from running.results()


def host_health(machine: Machine, hosts: Sequence[Host]) -> dict[str, Finding]:
    """The worst finding for each installed host, from files alone."""
    try:
        case = _open(machine)
    except RembricError as error:
        return {host.name: _bad_settings(error) for host in hosts}
    ours = [host for host in hosts if host.name in case.receipt.installed]
    runtime = [own.runtime_check(case)] if ours else []
    return {
        host.name: min(
            [*runtime, *HostFiles(case, host).findings()], key=lambda each: SEVERITY.index(each.status)
        )
        for host in ours
    }


class _Running:
    """Its threads are daemons, so that Ctrl-C does not wait for a server that hangs."""

    def __init__(self) -> None:
        self._done: SimpleQueue[list[Finding] | Exception] = SimpleQueue()
        self._started = 0

    def start(self, check: Check) -> None:
        self._started += 1
        Thread(target=self._run, args=(check,), daemon=True).start()

    def results(self) -> Iterator[Finding]:
        for _ in range(self._started):
            if isinstance(done := self._done.get(), Exception):
                raise done
            yield from done

    def _run(self, check: Check) -> None:
        try:
            self._done.put(list(check()))
        except OSError as error:  # such as a full or missing temporary folder
            fix = "see that our folders and the temporary folder are yours to write, and have room"
            self._done.put([Finding("doctor", "", "fail", f"a check could not run: {error.strerror}", fix)])
        except Exception as error:
            self._done.put(error)


def _open(machine: Machine) -> Case:
    settings, folder = load_settings(machine.folders), current_folder(machine)
    services(settings)  # raises for a backend or a registry that does not exist
    project = resolve_project(folder, machine.environ, settings.projects)
    return Case(machine, settings, load_receipt(machine, settings), folder, project)


def _bad_settings(error: RembricError) -> Finding:
    """The error itself may quote a URL or a folder."""
    line = "".join(f" at line {number}" for number in re.findall(r"\(at line (\d+),", str(error))[-1:])
    summary = f"our settings.toml cannot be used{line}, so memory is paused"
    return Finding(
        "settings", "", "fail", summary, f"{installer_command('--status')}, and mend what it names"
    )


def _marketplace_plugin(case: Case, host: Host) -> list[Finding]:
    """Nothing, unless the host has it. Its files are the host's to keep, so only the switches are judged."""
    silencers = Silencers(case, host, current_places(host, case.machine))
    if not silencers.has_marketplace_plugin():
        return []
    found = Finding("install", host.name, "pass", f"{host.title} has our plugin from its marketplace")
    return [found, *dict.fromkeys(hit.finding for hit in silencers.hits())]


def _absent(case: Case, hosts: list[Host], named: bool) -> Iterator[Finding]:
    for host in hosts:
        if (
            named
            or detect(host, case.machine, current_places(host, case.machine), case.receipt.folders).present
        ):
            summary, fix = f"not installed in {host.title}", installer_command("--host", host.name)
            yield Finding("install", host.name, "fail" if named else "skip", summary, fix)


def _examine_host(installed: HostFiles, running: _Running, launches: bool) -> list[Finding]:
    findings = installed.findings()
    failed = {finding.id for finding in findings if finding.status == "fail"}
    if installed.host.name in APPROVALS and not failed & {
        "config",
        "entries",
        "hooks-off",
        "policy",
        "duplicate",
    }:
        running.start(partial(APPROVALS[installed.host.name], installed))
    if launches:
        running.start(partial(probes.hook_probe, installed))
        running.start(partial(probes.mcp_probe, installed))
    return findings
