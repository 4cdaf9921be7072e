"""export and import."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import nullcontext

from rembric_hooks.errors import UsageError
from rembric_hooks.events import Json
from rembric_hooks.project import Project
from rembric_installer.display import counted, harmless
from rembric_installer.memory import transfer
from rembric_installer.memory.cli.output import Outcome, as_json, tell
from rembric_installer.memory.workspace import Workspace

MARKUP = re.compile(r"[\\`*_\[\]<>#|~&!:@]")


def export(workspace: Workspace, project: Project, arguments: Namespace) -> Outcome:
    to_stdout = arguments.file == "-"
    records = transfer.export_records(workspace, None if arguments.all else project)
    if to_stdout and arguments.json:
        if arguments.markdown:
            raise UsageError("--markdown and --json cannot both be printed; name a file for the Markdown")
        return Outcome({"memories": list(records)}, "")
    pieces = _markdown(records) if arguments.markdown else map(as_json, records)
    count = 0
    # Never over an existing file, and readable only by its owner, as the store is.
    with (
        nullcontext(sys.stdout)
        if to_stdout
        else open(arguments.file, "w" if arguments.yes else "x", encoding="utf-8", opener=_private)
    ) as file:
        for piece in pieces:
            file.write(piece + "\n")
            count += 1
    others = not arguments.all and len(workspace.keys_by_id()) > bool(workspace.stored_id(project))
    tell(f"Exported {counted(count, 'memory')}.{' --all includes the other projects.' * others}")
    return Outcome({"exported": count, "file": arguments.file}, "")


def import_(workspace: Workspace, project: Project, arguments: Namespace) -> Outcome:
    name, source = ("standard input", 0) if arguments.file == "-" else (arguments.file, arguments.file)
    with open(source, encoding="utf-8-sig", errors="surrogateescape") as file:
        result = transfer.import_file(workspace, file, name, project, force=bool(arguments.project))
    counts, ignored = result.counts, sorted(result.ignored_fields)
    remarks = (
        (counts.known, "already here"),
        (counts.forgotten, "left out, having been forgotten here"),
        (counts.conflicting, "left out, since another memory has the same id"),
        (result.off, "left out, since memory is off for the project"),
    )
    text = "; ".join(
        [f"Imported {counted(counts.added, 'memory')}", *(f"{n:,} {why}" for n, why in remarks if n)]
    )
    if not (result.off or any(vars(counts).values())):
        tell(f"{name} is empty.")
    if ignored:
        tell(f"These fields mean nothing here and were ignored: {', '.join(ignored[:20])}")
    only_off = result.off and not (counts.added or counts.known)
    data = vars(counts) | {"off": result.off, "ignored_fields": ignored}
    return Outcome(data, f"{text}.", ok=not (only_off or counts.conflicting))


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _markdown(records: Iterable[Json]) -> Iterator[str]:
    """A section for each memory. Its text is fenced, so that a viewer shows it and fetches nothing."""
    project = None
    for record in records:
        heading = f"# {_literal(record['project'])}\n\n" if record["project"] != project else ""
        project = record["project"]
        title = _literal(record["title"] or record["type"].capitalize())
        facts = (record["id"], record["type"], record["status"], record["host"], *record["tags"])
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", record["content"]))])
        yield harmless(
            f"{heading}## {record['created_at'][:10]} {title}\n\n"
            f"About: {' · '.join(map(_literal, filter(None, facts)))}\n\n"
            f"{fence}text\n{record['content']}\n{fence}\n"
        )


def _literal(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
