"""Plans one host: what would change in its files, and what the receipt would say afterwards."""

import os
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rembric_hooks import __version__
from rembric_hooks.errors import RembricError
from rembric_hooks.settings import Settings
from rembric_installer import files
from rembric_installer.hosts.includes import through_includes
from rembric_installer.hosts.manifest import Host
from rembric_installer.hosts.places import Places, current_places
from rembric_installer.hosts.wanted import wanted, wanted_in_project
from rembric_installer.machine import Machine
from rembric_installer.receipt import FileRecord, HostRecord, Receipt
from rembric_installer.recognise import recognise, traces
from rembric_installer.reconcile import PUBLIC, Outcome, Reconciler
from rembric_installer.wants import Conflict, Entry, Want, WholeFile

if TYPE_CHECKING:
    from rembric_installer.connect.connection import Connection

Wants = dict[str, WholeFile | list[Entry]]


class Action(StrEnum):
    INSTALL = "install"
    UPDATE = "update"
    UNINSTALL = "uninstall"


class Request(NamedTuple):
    action: Action
    hosts: Sequence[Host]
    force: bool = False  # --yes: overwrite what the user changed, and take over what is not ours
    project: Path | None = None  # the repository, for --scope project
    extra: Mapping[str, Sequence[Want]] = {}  # by host: more than its manifest asks for
    connections: Sequence["Connection"] = ()  # from ``connect.choice.choose``

    def key(self, host: Host) -> str:
        return f"{host.name}@{self.project}" if self.project else host.name


class HostPlan(NamedTuple):
    host: Host
    previous: HostRecord | None
    record: HostRecord | None
    changes: Sequence[files.Change] = ()
    conflicts: Sequence[Conflict] = ()
    error: str = ""  # when set, nothing of this host's is touched

    @property
    def has_work(self) -> bool:
        return not self.error and (bool(self.changes) or self.record != self.previous)

    @property
    def succeeds(self) -> bool:
        return not self.error and not any(conflict.in_the_way for conflict in self.conflicts)

    def failing(self, error: object) -> "HostPlan":
        return HostPlan(self.host, self.previous, self.previous, error=str(error))


def plan_host(
    machine: Machine, settings: Settings, request: Request, receipt: Receipt, host: Host
) -> HostPlan:
    previous = receipt.hosts.get(request.key(host))
    try:
        return _plan(machine, settings, request, receipt, host)
    except RembricError as error:
        return HostPlan(host, previous, previous, error=str(error))


def recognised_record(machine: Machine, settings: Settings, host: Host) -> HostRecord | None:
    places = current_places(host, machine)
    found = recognise(_wants(machine, settings, Request(Action.INSTALL, [host]), host, [places]))
    return HostRecord(__version__, (places.context,), found) if found else None


def _plan(machine: Machine, settings: Settings, request: Request, receipt: Receipt, host: Host) -> HostPlan:
    previous, removing = receipt.hosts.get(request.key(host)), request.action is Action.UNINSTALL
    homes = [] if request.project else homes_for(machine, host, previous, request.action)
    recorded = dict(previous.files) if previous else {}
    try:
        wants = _wants(machine, settings, request, host, homes)
        _yield_to_others(wants, recorded, receipt.with_host(request.key(host), None))
    except RembricError:
        if not (removing and previous):  # The receipt is enough to uninstall by.
            raise
        wants = {}
    if previous is None or removing:
        recorded |= recognise({path: want for path, want in wants.items() if path not in recorded})
    for places in homes if removing else ():
        recorded |= traces(host, places)
    if request.action is Action.UPDATE and not recorded:
        raise RembricError(f"not installed; run rembric-install --host {host.name}")

    siblings = [entry for record in recorded.values() for entry in record.entries]
    reconciler = Reconciler(
        machine.folders, request.force, siblings, PUBLIC if request.project else files.PRIVATE
    )
    wants = {} if removing else _with_held(wants, recorded)
    # What goes is taken in reverse, so that no entry outlives the plugin that it names.
    paths = [*wants, *(path for path in reversed(recorded) if path not in wants)]
    outcomes = {path: _reconcile(reconciler, path, wants.get(path), recorded.get(path)) for path in paths}

    conflicts = [conflict for outcome in outcomes.values() for conflict in outcome.conflicts]
    if foreign := [str(conflict) for conflict in conflicts if not conflict.ours]:
        raise RembricError("\n".join(foreign))
    changes = [outcome.change for outcome in outcomes.values() if outcome.change]
    _check(changes)
    kept = {path: outcome.record for path, outcome in outcomes.items() if outcome.record}
    contexts = tuple(places.context for places in homes)
    record = HostRecord("" if removing else __version__, contexts, kept) if kept else None
    return HostPlan(host, previous, record, changes, conflicts)


def homes_of(machine: Machine, host: Host, record: HostRecord | None, current: Places) -> dict[str, Places]:
    """The homes of the host that we installed into, and that are still there."""
    contexts = record.contexts if record else ()
    remembered = (current if each == current.context else Places(host, machine, each) for each in contexts)
    return {places.home: places for places in remembered if os.path.isdir(places.home)}


def homes_for(machine: Machine, host: Host, previous: HostRecord | None, action: Action) -> list[Places]:
    """People keep several homes for one host. An install adds the present one, and the others stay ours."""
    current = current_places(host, machine)
    homes = homes_of(machine, host, previous, current)
    if action is Action.INSTALL or not homes:
        homes[current.home] = current
    return list(homes.values())


def _wants(machine: Machine, settings: Settings, request: Request, host: Host, homes: list[Places]) -> Wants:
    listed = wanted_in_project(host, request.project, settings) if request.project else []
    for places in homes:
        listed += wanted(host, machine, places, settings)
    wants: Wants = {}
    spellings: dict[str, str] = {}  # Two paths may lead to one file, as when profiles link to a common one.
    real_path = cache(os.path.realpath)
    for want in (*listed, *request.extra.get(host.name, ())):
        if isinstance(want, Entry) and "include_key" in host.manifest:
            want = through_includes(want, host.manifest["include_key"])
        path = spellings.setdefault(real_path(want.file), want.file)
        if isinstance(want, WholeFile):
            wants.setdefault(path, want)
        else:
            _add_entry(wants, want._replace(file=path))
    return wants


def _add_entry(wants: Wants, entry: Entry) -> None:
    entries = wants.setdefault(entry.file, [])
    if isinstance(entries, list) and all(each.slot != entry.slot for each in entries):
        entries.append(entry)


def _yield_to_others(wants: Wants, recorded: Mapping[str, FileRecord], others: Receipt) -> None:
    """People link hosts' folders together. One copy of a command serves both; one server block does not."""
    new = {os.path.realpath(path): path for path in wants if path not in recorded and os.path.exists(path)}
    for name, other in others.hosts.items() if new else ():
        for theirs, record in other.files.items():
            if (path := new.get(os.path.realpath(theirs))) not in wants:
                continue
            if isinstance(want := wants[path], WholeFile):
                del wants[path]
            elif {entry.slot for entry in want} & {entry.slot for entry in record.entries}:
                why = "and one entry cannot serve two hosts; give each a file of its own"
                raise RembricError(f"{path} is also {name}'s {os.path.basename(theirs)}, {why}")


def _with_held(wants: Wants, recorded: Mapping[str, FileRecord]) -> Wants:
    """What we switched off or moved aside stays so until uninstall."""
    for path, record in recorded.items():
        if not record.entries and not record.written:
            wants.setdefault(path, WholeFile(path, None))
        for entry in record.entries:
            if entry.held:
                _add_entry(wants, entry)
    return wants


def _reconcile(
    reconciler: Reconciler, path: str, want: WholeFile | list[Entry] | None, old: FileRecord | None
) -> Outcome:
    if isinstance(want, WholeFile) or (want is None and old and not old.entries):
        return reconciler.whole(path, want, old)
    return reconciler.shared(path, want or [], old)


def _check(changes: Iterable[files.Change]) -> None:
    for change in changes:
        with files.naming(change.path):
            files.check_writable(change.path)
