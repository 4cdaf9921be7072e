"""push and flush."""

from argparse import Namespace
from dataclasses import asdict

from rembric_hooks.project import Project
from rembric_hooks.store import outbox
from rembric_installer.display import counted
from rembric_installer.memory.cli.output import Outcome, require_consent, tell
from rembric_installer.memory.workspace import Workspace


def push(workspace: Workspace, project: Project, arguments: Namespace) -> Outcome:
    from rembric_installer.memory.push import Pushed, carry_out, plan_push

    plan, result = plan_push(workspace, project), Pushed()
    url = plan.target.url
    if plan.memories:
        what = f"{counted(len(plan.memories), 'saved memory')} of {project.name} to {url}"
        require_consent(arguments, f"send {what}")
        tell(f"Sending {what}.")
        result = carry_out(workspace, plan)
    left = len(plan.memories) - result.sent
    lines = [
        f"Sent {counted(result.sent, 'memory')} to {url}.",
        *(f"Refused {memory_id}: {reason}" for memory_id, reason in result.refused.items()),
        *[f"Stopped: {result.error}. Run this again to send the other {left:,}."] * bool(result.error),
    ]
    return Outcome(asdict(result) | {"destination": url, "left": left}, "\n".join(lines), ok=not left)


def flush(workspace: Workspace, project: Project, arguments: Namespace) -> Outcome:
    from rembric_hooks.backends.flush import flush

    if arguments.drop_refused and workspace.has_store:
        outbox.discard(workspace.store, refused=True)
    left = flush(workspace.machine.folders, workspace.machine.environ)
    refusals = outbox.refusals(workspace.store) if left else []
    lines = [
        f"{counted(each.waiting, 'item')} still waiting for {each.destination}: "
        f"{each.reason or 'it is not the server in force, or there was no time to send them all'}"
        for each in left
        if each.waiting
    ]
    lines += [
        f"{each.destination} refused a {each.kind} of {each.stream}: {each.reason}" for each in refusals
    ]
    lines += ["--drop-refused deletes what was refused."] * bool(refusals)
    data = {"outbox": list(map(asdict, left)), "refused": list(map(asdict, refusals))}
    return Outcome(data, "\n".join(lines) or "Nothing is waiting.", ok=not left)
