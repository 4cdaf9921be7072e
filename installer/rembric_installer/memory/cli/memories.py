"""search, list, show, add and forget."""

import shutil
import sys
from argparse import Namespace

from rembric_hooks.errors import UsageError
from rembric_hooks.events import Json
from rembric_hooks.limits import MEMORY_BYTES
from rembric_hooks.privacy import valid_text
from rembric_hooks.project import Project
from rembric_hooks.redact import REDACTED
from rembric_hooks.store.passages import opening
from rembric_hooks.store.records import Filter, Kind, Memory, Status
from rembric_installer.display import counted, local_time
from rembric_installer.memory import library
from rembric_installer.memory.cli.output import Outcome, require_consent, table
from rembric_installer.memory.lines import to_record
from rembric_installer.memory.workspace import Workspace

COLUMNS_BEFORE_TEXT = 50


def search(workspace: Workspace, project: Project, arguments: Namespace) -> Outcome:
    where = Filter(
        kind=arguments.kind and Kind(arguments.kind),
        status=None if arguments.status == "any" else Status(arguments.status),
        **{name: getattr(arguments, name) for name in ("type", "tag", "host", "session", "since")},
    )
    query = valid_text(" ".join(arguments.query))
    found = library.search(workspace, None if arguments.all else project, query, where, arguments.limit)
    records = _records(workspace, found)
    width = max(40, shutil.get_terminal_size((160, 0)).columns - COLUMNS_BEFORE_TEXT)
    rows = [
        (
            memory.id,
            local_time(memory.created_at),
            memory.type,
            memory.host,
            *[record["project"]] * arguments.all,
            _one_line(memory, width),
        )
        for memory, record in zip(found, records, strict=True)
    ]
    return Outcome({"memories": records}, table(rows) or "No memories found.")


def show(workspace: Workspace, project: Project, arguments: Namespace) -> Outcome:
    records = _records(workspace, library.get(workspace, project, arguments.ids))
    return Outcome({"memories": records}, "\n\n".join(map(_in_full, records)))


def add(workspace: Workspace, project: Project, arguments: Namespace) -> Outcome:
    if not arguments.text and sys.stdin.isatty():
        raise UsageError("give the text to remember, or pipe it in")
    piped = arguments.text in ([], ["-"])
    content = sys.stdin.read(MEMORY_BYTES + 1) if piped else " ".join(arguments.text)
    fields = {"type": arguments.type, "title": arguments.title, "topic_key": arguments.topic_key}
    saved = library.add(workspace, project, Memory(content, 0, tags=tuple(arguments.tags), **fields))
    remark = (
        " Secrets were removed from it." if saved.content.count(REDACTED) > content.count(REDACTED) else ""
    )
    return Outcome({"id": saved.id, "memory": _records(workspace, [saved])[0]}, f"Saved {saved.id}.{remark}")


def forget(workspace: Workspace, project: Project, arguments: Namespace) -> Outcome:
    from rembric_installer.memory import forgetting

    if arguments.ids and arguments.session is not None:
        raise UsageError("give ids or --session, not both")
    if arguments.ids:
        erased = forgetting.forget_memories(workspace, project, arguments.ids)
    elif arguments.session:
        erased = forgetting.forget_session(workspace, arguments.session)
    elif arguments.project is not None and arguments.session is None:
        held = counted(library.count(workspace, project), "memory")
        require_consent(arguments, f"erase {held} of {project.key} for good")
        erased = forgetting.forget_project(workspace, project)
    else:
        raise UsageError("say what to forget: ids, --session ID or --project")
    unsent = f" and {counted(erased.unsent, 'unsent item')}" if erased.unsent else ""
    data = {"forgotten": erased.memories, "unsent_dropped": erased.unsent}
    return Outcome(data, f"Erased {counted(erased.memories, 'memory')}{unsent}.")


def _records(workspace: Workspace, found: list[Memory]) -> list[Json]:
    keys = workspace.keys_by_id()
    return [to_record(memory, keys[memory.project_id]) for memory in found]


def _one_line(memory: Memory, width: int) -> str:
    text = " → ".join(filter(None, memory.exchange))
    return opening(f"{memory.title}: {text}" if memory.title else text, width)


def _in_full(record: Json) -> str:
    rows: list[tuple[str, ...]] = [
        (name, value if isinstance(value, str) else ", ".join(value))
        for name, value in record.items()
        if value and name != "content"
    ]
    return f"{table(rows)}\n\n{record['content']}"
