"""A plan: everything that a run would change. The dry run, the review screen and the real run share it."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rembric_hooks import __version__
from rembric_hooks.errors import RembricError
from rembric_hooks.settings import Settings, load_settings
from rembric_installer.connect.upstream import find_upstream, footprints
from rembric_installer.files import Change
from rembric_installer.host_plan import Action, HostPlan, Request, homes_for, plan_host, recognised_record
from rembric_installer.hosts.detect import detect
from rembric_installer.hosts.manifest import Host, all_hosts
from rembric_installer.hosts.places import current_places
from rembric_installer.launchers import launcher_changes
from rembric_installer.machine import Machine
from rembric_installer.receipt import Receipt, read_receipt
from rembric_installer.runtime import Runtime, wanted_runtime
from rembric_installer.settings_file import Updates, differences, settings_change


class Plan(NamedTuple):
    machine: Machine
    settings: Settings
    request: Request
    receipt: Receipt
    hosts: Sequence[HostPlan]
    updates: Updates  # to the settings file
    runtime: Runtime | None = None  # to build or switch to; None when the one in use will do
    launchers: Sequence[Change] = ()
    notes: Sequence[str] = ()  # for the user, and about no one host

    @property
    def has_work(self) -> bool:
        own = self.updates or self.runtime or self.request.connections
        return bool(own) or any(host.has_work for host in self.hosts)

    @property
    def succeeds(self) -> bool:
        return all(host.succeeds for host in self.hosts)

    def own_changes(self) -> list[Change]:
        """Those to our own files, which belong to no one host."""
        return [
            *([settings_change(self.machine.folders, self.updates)] if self.updates else []),
            *self.launchers,
        ]


def make_plan(machine: Machine, settings: Settings, request: Request, allow_downgrade: bool = False) -> Plan:
    """Writes nothing. Where ``settings`` differ from the saved ones, saving them is part of the plan."""
    receipt = load_receipt(machine, settings)
    if request.action is not Action.UNINSTALL and not (request.force or allow_downgrade):
        _refuse_downgrade(receipt)
    plan = _with_hosts(Plan(machine, settings, request, receipt, [], {}))
    hosts, settings = plan.hosts, plan.settings
    if request.action is Action.UNINSTALL or (hosts and all(host.error for host in hosts)):
        unsaved = [f"The {each.purpose} was not changed." for each in request.connections]
        return plan._replace(request=request._replace(connections=()), notes=unsaved)
    saved = load_settings(machine.folders)
    plan = plan._replace(updates={} if settings == saved else differences(saved, settings))
    if plan.request.connections:
        plan = _with_followers(plan)
    if request.project or not (hosts or receipt.installed):
        return plan
    runtime = wanted_runtime(machine.folders, settings)
    launchers = launcher_changes(machine, runtime.folder)
    if launchers or receipt.runtimes[:1] != (runtime.folder.name,) or not runtime.is_intact():
        return plan._replace(runtime=runtime, launchers=launchers)
    return plan


def _with_hosts(plan: Plan) -> Plan:
    """Ours never goes in beside upstream's plugin. Taking that over may change the settings."""
    machine, settings, request, receipt = plan[:4]
    found = [
        (host, places, traces)
        for host in request.hosts
        if request.action is not Action.UNINSTALL and not request.project and host.name in footprints()
        for places in homes_for(machine, host, receipt.hosts.get(host.name), request.action)
        if (traces := find_upstream(host, places))
    ]
    refusals: Mapping[str, str] = {}
    notes: list[str] = []
    if found:
        from rembric_installer.connect.takeover import Finding, take_over

        settings, request, refusals, notes = take_over(
            machine, settings, request, receipt, [*map(Finding._make, found)]
        )
    planned = (plan_host(machine, settings, request, receipt, host) for host in request.hosts)
    hosts = [each.failing(why) if (why := refusals.get(each.host.name)) else each for each in planned]
    return Plan(machine, settings, request, receipt, hosts, {}, notes=notes)


def _with_followers(plan: Plan) -> Plan:
    """The installed hosts share the backend, so their commands and blocks follow it, named or not."""
    machine, settings, request, receipt = plan[:4]
    others = set(receipt.installed) - {request.key(host) for host in request.hosts}
    hosts = [host for host in all_hosts(machine.platform) if host.name in others]
    followers = [plan_host(machine, settings, Request(Action.UPDATE, hosts), receipt, host) for host in hosts]
    notices = [notice for each in request.connections for notice in each.notices]
    return plan._replace(hosts=[*plan.hosts, *followers], notes=[*plan.notes, *notices])


def settings_for_install(machine: Machine) -> Settings:
    """The saved settings, with the store moved if ``REMBRIC_DATA_DIR`` says so."""
    settings, folder = load_settings(machine.folders), machine.environ.get("REMBRIC_DATA_DIR")
    return replace(settings, store_folder=os.path.abspath(os.path.expanduser(folder))) if folder else settings


def load_receipt(machine: Machine, settings: Settings) -> Receipt:
    """Launchers with no receipt mean that it was lost. It is then rebuilt from the hosts' files."""
    if (receipt := read_receipt(machine.folders)) is not None:
        return receipt
    receipt = Receipt()
    for host in all_hosts(machine.platform) if machine.launcher("hook").exists() else ():
        with suppress(RembricError):
            receipt = receipt.with_host(host.name, recognised_record(machine, settings, host))
    # Which folders we made is unknown, but for those that carry our name.
    paths = (Path(path) for record in receipt.hosts.values() for path in record.files)
    named = (folder for path in paths for folder in path.parents if "rembric" in machine.short(folder))
    return receipt._replace(
        folders=tuple({str(folder): None for folder in named if folder not in machine.home.parents})
    )


def all_means(machine: Machine, settings: Settings, request: Request) -> list[Host]:
    """``--host all``: the detected hosts for an install, and ours for an update or an uninstall."""
    receipt = load_receipt(machine, settings)

    def chosen(host: Host) -> bool:
        record = receipt.hosts.get(request.key(host))
        if request.action is Action.UPDATE:
            return bool(record and record.version)
        if request.project and "project_file" not in host.manifest["mcp"][0]:
            return False
        if record and (record.version or request.action is Action.UNINSTALL):
            return True
        if not detect(host, machine, current_places(host, machine), receipt.folders).present:
            return False
        return (
            request.action is Action.INSTALL or plan_host(machine, settings, request, receipt, host).has_work
        )

    return list(filter(chosen, all_hosts(machine.platform)))


def is_newer(version: str) -> bool:
    """Whether that version is later than this program's."""
    if version in ("", __version__):
        return False
    from packaging.version import Version

    return Version(version) > Version(__version__)


def _refuse_downgrade(receipt: Receipt) -> None:
    for record in receipt.hosts.values():
        if is_newer(record.version):
            raise RembricError(
                f"{record.version} is installed, and this is {__version__}; --yes downgrades it"
            )
