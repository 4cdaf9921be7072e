"""Prints a plan, or what came of one."""

from collections.abc import Sequence

from rembric_hooks.events import Json
from rembric_installer.cli.output import complain, say
from rembric_installer.files import Change
from rembric_installer.host_plan import HostPlan
from rembric_installer.plan import Plan
from rembric_installer.results import result_of, steps_left

STATUS_STYLES = {"unchanged": "bold", "partial": "bold yellow", "failed": "bold red"}
DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def plan_json(plan: Plan, own: Sequence[Change], dry_run: bool) -> Json:
    def changes(listed: Sequence[Change]) -> list[Json]:
        return [
            {"path": each.path, "change": each.verb} | ({"diff": _diff(each)} if dry_run else {})
            for each in listed
        ]

    results = [result_of(plan, host) for host in plan.hosts]
    failed = all(result.status == "failed" for result in results)
    return {
        "status": "ok" if plan.succeeds else "failed" if failed else "partial",
        "action": plan.request.action,
        "dry_run": dry_run,
        "changes": changes(own),
        "backend": plan.settings.backend.name,
        "registry": plan.settings.registry.name,
        "notes": list(plan.notes),
        "steps": steps_left(plan),
        "hosts": [result._asdict() | {"changes": changes(result.changes)} for result in results],
    }


def print_host(plan: Plan, host: HostPlan, dry_run: bool, quiet: bool) -> None:
    """Problems go to stderr, even when ``quiet``."""
    result = result_of(plan, host)
    if not quiet:
        future = "would be " if dry_run and result.status.endswith("ed") and not result.problems else ""
        say(f"{result.title}: {future}{result.status}", STATUS_STYLES.get(result.status, "bold green"))
        ours = plan.machine.folders.data
        for change in result.changes:
            if dry_run or not change.path.startswith(str(ours)):
                _print_change(plan, change, dry_run)
        for note in result.notes:
            say(f"  {note}", "yellow")
    for problem in result.problems:
        complain(f"rembric-install: {result.host}: {problem}")


def print_own_changes(plan: Plan, own: Sequence[Change]) -> None:
    if plan.runtime or own:
        say("rembric-install's own files", "bold")
    if plan.runtime:
        say(f"  create {plan.machine.short(plan.runtime.folder)}")
    for change in own:
        _print_change(plan, change, change.ours is not None)


def print_steps(plan: Plan) -> None:
    steps = steps_left(plan)
    if steps:
        say("\nLeft for you to do:", "bold")
    for step in steps:
        say(f"  - {step}")


def _print_change(plan: Plan, change: Change, with_diff: bool) -> None:
    say(f"  {change.verb:6} {plan.machine.short(change.path)}")
    for line in _diff(change) if with_diff else ():
        say(f"    {line}", DIFF_STYLES[line[0]])


def _diff(change: Change) -> list[str]:
    from rembric_installer.diff import diff_lines

    return list(diff_lines(change))
