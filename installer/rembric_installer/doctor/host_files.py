"""One installed host, judged by its files alone: its version, its configs, our entries and its switches."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from rembric_hooks import __version__
from rembric_hooks.errors import RembricError
from rembric_hooks.health import Status
from rembric_installer import files
from rembric_installer.connect.upstream import find_upstream, removal
from rembric_installer.doctor.case import Case, UnreadableError, installer_command
from rembric_installer.doctor.findings import Finding, Repair
from rembric_installer.doctor.silencers import Silencers
from rembric_installer.host_plan import Action, Request, homes_of, plan_host
from rembric_installer.hosts.detect import detect
from rembric_installer.hosts.manifest import Host
from rembric_installer.hosts.places import current_places
from rembric_installer.merge import find, lookup
from rembric_installer.plan import is_newer
from rembric_installer.wants import Entry, Kind

Place = tuple[str, str]  # a file, and the dotted keys in it


class HostFiles:
    def __init__(self, case: Case, host: Host) -> None:
        self.case, self.host = case, host
        self.record = case.receipt.hosts[host.name]
        self.places = current_places(host, case.machine)
        self.homes = homes_of(case.machine, host, self.record, self.places)
        self.detection = detect(host, case.machine, self.places, case.receipt.folders)
        self.entries = [entry for file in self.record.files.values() for entry in file.entries]
        self._silencers = [Silencers(case, host, places) for places in self.homes.values()]

    def findings(self) -> list[Finding]:
        found = [self._version(), *self._homes()]
        if not self.homes:
            return found
        found += (faults := list(self._configs())) or [
            self.finding("config", "pass", "its config files parse")
        ]
        if any(fault.status == "fail" for fault in faults):
            return found
        hits = [hit for silencers in self._silencers for hit in silencers.hits()]
        switches = [*dict.fromkeys(hit.finding for hit in hits), *self._upstream(), *self._copies()]
        nothing = self.finding("switches", "pass", "no setting or local policy switches us off")
        return [*found, self._entries([hit.place for hit in hits]), *(switches or [nothing])]

    def finding(self, id: str, status: Status, summary: str, fix: str = "") -> Finding:
        return Finding(id, self.host.name, status, summary, fix)

    def present(self, entry: Entry) -> Any:
        """What stands in the file where we wrote this entry."""
        with suppress(UnreadableError):
            return find(self.case.config(entry.file, entry.syntax), entry)[1]
        return None

    def repairable(self, id: str, status: Status, summary: str, repair: Repair) -> Finding:
        flags = [f"--{repair.action}"] * (repair.action is Action.UPDATE) + ["--yes"] * repair.overwrites
        fix = installer_command("--host", self.host.name, *flags)
        return Finding(id, self.host.name, status, summary, fix, repair)

    def _version(self) -> Finding:
        from packaging.version import InvalidVersion, Version

        title, oldest = self.host.title, self.host.manifest.get("oldest", "0")
        try:
            version = Version((self.detection.version or "").partition("-")[0])
        except InvalidVersion:
            why = "has a version that cannot be told" if self.detection.present else "was not found"
            return self.finding("version", "skip", f"{title} {why}")
        if version < Version(oldest):
            summary = f"{title} {version} is older than the oldest that is supported"
            return self.finding("version", "warn", summary, f"upgrade {title} to {oldest} or later")
        return self.finding("version", "pass", f"{title} {version} is supported")

    def _homes(self) -> Iterator[Finding]:
        shown = self.case.shown
        if self.places.home not in self.homes:
            summary = f"the home or profile in force, {shown(self.places.home)}, has nothing of ours"
            yield self.repairable("home", "fail", summary, Repair(Action.INSTALL))
        for silencers in self._silencers[:1]:
            for home, variable in silencers.profiles():
                if home not in (*self.homes, self.places.home):
                    fix = f"run `{variable}={shown(home)} rembric-install --host {self.host.name}`"
                    yield self.finding("home", "warn", f"the profile {shown(home)} has no memory", fix)

    def _configs(self) -> Iterator[Finding]:
        ours = {entry.file: (entry.syntax, True) for entry in self.entries}
        others = {path: rest for each in self._silencers for path, rest in each.configs().items()}
        for path, (syntax, vital) in (others | ours).items():
            try:
                data = self.case.config(path, syntax)
            except UnreadableError as error:
                yield self.finding("config", "fail" if vital else "warn", *error.args)
                continue
            for keys in sorted({_misshapen(data, each) for each in self.entries if each.file == path} - {""}):
                fix = f"mend or remove it, then {installer_command('--host', self.host.name, '--update')}"
                yield self.finding(
                    "config", "fail", f"{keys} in {self.case.shown(path)} has the wrong type", fix
                )

    def _entries(self, explained: list[Place]) -> Finding:
        """Of the places where a switch has been found and named, there is no more to say."""
        case, update = self.case, Repair(Action.UPDATE)
        request = Request(Action.UPDATE, [self.host])
        plan = plan_host(case.machine, case.settings, request, case.receipt, self.host)

        def unexplained(places: list[Place]) -> list[Place]:
            return [
                (file, keys)
                for file, keys in places
                if not any(file == other and f"{inner}.".startswith(f"{keys}.") for other, inner in explained)
            ]

        if is_newer(self.record.version):
            summary = f"{self.record.version} is installed, which is later than this program"
            return self.finding("entries", "warn", summary, installer_command("--update --fetch"))
        if missing := unexplained(self._missing()):
            return self.repairable("entries", "fail", f"missing: {self._listed(missing)}", update)
        if changed := unexplained([(each.file, each.keys) for each in plan.conflicts]):
            summary = f"changed since we wrote it: {self._listed(changed)}"
            return self.repairable("entries", "warn", summary, update._replace(overwrites=True))
        if plan.error:
            fix = f"{installer_command('--host', self.host.name, '--update --dry-run')}, which says why"
            return self.finding("entries", "warn", "our entries are there, but cannot be updated", fix)
        stale = [change.path for change in plan.changes if change.path not in dict(explained)]
        if stale or self.record.version != __version__:
            listed = self._listed([(path, "") for path in stale]) or f"version {self.record.version}"
            return self.repairable("entries", "warn", f"out of date: {listed}", update)
        return self.finding("entries", "pass", "our entries are in place")

    def _missing(self) -> list[Place]:
        """What we wrote into a home that has since been deleted is no loss."""
        gone = [
            (entry.file, ".".join(entry.keys))
            for entry in self.entries
            if not entry.held and entry.kind is not Kind.JOIN and self.present(entry) is None
        ]
        for path, record in self.record.files.items():
            with suppress(RembricError):
                if record.written and not record.entries and files.read(path) is None:
                    gone.append((path, ""))
        request = Request(Action.UPDATE, [self.host], force=True)
        wanted = gone and plan_host(
            self.case.machine, self.case.settings, request, self.case.receipt, self.host
        )
        return [place for place in gone if wanted and wanted.record and place[0] in wanted.record.files]

    def _listed(self, places: list[Place]) -> str:
        names = [f"{keys} in " * bool(keys) + self.case.shown(file) for file, keys in dict.fromkeys(places)]
        return "".join(names[:1]) + (f", and {len(names) - 1} more" if len(names) > 1 else "")

    def _upstream(self) -> Iterator[Finding]:
        traces = [trace for places in self.homes.values() for trace in find_upstream(self.host, places)]
        if traces:
            summary = f"upstream's Rembric plugin is on beside ours ({self.case.shown(traces[0].file)})"
            yield self.finding("upstream", "fail", summary, removal(self.host))

    def _copies(self) -> Iterator[Finding]:
        for entry in (entry for entry in self.entries if entry.command):
            hooks = lookup(self.case.config(entry.file, entry.syntax), entry.keys) or ()
            if sum(entry.command in repr(hook) for hook in hooks) > 1:
                where = f"{'.'.join(entry.keys)} in {self.case.shown(entry.file)}"
                fix = f"keep only the first hook that names rembric-hook under {where}"
                yield self.finding("duplicate", "fail", f"our hook stands twice under {where}", fix)
                return


def _misshapen(data: Any, entry: Entry) -> str:
    """The keys of a section on the way to the entry that is not the table or list that it must be."""
    for depth in range(1, len(entry.keys) + entry.in_list):
        section = lookup(data, entry.keys[:depth])
        if section is not None and not isinstance(section, list if depth == len(entry.keys) else dict):
            return ".".join(entry.keys[:depth])
    return ""
