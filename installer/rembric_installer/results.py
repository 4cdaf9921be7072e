"""A plan, made or carried out, in the words that every front end shows."""

from typing import NamedTuple

from rembric_installer.files import Change
from rembric_installer.host_plan import Action, HostPlan
from rembric_installer.hosts.detect import detect
from rembric_installer.hosts.places import current_places, fill
from rembric_installer.plan import Plan

IMPORT_STEP = "To start with your past sessions in memory, run `rembric-memory import-sessions`."


class Result(NamedTuple):
    host: str
    title: str
    status: str  # installed, updated, uninstalled, unchanged, partial or failed
    changes: list[Change]
    problems: list[str]  # what made it partial or failed
    notes: list[str]
    steps: list[str]  # left to the user


def result_of(plan: Plan, planned: HostPlan) -> Result:
    host, status = planned.host, _status(plan, planned)
    problems = planned.error.splitlines() + [str(each) for each in planned.conflicts if each.in_the_way]
    notes = [str(each) for each in planned.conflicts if not each.in_the_way]
    steps = list(host.manifest["steps"]) if planned.changes or status == "updated" else []
    if planned.changes and plan.request.project:
        if plan.request.action is not Action.UNINSTALL:
            steps.append("Commit the file. Everyone who uses it needs rembric-mcp on their PATH.")
    elif planned.changes and plan.request.action is not Action.UNINSTALL:
        places = current_places(host, plan.machine)
        fresh = not (planned.previous and planned.previous.version)
        if fresh and not detect(host, plan.machine, places, plan.receipt.folders).present:
            notes.append(f"{host.title} was not found here; its files are ready for when it is.")
        notes += host.manifest.get("grants", ()) if fresh else ()
        if fresh or _hooks_change(planned):
            steps += fill(host.manifest.get("hook_steps", []), places.values())
        if plan.settings.backend.oauth:
            steps.append(host.manifest["mcp"][0].get("sign_in", f"Sign in to rembric in {host.title}."))
    return Result(host.name, host.title, status, list(planned.changes), problems, notes, steps)


def steps_left(plan: Plan) -> list[str]:
    """What a run ends with."""
    return [*host_steps(plan), *([IMPORT_STEP] if invites_import(plan) else [])]


def host_steps(plan: Plan) -> list[str]:
    """Every host's steps, each once."""
    return list(dict.fromkeys(step for host in plan.hosts for step in result_of(plan, host).steps))


def invites_import(plan: Plan) -> bool:
    """Whether a host is new to an embedded store that is still empty."""
    return (
        any(_status(plan, host) == "installed" for host in plan.hosts)
        and not plan.request.project
        and plan.settings.backend.name == "local"
        and not plan.settings.store_path(plan.machine.folders).exists()
    )


def _status(plan: Plan, planned: HostPlan) -> str:
    if not planned.succeeds:
        return "failed" if planned.error else "partial"
    if plan.request.action is Action.UNINSTALL:
        return "uninstalled" if planned.has_work else "unchanged"
    if not (planned.previous and planned.previous.version):
        return "installed"
    return "updated" if planned.changes or plan.runtime or plan.updates else "unchanged"


def _hooks_change(planned: HostPlan) -> bool:
    recorded = planned.record.files if planned.record else {}
    records = (recorded[change.path] for change in planned.changes if change.path in recorded)
    return any(entry.command for record in records for entry in record.entries)
