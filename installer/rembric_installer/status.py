"""What is installed where, and what a run would do about it."""

from rembric_hooks import __version__
from rembric_hooks.events import Json
from rembric_hooks.settings import Settings
from rembric_installer.connect.server_status import server_status
from rembric_installer.host_plan import Action, HostPlan, Request, homes_of
from rembric_installer.hosts.detect import detect
from rembric_installer.hosts.manifest import Host
from rembric_installer.hosts.places import Places, current_places
from rembric_installer.machine import Machine
from rembric_installer.plan import Plan, is_newer, load_receipt, make_plan


def read_status(machine: Machine, settings: Settings, hosts: list[Host]) -> Json:
    """The object that ``--status --json`` prints."""
    installed = load_receipt(machine, settings).installed
    ours = [host for host in hosts if host.name in installed]
    plan = make_plan(machine, settings, Request(Action.UPDATE, ours), allow_downgrade=True)
    planned = {each.host.name: each for each in plan.hosts}
    return {
        "version": __version__,
        "backend": settings.backend.name,
        "registry": settings.registry.name,
        "server": server_status(machine.folders, settings),
        "agents": [_agent(plan, host, planned.get(host.name)) for host in hosts],
    }


def _agent(plan: Plan, host: Host, planned: HostPlan | None) -> Json:
    machine, places = plan.machine, current_places(host, plan.machine)
    detection = detect(host, machine, places, plan.receipt.folders)
    record = planned and planned.previous
    return {
        "agent": host.name,
        "title": host.title,
        "present": detection.present,
        "host_version": detection.version,
        "installed": record.version if record else None,
        "available": __version__,
        "action": _action(plan, planned, places),
        "hook_command": [str(machine.launcher("hook")), host.name] if record and host.has_hooks else None,
        "mcp_command": [str(machine.launcher("mcp")), "--host", host.name] if record else None,
        "problems": [*planned.error.splitlines(), *map(str, planned.conflicts)] if planned else [],
    }


def _action(plan: Plan, planned: HostPlan | None, places: Places) -> str:
    if planned is None or planned.previous is None:
        return "install"
    if is_newer(planned.previous.version):
        return "ahead"
    if planned.error:
        return "unknown"
    if places.home not in homes_of(plan.machine, planned.host, planned.previous, places):
        return "install"
    return "update" if planned.changes or plan.runtime or planned.previous.version != __version__ else "none"
