"""project, and its actions."""

from argparse import Namespace

from rembric_hooks.errors import UsageError
from rembric_hooks.project import Project
from rembric_installer.display import counted
from rembric_installer.memory import forgetting, library, switches
from rembric_installer.memory.cli.output import Outcome, agrees, can_ask, require_consent, table
from rembric_installer.memory.workspace import Workspace


def run(workspace: Workspace, project: Project, arguments: Namespace) -> Outcome:
    action, value = arguments.action, arguments.value
    _check(action, value, arguments.erase)
    if action == "list":
        return _list(workspace)
    if action == "off":
        return _off(workspace, project, arguments)
    if action == "set":
        return _standing(workspace, switches.set_slug(workspace, project, value))
    if action == "confirm":
        switches.confirm(workspace, project)
    elif action == "on":
        switches.switch_on(workspace, project)
    elif action == "opt-in":
        switches.set_opt_in(workspace, value != "off")
    project = workspace.project_named(arguments.project or "")  # as it stands now
    return _standing(workspace, project)._replace(ok=not (action == "on" and project.off_because))


def _check(action: str, value: str, erase: bool) -> None:
    if action == "set" and not value:
        raise UsageError("project set takes a slug, such as my-shop")
    if action == "opt-in" and value not in ("", "on", "off"):
        raise UsageError("project opt-in takes on or off")
    if value and action not in ("set", "opt-in"):
        raise UsageError(f"project {action} takes no value; to name another project, use --project {value}")
    if erase and action != "off":
        raise UsageError("--erase goes with project off")


def _standing(workspace: Workspace, project: Project) -> Outcome:
    standing, opt_in = switches.standing(workspace, project), workspace.settings.projects.opt_in
    unconfirmed = "this name is already in use; to share its memories: rembric-memory project confirm"
    rows = [
        ("project", project.key),
        ("why", standing.why),
        ("folder", str(project.root or "")),
        ("memory", f"off: {project.off_because}" if project.off_because else "on"),
        ("mode", "opt-in: only projects switched on are remembered" * opt_in),
        ("stored", counted(standing.memories, "memory")),
        ("ignored", project.fault),
        ("waiting", unconfirmed * standing.needs_confirming),
    ]
    data = {
        "project": project.key,
        "name": project.name,
        "source": project.source,
        "why": standing.why,
        "folder": project.root and str(project.root),
        "on": not project.off_because,
        "off_because": project.off_because,
        "opt_in": opt_in,
        "stored": standing.memories,
        "fault": project.fault,
        "needs_confirming": standing.needs_confirming,
    }
    return Outcome(data, table([row for row in rows if row[1]]))


def _list(workspace: Workspace) -> Outcome:
    held = [(each, library.count(workspace, each)) for each in switches.stored_projects(workspace)]
    data = [
        {"project": each.key, "name": each.name, "on": not each.off_because, "stored": n} for each, n in held
    ]
    rows = [
        (each.name, counted(n, "memory"), "off" if each.off_because else "on", each.key) for each, n in held
    ]
    return Outcome({"projects": data}, table([*rows]) or "No projects yet.")


def _off(workspace: Workspace, project: Project, arguments: Namespace) -> Outcome:
    affected = switches.switch_off(workspace, project)
    held = sum(library.count(workspace, each) for each in affected)
    what = f"{counted(held, 'memory')} of {', '.join(each.name for each in affected)}"
    erase = bool(affected) and arguments.erase
    if erase:
        require_consent(arguments, f"erase {what} for good (memory is off already)")
    elif held and can_ask(arguments):
        erase = agrees(f"Memory is off. Also erase {what} for good?")
    erased = sum(forgetting.forget_project(workspace, each).memories for each in affected) if erase else 0
    data, text, _ = _standing(workspace, workspace.project_named(arguments.project or ""))
    if erase:
        text += f"\n\nErased {what}."
    elif held:
        text += f"\n\nStill stored: {what}. To erase a project's: rembric-memory forget --project [NAME]"
    return Outcome(data | {"forgotten": erased}, text)
