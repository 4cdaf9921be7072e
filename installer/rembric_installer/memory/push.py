"""Sending a project's saved memories to the Rembric server in force, each of them once."""

from contextlib import closing
from dataclasses import dataclass, field

from rembric_hooks.backends import backend_manifest
from rembric_hooks.backends.base import Services
from rembric_hooks.backends.rembric.upstream import RembricUpstream
from rembric_hooks.backends.rembric.wire import save_arguments
from rembric_hooks.errors import RembricError
from rembric_hooks.mcp.client import Client
from rembric_hooks.mcp.upstream import Caller, Remote
from rembric_hooks.project import Project
from rembric_hooks.store.memories import iterate_memories, mark_pushed
from rembric_hooks.store.projects import needs_confirming
from rembric_hooks.store.records import Filter, Kind, Memory
from rembric_installer.memory.workspace import Workspace, require_on

CALL_SECONDS = 30.0
REFUSALS_IN_A_ROW = 5  # past this, it is the project or the token that the server objects to


@dataclass(frozen=True)
class Push:
    target: Remote
    memories: list[Memory]  # the oldest first, so that a topic ends with its newest


@dataclass
class Pushed:
    sent: int = 0
    refused: dict[str, str] = field(default_factory=dict)  # the server's reason, by id
    error: str = ""  # why it stopped early


def plan_push(workspace: Workspace, project: Project) -> Push:
    """Where the memories would go, and which. None of them is sent yet."""
    require_on(project)
    manifest = backend_manifest(workspace.settings.backend.name)
    if manifest["driver"] != "rembric":
        raise RembricError("no Rembric server is in force; run rembric-install --backend rembric --url URL")
    if needs_confirming(workspace.store, project):
        raise RembricError(f"{project.marker} names another repository's project; see rembric-memory project")
    machine = workspace.machine
    services = Services(machine.folders, workspace.settings, workspace.store)
    with closing(RembricUpstream(services, manifest)) as upstream:
        target = upstream.target(Caller("", "", str(project.root or ""), project, machine.environ))
    if not target.url.rpartition("/")[0].endswith("/mcp"):
        raise RembricError("the server has no name for this project; run rembric-memory project set SLUG")
    where = Filter(workspace.stored_id(project), kind=Kind.SAVED, not_pushed_to=target.url)
    return Push(target, [each for each in iterate_memories(workspace.store, where) if each.type != "user"])


def carry_out(workspace: Workspace, push: Push) -> Pushed:
    result, in_a_row = Pushed(), 0
    with Client(push.target) as client:
        for memory in push.memories:
            arguments = save_arguments(
                memory.type, memory.title, memory.content, memory.tags, memory.topic_key
            )
            try:
                reply = client.call_tool("memory.save", arguments, seconds=CALL_SECONDS)
            except RembricError as error:
                result.error = str(error)
                break
            if reply.is_error:
                result.refused[memory.id] = reply.text[:300]
            else:
                mark_pushed(workspace.store, memory, push.target.url)
                result.sent += 1
            if (in_a_row := in_a_row + 1 if reply.is_error else 0) == REFUSALS_IN_A_ROW:
                result.error = "the server keeps refusing"
                break
    return result
