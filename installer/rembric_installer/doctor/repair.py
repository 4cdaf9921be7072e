"""Applies the remedies that are ours. Hosts' files change only through the engine's plan."""

from collections.abc import Iterable, Sequence

from rembric_hooks.settings import load_settings
from rembric_installer import files
from rembric_installer.apply import apply_plan
from rembric_installer.doctor.findings import Finding, Repair
from rembric_installer.host_plan import Action, Request
from rembric_installer.hosts.manifest import hosts_named
from rembric_installer.machine import Machine
from rembric_installer.plan import Plan, make_plan


def plan_fix(machine: Machine, findings: Sequence[Finding], overwrite: bool = False) -> Plan | None:
    """None when the engine has no part in it. ``overwrite`` takes in entries that the user changed."""
    runs = [(host, repair) for host, repair in _repairs(findings, overwrite) if repair.action]
    if not runs:
        return None
    # Taking over from upstream's plugin changes the backend, which is no repair.
    contested = {finding.host for finding in findings if finding.id == "upstream"}
    hosts = hosts_named((host for host, _ in runs if host and host not in contested), machine.platform)
    action = Action.INSTALL if any(repair.action is Action.INSTALL for _, repair in runs) else Action.UPDATE
    force = any(repair.overwrites for _, repair in runs)
    return make_plan(machine, load_settings(machine.folders), Request(action, hosts, force))


def fix(machine: Machine, findings: Sequence[Finding], overwrite: bool = False) -> Plan | None:
    """Returns the plan as it was carried out."""
    for _, repair in _repairs(findings, overwrite):
        for path in repair.exposed:
            with files.naming(path.name):
                path.chmod(path.stat().st_mode & 0o700)
    plan = plan_fix(machine, findings, overwrite)
    return plan and apply_plan(plan)


def _repairs(findings: Iterable[Finding], overwrite: bool) -> list[tuple[str, Repair]]:
    return [(each.host, each.repair) for each in findings if each.repair and (each.fixable or overwrite)]
