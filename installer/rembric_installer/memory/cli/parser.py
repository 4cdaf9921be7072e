"""The command line. Each command names its function, whose module loads only if it runs."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import datetime
from typing import Any, NoReturn

from rembric_hooks import __version__
from rembric_hooks.errors import UsageError
from rembric_hooks.store.records import TYPES, Kind, Status

MOST_RESULTS = 100_000
PROJECT_HELP = "a project's name or key, or a folder; by default the current folder's project"


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see {self.prog} --help")


def parse(words: list[str]) -> Namespace:
    parser = build_parser()
    arguments, stray = parser.parse_known_args(words)
    # Words that follow an option belong to the text before it.
    text = next((getattr(arguments, name) for name in ("query", "text", "ids") if name in arguments), None)
    if stray and (text is None or arguments.command == "list" or any(word.startswith("-") for word in stray)):
        parser.error(f"unrecognized arguments: {' '.join(stray)}")
    if stray and text is not None:
        text += stray
    return arguments


def build_parser() -> ArgumentParser:
    parser = Parser(prog="rembric-memory", description="Read and manage the memory that your agents share.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parser.set_defaults(yes=False, all=False, project=None, may_be_new=False)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, run: str, summary: str, **project: Any) -> ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        sub.set_defaults(run=run)
        sub.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
        if name != "flush":
            sub.add_argument(
                "--project", **{"metavar": "NAME", "type": _filled, "help": PROJECT_HELP, **project}
            )
        return sub

    search = command("search", "memories.search", "find memories, the best first")
    search.add_argument("query", nargs="+", metavar="QUERY", help="put -- before one that starts with -")
    _add_filters(search, limit=8)
    listing = command("list", "memories.search", "list memories, the newest first")
    listing.set_defaults(query=[])
    _add_filters(listing, limit=50)
    command("show", "memories.show", "print memories in full").add_argument("ids", nargs="+", metavar="ID")

    add = command("add", "memories.add", "save a memory")
    add.set_defaults(may_be_new=True)
    add.add_argument("text", nargs="*", metavar="TEXT", help="by default read from standard input")
    add.add_argument("--title", default="")
    add.add_argument("--type", choices=TYPES, default="project", help="user memories show in every project")
    add.add_argument("--tag", dest="tags", metavar="TAG", action="append", default=[], help="may be repeated")
    add.add_argument("--topic-key", default="", metavar="KEY", help="supersedes the memory with this key")

    whole = {"nargs": "?", "const": True, "help": "with no id, the whole project: this one, or the one named"}
    forget = command("forget", "memories.forget", "erase memories for good", **whole)
    forget.add_argument("ids", nargs="*", metavar="ID")
    forget.add_argument("--session", metavar="ID", help="all that a session has said so far")
    _add_yes(forget, "erase a whole project without asking")

    export = command("export", "files.export", "write memories as JSON Lines")
    export.add_argument("file", nargs="?", default="-", metavar="FILE", help="by default standard output")
    export.add_argument("--markdown", action="store_true", help="for reading; it cannot be imported")
    _add_all(export)
    _add_yes(export, "overwrite FILE")
    importing = command(
        "import", "files.import_", "read memories from JSON Lines", help="file every line under this project"
    )
    importing.set_defaults(may_be_new=True)
    importing.add_argument("file", metavar="FILE", help="- for standard input")

    past = command("import-sessions", "sessions.run", "read your agents' past sessions")
    past.add_argument("--host", action="append", default=[], metavar="H[,H...]", help="by default all")
    past.add_argument("--since", type=_moment, default=0.0, metavar="DATE", help="leave out earlier turns")
    past.add_argument("--dry-run", action="store_true", help="show what there is, and store nothing")
    _add_all(past)
    _add_yes(past, "do not ask: take this project, or in the home folder every project")

    project = command("project", "project.run", "show or name this folder's project, or switch it off")
    actions = ("show", "list", "set", "confirm", "off", "on", "opt-in")
    project.add_argument("action", nargs="?", choices=actions, default="show")
    project.add_argument("value", nargs="?", default="", help="for set, a slug; for opt-in, on or off")
    project.add_argument("--erase", action="store_true", help="with off: also erase what is stored")
    _add_yes(project, "erase without asking")

    _add_yes(
        command("push", "server.push", "send saved memories to the Rembric server"), "send without asking"
    )
    flush = command("flush", "server.flush", "send what waits in the outbox")
    flush.set_defaults(all=True)
    flush.add_argument("--drop-refused", action="store_true", help="delete what a server will never take")
    return parser


def _add_filters(command: ArgumentParser, limit: int) -> None:
    command.add_argument("--limit", type=_limit, default=limit, metavar="N", help=f"by default {limit}")
    command.add_argument("--kind", choices=list(map(str, Kind)), help="saved, recorded, or a summary")
    command.add_argument("--type", choices=TYPES, default="")
    command.add_argument("--status", choices=[*map(str, Status), "any"], default="active")
    command.add_argument("--tag", default="")
    command.add_argument("--host", default="")
    command.add_argument("--session", default="", metavar="ID")
    command.add_argument("--since", type=_moment, default=0.0, metavar="DATE")
    _add_all(command)


def _add_all(command: ArgumentParser) -> None:
    command.add_argument("--all", action="store_true", help="every project")


def _add_yes(command: ArgumentParser, meaning: str) -> None:
    command.add_argument("--yes", "-y", action="store_true", help=meaning)


def _filled(text: str) -> str:
    """An unset shell variable must not come to mean the current project."""
    if not text.strip():
        raise ArgumentTypeError("is empty")
    return text


def _limit(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10 and 0 < int(text) <= MOST_RESULTS):
        raise ArgumentTypeError(f"must be a number from 1 to {MOST_RESULTS:,}")
    return int(text)


def _moment(text: str) -> float:
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError, OSError):
        raise ArgumentTypeError("must be a date such as 2026-03-14 or 2026-03-14T09:30") from None
