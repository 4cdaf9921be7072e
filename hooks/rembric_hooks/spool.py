"""Events that found the store locked, say by `forget`. Each waits in a file, already redacted."""

import json
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from rembric_hooks.dialects import dialect_for
from rembric_hooks.dialects.base import PayloadError
from rembric_hooks.events import Event, EventName, Json, Request, ToolCall
from rembric_hooks.folders import Folders, make_private
from rembric_hooks.handlers.snapshot import PLACE_VARIABLES, place_of
from rembric_hooks.intake import Intake
from rembric_hooks.problems import log_problem

SPOOL_VERSION = 1
SERVER_VARIABLE = "REMBRIC_SERVER_URL"
DAMAGE = (ValueError, LookupError, TypeError, PayloadError)


def spool(folders: Folders, request: Request, intake: Intake) -> None:
    events = [
        replace(event, tool=event.tool and ToolCall(event.tool.name, changed_files=event.tool.changed_files))
        for event in intake.events
    ]
    record = {
        "version": SPOOL_VERSION,
        "host": intake.dialect.host,
        "event": intake.name,
        "host_pid": request.host_pid,
        "place": place_of(request.environ),
        "server": _server_mark(request.environ),
        "events": [asdict(event) for event in events],
    }
    draft = make_private(folders.spool) / f"{request.id}.{os.getpid()}"
    with open(os.open(draft, os.O_CREAT | os.O_WRONLY | os.O_TRUNC, 0o600), "w", encoding="utf-8") as file:
        json.dump(record, file)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(draft.with_suffix(".json"))


def spooled_paths(folders: Folders) -> list[Path]:
    """Oldest first."""
    try:
        return [folders.spool / name for name in sorted(os.listdir(folders.spool)) if name.endswith(".json")]
    except OSError:
        return []


def spooled(folders: Folders, environ: Mapping[str, str]) -> Iterator[tuple[Path, Request, Intake]]:
    """Credentials are never spooled, so an event meant for a server that ``environ`` does not name stays."""
    others = {name: value for name, value in environ.items() if name not in PLACE_VARIABLES}
    for path in spooled_paths(folders):
        try:
            record = json.loads(path.read_bytes())
            if record["version"] != SPOOL_VERSION or record["server"] != _server_mark(environ):
                continue
            host, name = record["host"], EventName(record["event"])
            request = Request(path.stem, host, name, b"", "", others | record["place"], record["host_pid"])
            intake = Intake(dialect_for(host), name, list(map(_event, record["events"])))
        except OSError:
            continue  # mostly, another process has just applied it
        except DAMAGE:
            log_problem(folders, "spool", f"{path} was damaged, so its event is lost")
            path.unlink(missing_ok=True)
        else:
            yield path, request, intake


def discard_spooled(folders: Folders, sessions: Collection[str]) -> None:
    for path in spooled_paths(folders):
        with suppress(FileNotFoundError, *DAMAGE):
            if any(event["session_id"] in sessions for event in json.loads(path.read_bytes())["events"]):
                path.unlink()


def _server_mark(environ: Mapping[str, str]) -> str:
    return environ.get(SERVER_VARIABLE, "").rpartition("@")[2]


def _event(fields: Json) -> Event:
    tool = fields["tool"] and ToolCall(
        fields["tool"]["name"], changed_files=tuple(fields["tool"]["changed_files"])
    )
    return replace(Event(**fields), name=EventName(fields["name"]), tool=tool)
